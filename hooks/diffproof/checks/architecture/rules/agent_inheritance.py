"""A class named `*Agent` inherits `BaseAgent`.

On with `preset = "agents"`. The base may be inherited directly or not, under any alias. Protocols,
exceptions, enums, named tuples, typed dicts and test classes are exempt, and so is a class with a
base that cannot be resolved.

```python
class SearchAgent: ...  # Reported.
class SearchAgent(BaseAgent): ...
```
"""

from collections.abc import Iterator

from diffproof.checks.architecture.agents import is_named
from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Context, Rule
from diffproof.config import Convention
from diffproof.finding import Finding

_CONVENTION = Convention(code="ARCH001", must_inherit=("BaseAgent",))


def _find(context: Context) -> Iterator[Finding]:
    return breaches(context, _CONVENTION, lambda subject: is_named(context, subject, "Agent"))


RULE = Rule(_CONVENTION.code, __doc__, _find)
