"""The import statements of a module."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.search import normalised
from diffproof.semantic.syntax_tree import last_name, statements

_CATCHES_IMPORT_ERROR = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_IMPORT = re.compile(
    r"[\n:;][ \t]*(?:from[ \t]*([. \t]*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*\)|[^\n;]*)"
)
_COMMENT = re.compile(r"#[^\n]*")


@dataclass(frozen=True)
class Import:
    statement: ast.Import | ast.ImportFrom
    alias: ast.alias
    imported: Imported
    optional: bool
    """The code copes with its absence."""
    typing_only: bool
    deferred: bool
    """Inside a function, so it does not run when the module loads."""


def imports_of(module: Module) -> Iterator[Import]:
    if module.tree is None:
        return
    optional: set[ast.stmt] = set()
    typing_only: set[ast.stmt] = set()
    deferred: set[ast.stmt] = set()
    for statement in statements(module.tree):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            flags = (statement in optional, statement in typing_only, statement in deferred)
            for alias in statement.names:
                yield Import(statement, alias, _imported(statement, alias), *flags)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            if statement not in deferred:
                deferred.update(statements(statement))
        elif isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING":
            typing_only.update(_with_nested(statement.body))
        elif isinstance(statement, ast.Try | ast.With) and _tolerates_import_error(statement):
            optional.update(_with_nested(statement.body))


def named_modules(module: Module) -> set[tuple[str, int]]:
    """The name and level of each module that may be imported. `from a import b` may name `a.b`.

    It goes by the text, so that most files need not be parsed at all, and may find too many.
    """
    text = _COMMENT.sub("", f"\n{normalised(module.text)}").replace("\\\n", " ")
    found: set[tuple[str, int]] = set()
    for dots, source, listed in _IMPORT.findall(text):
        names = [words[0] for item in listed.strip("()").split(",") if (words := item.split())]
        found.update((f"{source}.{name}".lstrip("."), dots.count(".")) for name in names)
    return found


def may_import_all(module: Module) -> bool:
    """Whether its text holds a star import."""
    return re.search(r"import[\s\\]*\*", module.text) is not None


def _imported(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> Imported:
    if isinstance(statement, ast.Import):
        return Imported(alias.name)
    member = None if alias.name == "*" else alias.name
    return Imported(statement.module or "", statement.level, member)


def _with_nested(block: list[ast.stmt]) -> list[ast.stmt]:
    return [*block, *(inner for statement in block for inner in statements(statement))]


def _tolerates_import_error(statement: ast.Try | ast.With) -> bool:
    caught: list[ast.expr | None] = []
    if isinstance(statement, ast.Try):
        caught += [h.type for h in statement.handlers if not isinstance(h.body[-1], ast.Raise)]
    else:
        for item in statement.items:
            call = item.context_expr
            if isinstance(call, ast.Call) and last_name(call.func) in ("suppress", "raises"):
                caught += call.args
    return any(
        types is None or any(last_name(node) in _CATCHES_IMPORT_ERROR for node in ast.walk(types))
        for types in caught
    )
