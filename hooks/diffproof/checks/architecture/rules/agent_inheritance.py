"""A class named `*Agent` inherits `BaseAgent`.

On with `preset = "agents"`. The base may be inherited directly or not, under any alias. Protocols,
exceptions, enums, named tuples, typed dicts and test classes are exempt, and so is a class with a
base that cannot be resolved.

```python
class SearchAgent: ...  # Reported.
class SearchAgent(BaseAgent): ...
```
"""

from functools import partial

from diffproof.checks.architecture.agents import is_named
from diffproof.checks.architecture.conventions import rule_for
from diffproof.config import Convention

_CONVENTION = Convention(code="ARCH001", must_inherit=("BaseAgent",))
RULE = rule_for(_CONVENTION, __doc__, partial(is_named, kind="Agent"))
