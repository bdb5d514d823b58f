"""Choosing the inputs on the side that goes first, and repeating them on the other."""

from __future__ import annotations

import collections
import inspect
import random
from collections import abc
from functools import partial
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_file
from typing import Any

import diffproof_running
from diffproof_calls import EARLIER, Call, Edit
from diffproof_isolation import FAILS, HANGS, clock, in_copies
from diffproof_observing import Observer
from diffproof_state import digest
from diffproof_variations import Variation, Variations, shape_of

IN_PLACE: list[Edit] = [["in_place", [], ""]]
"""Stands for the test's own call, where a copy may not make it or is not worth its time."""
RECORDED_SECONDS, VARIED_SECONDS = 1.0, 0.2
LEAST_FOR_A_CALL, MOST_FOR_A_CALL, BATCH, MOST_LOST = 34, 150, 40, 3
# Two equal answers may be chance, where a function picks at random among a few.
REPEATS = 6
COST_OF_A_COPY = 10
LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
SPARE_ALLOWANCE = 40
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

    def _run(
        self, call: Call, inputs: list[list[Edit]], seconds: float, most_slow: int = 1
    ) -> list[dict[str, Any]]:
        """Each with other random numbers, so that what depends on them shows as noise."""
        first = 1000 * self.order["attempt"]
        works = (partial(self.observer.in_a_copy, call, e, n) for n, e in enumerate(inputs, first))
        return in_copies(list(works), seconds, most_slow)


class Replay(Trials):
    """To confirm, it gives each input a fresh copy and more time, and repeats it there."""

    def _try(self, name: str, key: str, call: Call) -> bool:
        if name in self.order["lenders"]:
            EARLIER[name] = call
        wanted: list[list[Edit]] = self.order["inputs"].get(name, [])
        inputs = [edits for edits in wanted if edits != IN_PLACE]
        batches = [[edits] * REPEATS for edits in inputs] if self.order["attempt"] else [inputs]
        for batch in batches:
            is_patient = self.order["attempt"] or batch == [[]]
            limits = (RECORDED_SECONDS, 1) if is_patient else (2 * VARIED_SECONDS, MOST_LOST)
            for edits, facts in zip(batch, self._run(call, batch, *limits)):
                self.keep(name, key, edits, facts)
        return IN_PLACE in wanted


class Search(Trials):
    """A test has an allowance of variations for each function. What it leaves goes to the next."""

    def __init__(self, order: dict[str, Any]) -> None:
        super().__init__(order)
        self._variations = {key: Variations(target) for key, target in order["targets"].items()}
        self._left: dict[str, float] = collections.defaultdict(float)
        self._calls_left: dict[str, int] = {}
        self._spare: collections.Counter[str] = collections.Counter()
        self._lost: dict[str, float] = collections.defaultdict(float)
        self._tried: collections.Counter[object] = collections.Counter()
        self._known: set[str] = set()

    def _is_new(self, *facts: object) -> bool:
        name = digest(repr(facts))
        is_new = name not in self._known
        self._known.add(name)
        return is_new

    def _try(self, name: str, key: str, call: Call) -> bool:
        test, target = diffproof_running.test, self.order["targets"][key]
        if self._is_new(key, test):
            is_spare = (
                test not in target["allowances"] and self._spare[key] < self.order["most_spare"]
            )
            self._spare[key] += SPARE_ALLOWANCE * is_spare
            self._left[key] += target["allowances"].get(test, SPARE_ALLOWANCE * is_spare)
            self._calls_left[key] = self.order["calls_in_a_test"] * (
                is_spare or test in target["allowances"]
            )
        if self._calls_left.get(key, 0) <= 0:
            return False
        tables = [self.observer.reader.table(str(s), v, 40) for s, v in call.arguments.items()]
        # A test's first call is always tried, since its private state may be new.
        if not (self._is_new(key, tables) | self._is_new(key, test, "call")):
            return False
        self._calls_left[key] -= 1
        is_lazy = call.function.__code__.co_flags & LAZY
        if (self._left[key] < LEAST_FOR_A_CALL and not is_lazy) or self._lost[key] >= MOST_LOST:
            self._variations[key].learn(name, call)
            return True
        (recorded,) = self._run(call, [[]], RECORDED_SECONDS)
        self.keep(name, key, [], recorded)
        self._left[key] -= COST_OF_A_COPY
        self._lost[key] += recorded.get("lost") in (HANGS, FAILS)
        if "lost" not in recorded and self._left[key] >= LEAST_FOR_A_CALL - COST_OF_A_COPY:
            share = self._left[key] // (2 if self._is_new(key, recorded["route"]) else 4)
            self._is_new(key, recorded["lines"])
            count = min(max(share // recorded["cost"], LEAST_FOR_A_CALL // 4), MOST_FOR_A_CALL)
            self._vary(name, key, call, repr(recorded["lines"]), int(count))
        self._variations[key].learn(name, call)
        return "lost" in recorded

    def _vary(self, name: str, key: str, call: Call, lines: str, count: int) -> None:
        """An input that runs the changed lines in a new way is varied further."""
        chance = random.Random(name)

        def kind_of(variation: Variation) -> object:
            edits = ((op, shape_of(call, path), str(text)) for op, path, text in variation.edits)
            return key, lines, *edits

        every = self._variations[key].of(call)
        every.sort(key=lambda each: each.rank + 2 * self._tried[kind_of(each)] + chance.random())
        singles = _take(self._variations[key].vetted(call, every), count)
        pairs = [_joined(*chance.sample(singles, 2)) for _ in singles[1:]]
        pending = [*singles, *(pair for pair in pairs if pair and not pair.is_foreign)]
        while pending and count > 0 and self._lost[key] < MOST_LOST:
            batch = pending[: min(BATCH, count)]
            del pending[: len(batch)]
            count -= len(batch)
            answers = self._run(call, [each.edits for each in batch], VARIED_SECONDS, MOST_LOST)
            self._lost[key] += sum(facts.get("lost") in (HANGS, FAILS) for facts in answers) / 4
            self._left[key] -= COST_OF_A_COPY + sum(f.get("cost", COST_OF_A_COPY) for f in answers)
            for variation, facts in zip(batch, answers):
                self._tried[kind_of(variation)] += 1
                self.keep(name, key, variation.edits, {**facts, "is_foreign": variation.is_foreign})
                if "result" in facts and self._is_new(key, facts["lines"]):
                    further = (_joined(variation, other) for other in singles)
                    pending[:0] = _take(filter(None, further), BATCH // 4)


def _take(variations: abc.Iterable[Variation], count: int) -> list[Variation]:
    return [variation for _, variation in zip(range(count), variations)]


def _joined(first: Variation, second: Variation) -> Variation | None:
    """None if one's edits would undo or move the other's."""
    edits = [*first.edits, *second.edits]
    paths = [path for _, path, _ in edits]
    overlap = sum(path == other[: len(path)] for path in paths for other in paths) > len(paths)
    moves = any(operation in ("by_position", "drop") for operation, _, _ in edits)
    if overlap or moves or len(edits) > 3 or first.is_foreign:
        return None
    return Variation(first.rank + second.rank, edits, second.is_foreign)
