"""Which of the head's tests each of the base's has become."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial

from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.tests.records import stem_of
from diffproof_bot.evidence.tests.sources import Source, name_of, source_of
from diffproof_bot.evidence.tests.trial import moved

# The share of their names, constants and operators that two tests must have in common.
_ALIKE_IN_PLACE = 0.5
_ALIKE_ANYWHERE = 0.8
_MOST_COMPARED = 200


def successors(changes: Changes, old: Collection[str], new: Collection[str]) -> dict[str, str]:
    """From the base's tests to the head's, all without parameters. Those that went are left out.

    `new` must hold only tests of the files that `old` was collected from, and of changed files.
    """
    found = {test: now for test in old if (now := _in_place(changes, test)) in new}
    gone, added = sorted(set(old) - found.keys()), sorted(set(new) - set(found.values()))
    if not (gone and added):
        return found
    before = cache(partial(source_of, changes, changes.base))
    after = cache(partial(source_of, changes, changes.head))

    def pair(old_key: Callable[[str], object], new_key: Callable[[str], object]) -> None:
        taken = set(found.values())
        holders: dict[object, list[str]] = defaultdict(list)
        for test in (test for test in added if test not in taken):
            holders[new_key(test)].append(test)
        for test in (test for test in gone if test not in found):
            if (key := old_key(test)) and holders[key]:
                found[test] = holders[key].pop(0)

    pair(partial(_counterpart, changes), name_of)
    pair(lambda test: name_of(test)[1], lambda test: name_of(test)[1])
    pair(lambda test: test.rpartition("::")[2], lambda test: test.rpartition("::")[2])
    pair(lambda t: (s := before(t)) and s.essence, lambda t: (s := after(t)) and s.essence)
    # Several tests may have been merged into one, so these are not paired off.
    left = [
        (test, source) for test in added if test not in found.values() and (source := after(test))
    ]
    for test in gone:
        changes.runner.checkpoint()
        if test not in found and (source := before(test)):
            scores = {
                now: _likeness(changes, source, other) for now, other in left[:_MOST_COMPARED]
            }
            if any(scores.values()):
                found[test] = max(scores, key=scores.__getitem__)
    return found


def _in_place(changes: Changes, test: str) -> str:
    return moved(test, changes.diff.new_path(test.partition("::")[0]))


def _counterpart(changes: Changes, test: str) -> tuple[str, str] | None:
    """An inherited test goes with its class."""
    path, name = name_of(test)
    if new := changes.counterpart(path, name):
        return new.path, new.qualified_name
    owner, _, last = name.rpartition(".")
    new = changes.counterpart(path, owner) if owner else None
    return (new.path, f"{new.qualified_name}.{last}") if new else None


def _likeness(changes: Changes, old: Source, new: Source) -> float:
    """0 unless the new test may be called a rewriting of the old one."""
    share = share_in_common(old, new)
    is_in_place = changes.diff.new_path(old.path) == new.path and any(
        line in new.lines
        for old_line in range(old.node.lineno, old.lines.stop)
        for line in changes.diff.line_map(new.path).counterpart(old_line)
    )
    return share * (share >= (_ALIKE_IN_PLACE if is_in_place else _ALIKE_ANYWHERE))


def share_in_common(old: Source, new: Source) -> float:
    return 2 * len(old.terms & new.terms) / max(1, len(old.terms) + len(new.terms))


def by_stem(tests: Collection[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for test in sorted(tests):
        found[stem_of(test)].append(test)
    return dict(found)
