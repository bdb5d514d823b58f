"""The page on settings, from their model: `python -m` this."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from diffproof import config

_HEAD = """\
# Settings

<!-- Written by `make docs`, from hooks/diffproof/config.py. -->

Settings live under `[tool.diffproof]` in `pyproject.toml`, or at the top of `diffproof.toml`, which
wins. `--config` names another file, in TOML or YAML. None are needed. An unknown key is an error
that suggests the nearest one.

```toml
[tool.diffproof]
exclude = ["migrations/", "*_pb2.py"]
severity = { F841 = "error", reportReturnType = "off" }
per_path_ignores = { "tests/" = ["SEC001", "SEC002"] }

[tool.diffproof.architecture]
preset = "agents"
```

Both sides of a change get the head's diffproof settings. Each side keeps its own settings for ruff
and the type checker, so turning a ruff rule on reports all that breaks it.

In a monorepo, the nearest settings above a file govern it, whole. `exclude` also applies from every
folder above, and the two time limits come from the root.
"""


def settings_page() -> str:
    parts = [_HEAD, _table(config.Settings)]
    for name, field in config.Settings.model_fields.items():
        if section := _section_of(field):
            parts += [f"## `{name}`\n", f"{inspect.getdoc(section)}\n", _table(section)]
    return "\n".join(parts)


def _section_of(field: FieldInfo) -> type[config.Section] | None:
    kind = field.default_factory
    return kind if isinstance(kind, type) and issubclass(kind, config.Section) else None


def _table(section: type[config.Section]) -> str:
    meanings = dict(_docstrings(section))
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        if not _section_of(field):
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            listed = f" One of {', '.join(f'`{c}`' for c in choices)}." if choices[1:] else ""
            rows.append(f"| `{name}` | {default} | {meanings[name]}{listed} |")
    return "\n".join(rows) + "\n"


def _docstrings(section: type[config.Section]) -> Iterator[tuple[str, str]]:
    """Pydantic can read these too, but would do so at every start of the hook."""
    definition = ast.parse(inspect.getsource(section)).body[0]
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, " ".join(text.split())
            case _:
                pass


if __name__ == "__main__":
    print(settings_page(), end="")
