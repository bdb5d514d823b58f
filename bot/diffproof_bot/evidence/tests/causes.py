"""The parts of a change that can be behind a test's failure."""

import re
from functools import cached_property

from diffproof.checks.job import Job
from diffproof.finding import Cause
from diffproof.git import paths
from diffproof.semantic.changes.kinds import BodyChanged
from diffproof.semantic.import_graph import ImportGraph
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Case, Place

_MOST_CAUSES = 3


class Causes:
    def __init__(self, job: Job, import_graph: ImportGraph) -> None:
        self._job = job
        self._import_graph = import_graph
        self._imported: dict[str, set[str]] = {}

    def lines_run_by(self, case: Case) -> tuple[Cause, ...]:
        """The changed lines that it ran last, one for each run of them."""
        ran = [place for place in reversed(case.lines_run) if place in self._changed]
        apart = [(path, line) for path, line in ran if (path, line + 1) not in ran]
        return tuple(map(self._cause, apart[:_MOST_CAUSES]))

    def values_seen_by(self, case: Case) -> tuple[Cause, ...]:
        """The changed constants and tables that its file imports. Those run before any test."""
        if not self._values:
            return ()
        if case.path not in self._imported:
            is_known = case.path in self._import_graph.files
            self._imported[case.path] = self._import_graph.imports([case.path] * is_known)
        seen = (cause for cause in self._values if cause.path in self._imported[case.path])
        return tuple(seen)[:_MOST_CAUSES]

    def _cause(self, place: Place) -> Cause:
        is_written = all(diff.wrote(place[0], [place[1]]) for diff in self._job.diffs)
        what = "this changed line" if is_written else "this line, above which code was removed"
        return Cause(*place, f"the test ran {what}")

    @cached_property
    def _changed(self) -> set[Place]:
        by_file = changed_lines(self._job.diffs[0]) if self._job.diffs else {}
        return {(path, line) for path, lines in by_file.items() for line in lines}

    @cached_property
    def _values(self) -> list[Cause]:
        return [
            Cause(change.new.path, change.new.line, str(change))
            for changes in self._job.changes[:1]
            for change in changes.by_name()
            if isinstance(change, BodyChanged)
            and change.new.kind in ("variable", "attribute")
            and not paths.is_test(change.new.path)
            and not re.fullmatch(r"__(all|version)__", change.new.name)
        ]
