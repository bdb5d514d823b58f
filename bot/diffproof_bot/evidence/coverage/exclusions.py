"""The code that no test is expected to run, by custom or by the project's coverage.py settings."""

import ast
import contextlib
import fnmatch
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_ini, read_toml
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import (
    Definition,
    Function,
    dotted_name,
    header,
    is_filler,
    last_name,
)
from diffproof.tables import dig, strings
from diffproof_bot.evidence.suites import SIDESHOWS

_SCRIPTS = ("setup.py", "noxfile.py", "manage.py", "asgi.py", "wsgi.py", "hatch_build.py")
_PRAGMA = r"(?i:#\s*(pragma[:\s]?\s*no\s*cover|nocov))"
_SYSTEM = re.compile(
    r"sys\.(platform|version_info|implementation)|os\.name|platform\.(system|python_\w+)"
    r"|(?:\w+\.)*_?(IS_)?(WIN|WIN32|WINDOWS|MACOS|PYPY|PY_?\d+\w*)"
)
_INI_FILES = {".coveragerc": "", "setup.cfg": "coverage:", "tox.ini": "coverage:"}


@dataclass(frozen=True)
class Exclusions:
    folder: str
    patterns: tuple[str, ...]
    """Regular expressions. A match excludes its statement, or the whole block that it heads."""
    omitted: tuple[str, ...]
    """Patterns of files, from the folder."""

    @classmethod
    def read(cls, snapshot: Snapshot, folder: str) -> "Exclusions":
        values = partial(_values, snapshot, folder)
        patterns = [*values("report", "exclude_lines"), *values("report", "exclude_also")]
        omitted = [*values("run", "omit"), *values("report", "omit")]
        files = (word.strip().removeprefix("./") for line in omitted for word in line.split(","))
        return cls(folder, (_PRAGMA, *patterns), tuple(filter(None, files)))

    def omits(self, path: str) -> bool:
        *folders, name = paths.relative(path, self.folder).split("/")
        is_aside = name in _SCRIPTS or not SIDESHOWS.isdisjoint(folders[:1])
        own = "/".join([*folders, name])
        is_named = any(
            fnmatch.fnmatchcase(form, pattern)
            for pattern in self.omitted
            for form in (own, f"/{own}", name)
        )
        return is_aside or is_named or "migrations" in folders or paths.is_test(path)

    def lines_in(self, module: Module) -> set[int]:
        lines: set[int] = set()
        for pattern in self.patterns:
            with contextlib.suppress(re.error):
                for found in re.finditer(pattern, module.text, re.MULTILINE):
                    first, last = (module.position_at(offset)[0] for offset in found.span())
                    lines.update(range(first, last + 1))
        return lines


def _values(snapshot: Snapshot, folder: str, section: str, key: str) -> Iterator[str]:
    """A file that coverage.py could not read either has none."""
    with contextlib.suppress(SettingsError):
        table = read_toml(snapshot, paths.join(folder, "pyproject.toml"))
        yield from strings(dig(table, "tool", "coverage", section, key))
    for name, prefix in _INI_FILES.items():
        value = dig(read_ini(snapshot, paths.join(folder, name)), prefix + section, key) or ""
        yield from filter(None, map(str.strip, value.splitlines()))


def is_never_run(node: ast.AST) -> bool:
    """A statement that has no code, or whose purpose is to mark code as unreachable."""
    match node:
        case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
            return True
        case ast.Assert(test=ast.Constant(value=False | 0)):
            return True
        case ast.Raise(exc=ast.Call(func=error)) | ast.Raise(exc=ast.expr() as error):
            return last_name(error) in ("NotImplementedError", "AssertionError")
        case ast.Expr(ast.Call(func)) | ast.Return(ast.Call(func)):
            return last_name(func) == "assert_never"
        case _:
            is_function = isinstance(node, Function)
            return is_filler(node) or (is_function and "overload" in _decorators(node))


def has_idle_body(node: ast.AST) -> bool:
    """Whether a statement's `body` is only for type checkers, subclasses or the command line."""
    match node:
        case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
        case ast.If(test=ast.BoolOp(ast.And(), tests)):
            return "TYPE_CHECKING" in map(last_name, tests)
        case ast.If(test=test):
            return last_name(test) == "TYPE_CHECKING"
        case _:
            return "abstractmethod" in _decorators(node)


def asks_about_the_system(node: ast.AST) -> bool:
    """Whether a condition depends on the platform or the Python, of which a review has only one."""
    return any(_SYSTEM.fullmatch(dotted_name(part) or "") for part in header(node))


def _decorators(node: ast.AST) -> list[str]:
    return list(map(last_name, node.decorator_list)) if isinstance(node, Definition) else []
