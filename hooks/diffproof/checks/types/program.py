"""Which type checker answers for which files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from diffproof.checks.types.checker import Checker, ToolSettings
from diffproof.checks.types.pyright import Pyright
from diffproof.project.environment import Environment
from diffproof.source.side import Side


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

    @property
    def follows_returns(self) -> bool:
        """Whether the tool infers what a function with no return annotation returns."""
        return self.checker.follows_returns

    @property
    def is_local(self) -> bool:
        """Whether a file's findings depend only on itself and on the interfaces that it uses."""
        return self.checker.is_local()

    @property
    def extra_roots(self) -> tuple[str, ...]:
        """Folders in which the tool finds modules, besides the projects' search roots."""
        return self.checker.extra_roots()


def checker_of(side: Side, path: str) -> Checker[ToolSettings]:
    project = side.layout.project_of(path)
    chosen = side.layout.settings.for_path(path).type_checking
    return Pyright(side, project.pyright, project.environment, chosen.strict)


def programs_of(side: Side, files: Iterable[str]) -> list[Program]:
    """Files that their tool's own settings leave out are in no program."""
    grouped: dict[Checker[ToolSettings], list[str]] = {}
    for path in files:
        checker = checker_of(side, path)
        if checker.settings.covers(path):
            grouped.setdefault(checker, []).append(path)
    return [Program(side, one.environment, one, paths) for one, paths in grouped.items()]
