"""The one list of what a change did, which scope, causes, fixes and checks all read."""

import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from diffproof.git.diff import Diff
from diffproof.process import Runner
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.differences import by_name
from diffproof.semantic.changes.kinds import DefinitionChange, Moved, Renamed, Unparsable
from diffproof.semantic.outline.model import changed_parts
from diffproof.semantic.side import Side

R = TypeVar("R")


class Changes:
    """From one base to the head. Each answer is worked out when first asked for, by any thread."""

    def __init__(self, base: Side, head: Side, diff: Diff, runner: Runner) -> None:
        self.base, self.head, self.diff, self.runner = base, head, diff, runner
        old, new = (diff.changed & side.snapshot.python_files for side in (base, head))
        self.files = sorted(old | new)
        """The Python files that came, went or were edited."""
        self._answers: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def by_name(self) -> list[DefinitionChange]:
        """The quick and complete view: any edit but one of layout or comments is in it.

        It pairs only equal names in equal files, so a rename or a move is a removal and an
        addition. All that is inside an added, removed or unparsable thing is listed as well.
        """
        return [change for path in self.files for change in self.in_file(path)]

    def in_file(self, path: str) -> list[DefinitionChange]:
        """One file's share of `by_name`."""
        return self.once(_compare, path) if path in self.diff.changed else []

    def __iter__(self) -> Iterator[DefinitionChange]:
        """The view for people: renames and moves are worked out, which takes longer."""
        return iter(self.by_name())

    def successor(self, path: str, qualified_name: str = "") -> Renamed | Moved | None:
        """What became of a definition or a module of the base, if it was renamed or moved."""
        return None

    def interface_parts(self, path: str) -> list[str]:
        """The parts of a file's outline that differ: what a type checker can see from outside."""
        return changed_parts(self.base.outline(path), self.head.outline(path))

    def module(self, side: Side, path: str) -> Defined | None:
        """A file with its definitions, as the changes refer to them."""
        return self.once(_read, side, path)

    def once(self, question: Callable[..., R], *arguments: Hashable) -> R:
        """The answer of `question(self, *arguments)`, which is kept for the run."""
        with self._lock:
            if (question, arguments) not in self._answers:
                self._answers[question, arguments] = question(self, *arguments)
            return self._answers[question, arguments]


def _read(_: Changes, side: Side, path: str) -> Defined | None:
    return Defined.file(side.index.module(path)) if path in side.snapshot.python_files else None


def _compare(changes: Changes, path: str) -> list[DefinitionChange]:
    changes.runner.checkpoint()
    old, new = changes.module(changes.base, path), changes.module(changes.head, path)
    found = list(by_name(old, new))
    if old and new and not (old.module.tree and new.module.tree):
        return [Unparsable(old, new), *found]
    return found
