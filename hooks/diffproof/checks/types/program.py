"""Which type checker answers for which files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from diffproof.checks.types.checker import Checker, ToolSettings
from diffproof.checks.types.mypy.checker import Mypy
from diffproof.checks.types.pyright.checker import Pyright
from diffproof.checks.types.ty.checker import Ty
from diffproof.config import TypeChecker
from diffproof.git import paths
from diffproof.project.environment import Environment
from diffproof.project.mypy_settings import mypy_settings
from diffproof.project.ty_settings import ty_settings
from diffproof.semantic.side import Side

# What a tool files under no rule, such as a syntax error, has the tool's name as its code.
WITHOUT_A_RULE: tuple[TypeChecker, ...] = get_args(TypeChecker)
Checkers = dict[str, Checker[ToolSettings]]
"""By the file that each answers for."""


@dataclass(frozen=True)
class Program:
    """Files that share a tool, settings and an environment, and so can be checked together."""

    side: Side
    environment: Environment
    checker: Checker[ToolSettings]
    files: Sequence[str]

    @property
    def identity(self) -> str:
        """All that can alter an answer, but for source text and the environment's stamp."""
        return self.checker.identity

    def may_store(self, path: str) -> bool:
        """After asking: False if mending the body of another module could alter the answer."""
        return path not in self.checker.provisional

    @property
    def follows_returns(self) -> bool:
        """Whether the tool infers what a function with no return annotation returns."""
        return self.checker.follows_returns()

    @property
    def is_local(self) -> bool:
        """Whether a file's findings depend only on itself and on the interfaces that it uses."""
        return self.checker.is_local()

    @property
    def extra_roots(self) -> tuple[str, ...]:
        """Folders in which the tool finds modules, besides the projects' search roots."""
        return self.checker.extra_roots()


def checker_of(side: Side, path: str, tool: TypeChecker | None = None) -> Checker[ToolSettings]:
    """`tool` overrules the settings. Only pyright takes the script of a notebook."""
    project = side.layout.project_of(path)
    chosen = side.layout.settings.for_path(path).type_checking
    environment, strict = project.environment, chosen.strict
    match "pyright" if paths.is_notebook(path) else tool or chosen.tool:
        case "pyright":
            return Pyright(side, project.pyright, environment, strict)
        case "mypy":
            settings = mypy_settings(side.snapshot, path)
            return Mypy(side, settings, environment, strict, project).for_file(path)
        case "ty":
            return Ty(side, ty_settings(side.snapshot, path), environment, strict, project)


def programs_of(side: Side, files: Iterable[str], tool: TypeChecker | None = None) -> list[Program]:
    grouped: dict[Checker[ToolSettings], list[str]] = {}
    for path in files:
        grouped.setdefault(checker_of(side, path, tool), []).append(path)
    return [Program(side, one.environment, one, found) for one, found in grouped.items()]
