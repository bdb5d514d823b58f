"""Which functions to observe for a change, and which lines of the change each one answers for."""

from dataclasses import dataclass

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.kinds import BodyChanged, SignatureChanged
from diffproof.semantic.changes.listing import Changes


@dataclass(frozen=True)
class Target:
    """A function whose calls are observed."""

    old: Defined
    new: Defined | None
    """None for a public one that is gone. The calls of the base's tests are then tried by name."""
    changed: tuple[Defined, ...]
    """What it answers for: itself, or what it reaches. The head's, unless they are gone."""


def targets_of(changes: Changes) -> list[Target]:
    found = {
        change.new: Target(change.old, change.new, (change.new,))
        for change in changes
        if isinstance(change, BodyChanged | SignatureChanged)
        and {change.old.kind, change.new.kind} <= {"function", "method"}
        and not paths.is_test(change.new.path)
    }
    return list(found.values())
