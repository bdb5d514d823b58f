"""A class named `*Agent` inherits `BaseAgent`.

On with `preset = "agents"`. The base may be inherited directly or not, under any alias. Protocols
and test classes are exempt, and so is a class with a base that cannot be resolved.

```python
class SearchAgent: ...  # Reported.
class SearchAgent(BaseAgent): ...
```
"""

from functools import partial

from diffproof.checks.architecture.conventions import breaches
from diffproof.checks.architecture.rule import Rule
from diffproof.config import Convention

_CONVENTION = Convention(code="ARCH001", classes=("*Agent",), must_inherit=("BaseAgent",))

RULE = Rule(_CONVENTION.code, __doc__, partial(breaches, convention=_CONVENTION))
