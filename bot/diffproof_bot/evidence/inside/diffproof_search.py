"""Choosing the inputs on the side that goes first, and repeating them on the other."""

from __future__ import annotations

import collections
import random
from collections import abc
from functools import partial
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_file
from typing import Any

import diffproof_running
from diffproof_calls import EARLIER, Call, Edit
from diffproof_isolation import HAS_EFFECTS, clock, in_copies
from diffproof_observing import Observer
from diffproof_state import digest
from diffproof_variations import Variation, Variations, shape_of

IN_PLACE: list[Edit] = [["in_place", [], ""]]
"""Stands for the test's own call, where a copy may not make it."""
RECORDED_SECONDS, VARIED_SECONDS = 2.0, 0.25
MOST_FOR_A_CALL, BATCH, MOST_LOST = 150, 8, 4
SPARE_ALLOWANCE = 10
"""For a test that was not known to reach the function."""


class Trials:
    """Tries inputs, and writes each outcome to a file."""

    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order
        self.observer = Observer(order)
        self._seconds_left: float = order["seconds"]

    def meet(self, name: str, key: str, call: Call) -> bool:
        """Returns whether the test's own call is to be observed in place."""
        if self._seconds_left <= 0:
            return False
        began = clock()
        try:
            return self._try(name, key, call)
        finally:
            self._seconds_left -= clock() - began
            if self._seconds_left <= 0:
                diffproof_running.is_over = True
                self._write({"is_out_of_time": True})

    def _try(self, name: str, key: str, call: Call) -> bool:
        raise NotImplementedError

    def keep(self, name: str, key: str, edits: list[Edit], facts: dict[str, Any]) -> None:
        about = {"call": name, "target": key, "test": diffproof_running.test, "edits": dumps(edits)}
        self._write({**about, **facts})

    def _write(self, record: dict[str, Any]) -> None:
        file = open_file(f"{self.order['out']}/{getpid()}.calls", O_WRONLY | O_CREAT | O_APPEND)
        write(file, dumps(record).encode() + b"\n")
        close(file)

    def _run(self, call: Call, inputs: list[list[Edit]], seconds: float) -> list[dict[str, Any]]:
        """Each with other random numbers, so that what depends on them shows as noise."""
        seeds = (
            random.Random(f"{self.order['attempt']} {at}").random() for at in range(len(inputs))
        )
        works = [partial(self.observer.in_a_copy, call, *each) for each in zip(inputs, seeds)]
        return in_copies(works, seconds)


class Replay(Trials):
    def _try(self, name: str, key: str, call: Call) -> bool:
        if name in self.order["lenders"]:
            EARLIER[name] = call
        wanted: list[list[Edit]] = self.order["inputs"].get(name, [])
        inputs = [edits for edits in wanted if edits != IN_PLACE]
        slow = [edits for edits in inputs if not edits or self.order["is_patient"]]
        for some, seconds in (
            (slow, RECORDED_SECONDS),
            ([edits for edits in inputs if edits not in slow], 2 * VARIED_SECONDS),
        ):
            for edits, facts in zip(some, self._run(call, some, seconds)):
                self.keep(name, key, edits, facts)
        return IN_PLACE in wanted


class Search(Trials):
    """Each test has an allowance for each function. What one leaves goes to the next."""

    def __init__(self, order: dict[str, Any]) -> None:
        super().__init__(order)
        self._variations = {key: Variations(target) for key, target in order["targets"].items()}
        self._left: collections.Counter[str] = collections.Counter()
        self._spare: collections.Counter[str] = collections.Counter()
        self._lost: collections.Counter[str] = collections.Counter()
        self._tried: collections.Counter[str] = collections.Counter()
        self._known: set[str] = set()

    def _is_new(self, *facts: object) -> bool:
        name = digest(repr(facts))
        is_new = name not in self._known
        self._known.add(name)
        return is_new

    def _try(self, name: str, key: str, call: Call) -> bool:
        test, allowances = diffproof_running.test, self.order["targets"][key]["allowances"]
        if is_first_here := self._is_new(key, test):
            self._left[key] += allowances.get(test, 0)
            if test not in allowances and self._spare[key] < self.order["most_spare"]:
                self._spare[key] += SPARE_ALLOWANCE
                self._left[key] += SPARE_ALLOWANCE
        if self._left[key] <= 0:
            return False
        tables = [self.observer.reader.table(str(s), v, 40) for s, v in call.arguments.items()]
        if not (self._is_new(key, tables) or is_first_here):
            return False
        self._left[key] -= 1
        began = clock()
        (recorded,) = self._run(call, [[]], RECORDED_SECONDS)
        self.keep(name, key, [], recorded)
        if "lost" not in recorded and clock() - began < RECORDED_SECONDS / 2:
            route = recorded["route"]
            share = self._left[key] // (2 if self._is_new(key, route) else 4)
            self._is_new(key, recorded["lines"])
            count = min(max(share, min(self._left[key] // 2, 3)), MOST_FOR_A_CALL)
            self._vary(name, key, call, repr(recorded["lines"]), count)
        self._variations[key].learn(name, call)
        return recorded.get("lost") == HAS_EFFECTS

    def _vary(self, name: str, key: str, call: Call, lines: str, count: int) -> None:
        """An input that runs the changed lines in a new way is varied further."""
        if not count or self._lost[key] > 3 * MOST_LOST:
            return
        chance = random.Random(name)

        def kind_of(variation: Variation) -> str:
            edits = ((op, shape_of(call, path), text) for op, path, text in variation.edits)
            return repr((key, lines, *edits))

        singles = self._variations[key].of(call)
        singles.sort(key=lambda v: (v.rank + 2 * self._tried[kind_of(v)], chance.random()))
        singles = list(_take(filter(partial(_is_allowed, call), singles), MOST_FOR_A_CALL))
        pairs = [_joined(*chance.sample(singles, 2)) for _ in singles[1:40]]
        pending = [*singles, *filter(None, pairs)]
        lost = 0
        while pending and count > 0 and lost < MOST_LOST:
            batch, pending = pending[: min(BATCH, count)], pending[min(BATCH, count) :]
            count -= len(batch)
            self._left[key] -= len(batch)
            answers = self._run(call, [each.edits for each in batch], VARIED_SECONDS)
            for variation, facts in zip(batch, answers):
                self._tried[kind_of(variation)] += 1
                self.keep(name, key, variation.edits, {**facts, "is_foreign": variation.is_foreign})
                is_slow = facts.get("lost") not in (None, HAS_EFFECTS)
                lost += is_slow
                self._lost[key] += is_slow
                if "result" in facts and self._is_new(key, facts["lines"]):
                    further = (_joined(variation, other) for other in singles)
                    pending[BATCH:BATCH] = _take(filter(None, further), BATCH)


def _take(variations: abc.Iterable[Variation], count: int) -> list[Variation]:
    return [variation for _, variation in zip(range(count), variations)]


def _is_allowed(call: Call, variation: Variation) -> bool:
    try:
        return all(call.fit_of(edit) is not False for edit in variation.edits)
    except Exception:
        return False


def _joined(first: Variation, second: Variation) -> Variation | None:
    """None if one's edits would undo or move the other's."""
    edits = [*first.edits, *second.edits]
    paths = [path for _, path, _ in edits]
    overlap = sum(path == other[: len(path)] for path in paths for other in paths) > len(paths)
    moves = any(operation in ("by_position", "drop") for operation, _, _ in edits)
    if overlap or moves or len(edits) > 3 or first.is_foreign or second.is_foreign:
        return None
    return Variation(first.rank + second.rank, edits)
