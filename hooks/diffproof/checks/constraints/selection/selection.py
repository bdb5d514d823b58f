"""The units whose findings a change may have altered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from diffproof.checks.constraints.analysis import MOST_CALLERS
from diffproof.checks.constraints.records import Records, Unit
from diffproof.checks.constraints.selection.alterations import Alterations
from diffproof.checks.constraints.selection.mentions import Mentions
from diffproof.checks.constraints.selection.search import Search
from diffproof.checks.constraints.selection.spans import text_of
from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.side import Side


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
        called: dict[str, dict[bool, str]] = {}
        for path, name in self._units:
            for word in self._called_by(path, name):
                called.setdefault(word, {}).setdefault(paths.is_test(path), path)
        for word, callers in called.items():
            self._job.runner.checkpoint()
            files = self._mentions.files_with(word)
            # Tests do not count as callers of other code.
            if caller := callers.get(False):
                others = [path for path in files if not paths.is_test(path)]
                yield from self._defining(word, others, others, caller)
            tests = [path for path in files if paths.is_test(path)]
            yield from self._defining(word, tests, files, next(iter(callers.values())))

    def _called_by(self, path: str, name: str) -> set[str]:
        sides = (
            self._job.sides if any(path in d.changed for d in self._job.diffs) else [self._job.head]
        )
        texts = (text_of(side, path, name) for side in sides)
        return set(re.findall(r"(?<!def )\b(\w+)\(", " ".join(texts)))

    def _defining(
        self, word: str, homes: list[str], users: list[str], caller: str
    ) -> Iterator[tuple[Unit, str]]:
        """The functions of this name, if either side may have few calls of it."""
        count, texts = 0, self._job.head.index.module
        for path in users if homes else ():
            text = texts(path).text
            is_call = re.search(rf"{word}\((?<!\w{word}\()(?<!def {word}\()", text) is not None
            count += is_call and not self._job.touched(path)
            if count > MOST_CALLERS + 1:
                return
        for part in self._mentions.defining("def", word, homes):
            yield part.unit, f"{caller} calls {word}"
