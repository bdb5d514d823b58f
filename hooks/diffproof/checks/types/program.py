"""Which type checker answers for which files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from diffproof.checks.types.checker import Checker
from diffproof.checks.types.choice import TOOLS, Choice, checker_class, choose, choose_bundled
from diffproof.checks.types.settings import ToolSettings
from diffproof.config import TypeChecker
from diffproof.git import paths
from diffproof.project.environment import Environment
from diffproof.semantic.side import Side

# What a tool files under no rule, such as a syntax error, has the tool's name as its code.
WITHOUT_A_RULE: tuple[TypeChecker, ...] = TOOLS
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
    """`tool` overrules the settings."""
    choice = (choose_bundled if paths.is_notebook(path) else choose)(side.layout, path)
    if tool and tool != choice.tool:
        choice = Choice(tool, "the caller asked for it", is_the_projects=False)
    return checker_class(choice.tool).for_file(side, path, choice.is_the_projects)


def programs_of(side: Side, files: Iterable[str], tool: TypeChecker | None = None) -> list[Program]:
    grouped: dict[Checker[ToolSettings], list[str]] = {}
    for path in files:
        grouped.setdefault(checker_of(side, path, tool), []).append(path)
    return [Program(side, one.environment, one, found) for one, found in grouped.items()]
