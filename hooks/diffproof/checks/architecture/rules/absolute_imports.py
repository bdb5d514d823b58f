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

from diffproof.checks.architecture.contracts.names import absolute_name
from diffproof.checks.architecture.rule import Context, Rule, finding_at
from diffproof.finding import Finding
from diffproof.source.imports import imports_of

_CODE = "ARCH005"


def _find(context: Context) -> Iterator[Finding]:
    for module in context.modules(containing=re.compile(r"\bfrom\s*\.")):
        own_name = context.side.import_path.module_name(module.path)
        relative = {i.statement: i.imported for i in imports_of(module) if i.imported.level}
        for statement, imported in relative.items():
            name = absolute_name(imported, own_name, module.path)
            advice = f"; write `from {name} import ...`" if name else ""
            yield finding_at(module, statement, _CODE, f"Relative import{advice}", "warning")


RULE = Rule(_CODE, __doc__, _find)
