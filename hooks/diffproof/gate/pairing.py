"""Pairing two lists one to one, without trying everything in one against everything in the other.

A condition on a pair also gives each half its keys. Only halves that share a key can meet it, so
the keys serve as an index, as in a hash join.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import islice, product

from diffproof.gate.anchor import Anchor

Key = Callable[[Anchor], Hashable]
Keys = Callable[[Anchor], Sequence[Hashable]]
Test = Callable[[Anchor, Anchor], bool]

# Keys leave few pairs that fail. These bound the rest: failures for each key of each finding, and
# spare ones for all findings together.
_TRIES = 8
_SPARE_TRIES = 20_000


@dataclass(frozen=True)
class Condition:
    holds: Test
    old_keys: Keys = lambda _: [None]
    new_keys: Keys = lambda _: [None]

    def __and__(self, other: "Condition") -> "Condition":
        def both(first: Keys, second: Keys) -> Keys:
            return lambda a: list(product(keys, second(a))) if (keys := first(a)) else []

        return Condition(
            lambda old, new: self.holds(old, new) and other.holds(old, new),
            both(self.old_keys, other.old_keys),
            both(self.new_keys, other.new_keys),
        )

    def __or__(self, other: "Condition") -> "Condition":
        def either(first: Keys, second: Keys) -> Keys:
            return lambda a: [*product([1], first(a)), *product([2], second(a))]

        return Condition(
            lambda old, new: self.holds(old, new) or other.holds(old, new),
            either(self.old_keys, other.old_keys),
            either(self.new_keys, other.new_keys),
        )


ALWAYS = Condition(lambda _, __: True)


def equal(old_key: Key, new_key: Key) -> Condition:
    return Condition(
        lambda old, new: old_key(old) == new_key(new),
        lambda old: [old_key(old)],
        lambda new: [new_key(new)],
    )


def old_is(test: Callable[[Anchor], bool]) -> Condition:
    return Condition(lambda old, _: test(old), old_keys=lambda old: [None] * test(old))


def new_is(test: Callable[[Anchor], bool]) -> Condition:
    return Condition(lambda _, new: test(new), new_keys=lambda new: [None] * test(new))


class Pairing:
    """Gives each new finding the first old one that is free and meets the condition."""

    def __init__(self, condition: Condition) -> None:
        self.pairs: dict[Anchor, Anchor] = {}
        """The old finding of each new one."""
        self._condition = condition
        self._spare_tries = _SPARE_TRIES

    def add(self, olds: Sequence[Anchor], news: Sequence[Anchor]) -> None:
        old_keys = {old: self._condition.old_keys(old) for old in olds}
        new_keys = {new: self._condition.new_keys(new) for new in news}
        # The message only breaks ties, since renaming a type changes it.
        self._pair(old_keys, new_keys, lambda a: a.finding.message)
        if old_keys and new_keys:
            self._pair(old_keys, new_keys, lambda _: None)

    def _pair(
        self,
        olds: dict[Anchor, Sequence[Hashable]],
        news: dict[Anchor, Sequence[Hashable]],
        also: Key,
    ) -> None:
        """Takes the pairs out of both."""
        order = {old: number for number, old in enumerate(olds)}
        # A plain dict is slow to find its first item once many have been deleted.
        queues: dict[Hashable, OrderedDict[Anchor, None]] = defaultdict(OrderedDict)
        for old, keys in olds.items():
            for key in keys:
                queues[also(old), key][old] = None
        for new, keys in list(news.items()):
            waiting = filter(None, (queues.get((also(new), key)) for key in keys))
            if found := [old for queue in waiting if (old := self._first_in(queue, new))]:
                old = self.pairs[new] = min(found, key=order.__getitem__)
                del news[new]
                for key in olds.pop(old):
                    queues[also(old), key].pop(old, None)

    def _first_in(self, queue: OrderedDict[Anchor, None], new: Anchor) -> Anchor | None:
        failed: list[Anchor] = []
        for old in islice(queue, _TRIES + self._spare_tries // 2):
            if self._condition.holds(old, new):
                break
            failed.append(old)
        else:
            old = None
        self._spare_tries -= max(0, len(failed) - _TRIES)
        if old and len(failed) >= _TRIES // 2 and self._spare_tries < _SPARE_TRIES:
            for passed_over in failed:  # Or they would use up the tries of all that follow.
                queue.move_to_end(passed_over)
        return old
