"""What came of each unit's walks, stored with the answers that it rests on."""

import ast
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pydantic

from diffproof.checks.constraints.analysis import Analysis
from diffproof.checks.constraints.forks import on_all_cores
from diffproof.checks.constraints.program.answers import ABOUT_ONE_FILE, Answers, version
from diffproof.checks.constraints.program.reads import Read, unit_of
from diffproof.semantic.side import Side

Unit = tuple[str, str]
"""A file, and an outermost function in it with all that it defines, or "" for the rest."""


class Summary(NamedTuple):
    """It holds no line number. The few units with an alarm are walked again for their findings."""

    has_alarm: bool
    unknown_calls: int
    skipped_calls: int
    undecided: list[str]
    cut_short: list[str]
    """Both hold the qualified names of entries."""


@dataclass(frozen=True)
class Record:
    summary: Summary
    answers: dict[Read, str]


class Records:
    """Of one side."""

    def __init__(
        self, side: Side, checkpoint: Callable[[], None], *, reads: bool, writes: bool
    ) -> None:
        """`reads` and `writes` say whether it may do so in the store."""
        self.side = side
        self.analysis = Analysis(side.index, side.layout.sources)
        self.answers = Answers(self.analysis.program)
        self._checkpoint = checkpoint
        self._reads, self._writes = reads, writes
        self._known: dict[Unit, Record] = {}
        self._entries: dict[str, dict[str, list[ast.AST]]] = {}

    def entries(self, path: str) -> dict[str, list[ast.AST]]:
        """By the name of their unit."""
        if path not in self._entries:
            found: dict[str, list[ast.AST]] = {}
            for entry in self.analysis.entries(path):
                unit = unit_of(self.analysis.program.scope_of(path, entry))
                found.setdefault(unit, []).append(entry)
            self._entries[path] = found
        return self._entries[path]

    def of(self, units: Iterable[Unit], *, alone: bool = False) -> dict[Unit, Record]:
        """Those that the store lacks are walked, on all cores unless `alone`."""
        wanted = sorted(units)
        missing = [unit for unit in wanted if unit not in self._known and not self._restore(unit)]
        walks = zip(missing, map(self._walk, missing), strict=True)
        for unit, record in walks if alone else on_all_cores(self._walk, missing):
            self._checkpoint()
            self._keep(unit, record)
        return {unit: self._known[unit] for unit in wanted}

    def _walk(self, unit: Unit) -> Record:
        path, name = unit
        scope_of = self.analysis.program.scope_of
        entries = self.entries(path).get(name, [])
        names = [scope_of(path, entry).qualified_name for entry in entries]
        walks = [self.analysis.walked(path, entry) for entry in entries]
        summary = Summary(
            any(walk.alarms or walk.declared for walk in walks),
            sum(walk.unknown_calls for walk in walks),
            sum(walk.skipped_calls for walk in walks),
            [entry for entry, walk in zip(names, walks, strict=True) if walk.undecided],
            [entry for entry, walk in zip(names, walks, strict=True) if walk.cut_short],
        )
        reads = set[Read]([("body", path, name, "")]).union(*(walk.reads for walk in walks))
        return Record(summary, {read: self.answers.to(read) for read in reads})

    def _keep(self, unit: Unit, record: Record) -> None:
        self._known[unit] = record
        if self._writes:
            files = {path for question, path, *_ in record.answers if question in ABOUT_ONE_FILE}
            versions = {path: self._version(path) for path in files}
            rows = [(*read, answer) for read, answer in record.answers.items()]
            self.side.store.put(*self._key(unit), answer=[record.summary, versions, rows])

    def _restore(self, unit: Unit) -> bool:
        """Take the stored record if every answer in it still holds."""
        self._checkpoint()
        stored: Any = self.side.store.get(*self._key(unit)) if self._reads else None
        if not stored:
            return False
        summary, versions, rows = stored
        record = Record(Summary(*summary), {(q, p, n, d): answer for q, p, n, d, answer in rows})
        edited = {path for path, known in versions.items() if known != self._version(path)}
        # A file with the same text gives the same answers, and so need not be parsed.
        doubtful = [r for r in record.answers if r[0] not in ABOUT_ONE_FILE or r[1] in edited]
        doubtful.sort(key=lambda read: read[0] not in ABOUT_ONE_FILE)
        if any(self.answers.to(read) != record.answers[read] for read in doubtful):
            return False
        self._known[unit] = record
        if edited:
            self._keep(unit, record)
        return True

    def _version(self, path: str) -> str:
        return self.side.index.module(path).fact(version)

    def _key(self, unit: Unit) -> tuple[object, ...]:
        return "walk", self._setting, unit

    @cached_property
    def _setting(self) -> object:
        """A walk also asks the interpreter and pydantic what their classes have."""
        return sys.version, sys.prefix, pydantic.VERSION, self.side.snapshot.root.name
