"""The one list of what a change did, which scope, causes, fixes and checks all read."""

import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

from diffproof.git.diff import Diff
from diffproof.process import Runner
from diffproof.semantic.changes.definitions import Defined, with_members
from diffproof.semantic.changes.differences import alterations, by_name, is_untouched
from diffproof.semantic.changes.exact import ExactMatches
from diffproof.semantic.changes.kinds import (
    Added,
    DefinitionChange,
    Moved,
    Removed,
    Renamed,
    Unparsable,
)
from diffproof.semantic.changes.successors import Successors
from diffproof.semantic.module import Module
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
        """The view for people and fixes, with renames and moves, which take longer to find.

        What came or went with its class or module is not listed, nor is the inside of an
        unparsable file.
        """
        return iter(self.once(_paired))

    def successor(self, path: str, qualified_name: str = "") -> Renamed | Moved | None:
        """What became of a definition or a module of the base, if it was renamed or moved."""
        old, new = (self.named(side, path, qualified_name) for side in (self.base, self.head))
        is_gone = old and not (new and new.kind == old.kind)
        return self.once(_successors).found.get(old) if old and is_gone else None

    def counterpart(self, path: str, qualified_name: str = "") -> Defined | None:
        """What a definition of the base is in the head, wherever it or its owner went."""
        old, new = (self.named(side, path, qualified_name) for side in (self.base, self.head))
        is_gone = old and not (new and new.kind == old.kind)
        return self.once(_successors).counterpart(old) if old and is_gone else new

    @property
    def exact(self) -> ExactMatches:
        """The strict evidence, for a fix that needs more of it than a change's `is_exact`."""
        return self.once(_exact)

    def interface_parts(self, path: str) -> list[str]:
        """The parts of a file's outline that differ: what a type checker can see from outside."""
        return changed_parts(self.base.outline(path), self.head.outline(path))

    def module(self, side: Side, path: str) -> Defined | None:
        """A file with its definitions, as the changes refer to them."""
        return self.once(_read, side, path)

    def once(self, question: Callable[..., R], *arguments: Hashable, key: Hashable = None) -> R:
        """The answer of `question(self, *arguments)`, which is kept for the run.

        A `key` stands in for the arguments, where many of them are known to give one answer.
        """
        key = question, key or arguments
        with self._lock:
            if key not in self._answers:
                self._answers[key] = question(self, *arguments)
            return self._answers[key]

    def named(self, side: Side, path: str, qualified_name: str) -> Defined | None:
        """A definition of either side, as the changes refer to it."""
        found = self.module(side, path)
        for name in filter(None, qualified_name.split(".")):
            found = found and found.members.get(name)
        return found


def _read(_: Changes, side: Side, path: str) -> Defined | None:
    return Defined.file(side.index.module(path)) if path in side.snapshot.python_files else None


def _compare(changes: Changes, path: str) -> list[DefinitionChange]:
    changes.runner.checkpoint()
    old, new = changes.module(changes.base, path), changes.module(changes.head, path)
    found = list(by_name(old, new))
    if old and new and not (old.module.tree and new.module.tree):
        return [Unparsable(old, new), *found]
    return found


def _parsable(changes: Changes, side: Side) -> dict[str, Defined]:
    """A file that does not parse may still hold anything, so nothing is said to have left it."""
    found: dict[str, Defined] = {}
    for path in changes.files:
        changes.runner.checkpoint()
        sides = (changes.module(each, path) for each in (changes.base, changes.head))
        if (file := changes.module(side, path)) and all(f.module.tree for f in sides if f):
            found[path] = file
    return found


def _exact(changes: Changes) -> ExactMatches:
    olds, news = _parsable(changes, changes.base), _parsable(changes, changes.head)
    files = [
        (olds.get(changes.diff.old_path(path) or "") or Defined.file(Module(path, "")), new)
        for path, new in news.items()
    ]
    return ExactMatches(changes.base, changes.head, files, changes.runner)


def _successors(changes: Changes) -> Successors:
    olds, news = _parsable(changes, changes.base), _parsable(changes, changes.head)
    return Successors(olds.values(), news.values(), changes.exact, changes.runner)


def _paired(changes: Changes) -> list[DefinitionChange]:
    successors = changes.once(_successors)
    found: list[DefinitionChange] = [c for c in changes.by_name() if isinstance(c, Unparsable)]
    taken: set[Defined | None] = {None}
    for old in with_members(_parsable(changes, changes.base).values()):
        taken.add(new := successors.counterpart(old))
        found += filter(None, [successors.found.get(old)])
        if new:
            found += [] if is_untouched(old, new) else alterations(old, new)
        elif old.owner is None or successors.counterpart(old.owner):
            found.append(Removed(old))
    news = with_members(_parsable(changes, changes.head).values())
    return [*found, *(Added(new) for new in news if new not in taken and new.owner in taken)]
