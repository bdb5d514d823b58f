"""Values that the code of both sides suggests as inputs."""

from dataclasses import dataclass

from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.behavior.targets import Target


@dataclass(frozen=True)
class Hints:
    """Each value is source text that `ast.literal_eval` reads. The most promising come first."""

    constants: tuple[str, ...] = ()
    """Of the old and the new code, and of what it calls."""
    solutions: tuple[dict[str, str], ...] = ()
    """Values for parts of the parameters, such as `cents`, `self.limit`, `row['n']` or `len(rows)`,
    with which an old and a new condition disagree."""
    calls: tuple[str, ...] = ()
    """The literal arguments of calls in the repository, each as the pair `((1, 2), {'n': 3})`."""


def hints_for(changes: Changes, target: Target) -> Hints:
    return Hints()
