"""The units whose findings a change may have altered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from diffproof.checks.constraints.analysis import MOST_CALLERS
from diffproof.checks.constraints.program.reads import unit_of
from diffproof.checks.constraints.records import Records, Unit
from diffproof.checks.constraints.selection.alterations import Alterations
from diffproof.checks.constraints.selection.mentions import Mentions
from diffproof.checks.constraints.selection.search import Search
from diffproof.checks.constraints.selection.spans import unit_text
from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.side import Side

_CALL = re.compile(r"(?<!def )\b(\w++)\(")
_FEW = 2


class Selection:
    """The same for every side, or a finding that only one of them looked for would seem new."""

    def __init__(self, job: Job, records: dict[Side, Records]) -> None:
        """It begins with the units that were edited."""
        self._job = job
        self._records = records
        self._takes_whole_files = job.scope is None or not job.bases
        self._units: dict[Unit, str] = {}
        self._sites: set[Unit] = set()
        self._searches: list[tuple[Alterations, Search]] = []
        if self._takes_whole_files or not job.scope:
            return
        head = records[job.head]
        self._mentions = Mentions(job.head)
        for changes in job.changes:
            altered = Alterations(
                changes, records[changes.base].answers, head.answers, self._mentions
            )
            search = Search(head, self._mentions, altered, job.runner.checkpoint)
            self._searches.append((altered, search))
            for name in altered.edited:
                search.start_at(name, by_running=True)
            units = [*((path, "") for path in changes.files), *altered.edited]
            self._units |= dict.fromkeys(units, "it changed")

    @property
    def reasons(self) -> dict[str, str]:
        return {path: reason for (path, _), reason in reversed(self._units.items())}

    @property
    def has_leads_left(self) -> bool:
        return any(search.has_leads_left for _, search in self._searches)

    def files(self, side: Side) -> list[str]:
        scope = self._job.scope if self._takes_whole_files else frozenset(self.reasons)
        return replace(self._job, scope=scope).files(side, "constraint")

    def units(self, side: Side, files: Iterable[str]) -> list[Unit]:
        if self._takes_whole_files:
            return [(path, name) for path in files for name in self._records[side].entries(path)]
        wanted = set(files)
        return [unit for unit in self._units if unit[0] in wanted]

    def follow_change(self) -> None:
        for altered, search in self._searches:
            for name in dict.fromkeys(altered.names()):
                search.start_at(name, by_running=False)
            self._run(search, "it reads {}")
        if self._searches:
            callees = dict(self._callees())
            for unit, record in self._records[self._job.head].of(callees).items():
                if record.summary.has_alarm:
                    self._units.setdefault(unit, callees[unit])

    def add_sites(self, sites: Iterable[Unit]) -> bool:
        """Take in the walks that run these functions. False if they were all there.

        Findings in one place are matched and numbered together, whichever entry they are from.
        """
        fresh, before = {site for site in sites if site[1]} - self._sites, len(self._units)
        self._sites |= fresh
        for _, search in self._searches[:1]:
            for site in sorted(fresh):
                self._units.setdefault(site, "it has a finding")
                search.start_at_body(site)
            self._run(search, "it runs {}, which has a finding")
        return len(self._units) > before

    def _run(self, search: Search, reason: str) -> None:
        search.run()
        for unit, cause in search.met.items():
            self._units.setdefault(unit, reason.format(" in ".join(filter(None, cause[::-1]))))

    def _callees(self) -> Iterator[tuple[Unit, str]]:
        """Whether a function's own alarm stands depends on how its few callers fare in it."""
        called: dict[tuple[str, bool], str] = {}
        for path, name in self._units:
            texts = {unit_text(side, path, name) for side in self._job.sides}
            if not (name or len(texts) > 1 or self._was_visited((path, name))):
                continue  # Only the file's functions changed.
            for word in sorted(set(_CALL.findall(" ".join(texts)))):
                # Tests do not count as callers of other code.
                for in_tests in (True,) if paths.is_test(path) else (True, False):
                    called.setdefault((word, in_tests), path)
        for (word, in_tests), caller in called.items():
            self._job.runner.checkpoint()
            for unit in self._with_few_callers(word, in_tests=in_tests):
                yield unit, f"{caller} calls {word}"

    def _was_visited(self, unit: Unit) -> bool:
        return any(unit in search.visited for _, search in self._searches)

    def _with_few_callers(self, word: str, *, in_tests: bool) -> list[Unit]:
        """The functions of this name whose alarm the callers on some base may have averted."""
        files = [f for f in self._mentions.files_with(word) if in_tests or not paths.is_test(f)]
        others = (f for f in files if not self._job.touched(f) and self._mentions.calls(f, word))
        if next(islice(others, MOST_CALLERS + 1, None), None):
            return []
        alike = (path for path in files if paths.is_test(path) == in_tests)
        homes = [path for path in alike if self._mentions.definitions("def", word, path)]
        if sum(len(self._mentions.definitions("def", word, path)) for path in homes) <= _FEW:
            return [part.unit for part in self._mentions.defining("def", word, homes)]
        # Every caller must have got hold of it, so any one of them tells namesakes apart.
        held: set[Unit] = set()
        for base in (self._records[side] for side in self._job.bases):
            for path, entry in islice(base.analysis.callers(word, with_tests=in_tests), 1):
                caller = path, unit_of(base.analysis.program.scope_of(path, entry))
                held.update(read[1:3] for read in base.of([caller])[caller].answers)
        parts = self._mentions.defining("def", word, {path for path, _ in held}.intersection(homes))
        return sorted(part.unit for part in parts if part.unit in held)
