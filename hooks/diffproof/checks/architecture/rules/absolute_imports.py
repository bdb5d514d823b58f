"""Imports are absolute.

On with `preset = "agents"`, as a warning. An absolute import means the same wherever its file
moves, and can be searched for.

```python
from ..tools import search  # Reported.
from app.tools import search
```
"""

import re
from collections.abc import Iterator

from diffproof.checks.architecture.rule import Context, Rule, finding_at
from diffproof.finding import Finding
from diffproof.semantic.imports import imports_of

_CODE = "ARCH005"


def _find(context: Context) -> Iterator[Finding]:
    for module in context.modules(containing=re.compile(r"\bfrom\s*\.")):
        for statement in dict.fromkeys(i.statement for i in imports_of(module) if i.imported.level):
            message = "Relative import; write it as an absolute one"
            yield finding_at(module, statement, _CODE, message, "warning")


RULE = Rule(_CODE, __doc__, _find)
