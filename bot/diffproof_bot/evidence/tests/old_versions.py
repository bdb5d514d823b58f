"""Running the base's version of some tests on the head's code."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from diffproof.decision import listed
from diffproof.errors import DiffproofError
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof_bot.evidence.bench import Bench, script
from diffproof_bot.evidence.suites import Suite
from diffproof_bot.evidence.tests.records import START_UP, Case, Run, stem_of
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.sandbox.protocol import File

Lines = Mapping[str, Sequence[int]]

_EXTENSION = "diffproof_start_stale.py"
_UNBOUND = re.compile(r"(?:NameError: name|cannot import name|has no attribute|fixture) '(\w+)'")
_SPARE_SECONDS = 30


class OldVersions:
    """The ids that it takes and gives are the base's."""

    def __init__(self, suite: Suite, base: Bench, diff: Diff, seconds: float) -> None:
        """`seconds` is how long the whole suite took at the head."""
        self._suite = suite
        self._base = base
        self._mixed = suite.head.with_tests_of(base)
        # An old test may hang on the new code.
        most = min(self._mixed.limits.seconds, int(2 * seconds + _SPARE_SECONDS))
        self._mixed.limits = replace(self._mixed.limits, seconds=most)
        files = diff.base.python_files
        self._shared = {p for p in files if p in diff.changed or paths.name(p) == "conftest.py"}
        self.cut_short = ""
        """Why some tests were not run, if any were not."""

    def failing_on_the_head(
        self, tests: Collection[str], attempt: int, watched: Lines
    ) -> list[Case]:
        request = self._request(tests, attempt, watched)
        files = filter(paths.is_test, sorted(self._shared.union(request.files or ())))
        order = File(json.dumps({f"{self._mixed.root}/{path}": path for path in files}).encode())
        request = replace(request, extensions={_EXTENSION: script(_EXTENSION), "stale.json": order})
        run = self._run(self._mixed, "run old tests on the head", request)
        return [_explained(case, run) for case in _failures(run, tests)]

    def passing_at_the_base(
        self, failures: Sequence[Case], attempt: int, watched: Lines
    ) -> dict[str, list[Case]]:
        """For each of these that passes there, by its id, how it ran."""
        request = self._request([case.id for case in failures], attempt, watched)
        run = self._run(self._base, "run old tests at the base", request)
        found = {case.id: _like(case, run) for case in failures}
        return {
            test: cases
            for test, cases in found.items()
            if {case.outcome for case in cases} - {"skipped"} == {"passed"}
        }

    def _request(self, tests: Collection[str], attempt: int, watched: Lines) -> Request:
        files = sorted({test.partition("::")[0] for test in tests})
        request = Request(files, sorted(tests), ignored=self._suite.ignored, insists=True)
        return replace(request, attempt=attempt, watched=watched)

    def _run(self, bench: Bench, purpose: str, request: Request) -> Run:
        try:
            run = run_tests(bench, purpose, request)
        except DiffproofError as error:  # The head's build may need the head's test files.
            self.cut_short = error.cause
            return Run()
        if run.cut_short:
            during = f", in {next(iter(run.unfinished))}" if run.unfinished else ""
            self.cut_short = f"A run of them ended early{during}."
        elif whole := [c.id for c in run.with_outcome("failed") if _keeps_from_starting(c)]:
            self.cut_short = f"Some cannot be collected at the {bench.label}: {listed(whole)}."
        return run


def _keeps_from_starting(case: Case) -> bool:
    return case.id == START_UP or (case.is_collector and "::" not in case.id)


def _failures(run: Run, tests: Iterable[str]) -> Iterator[Case]:
    """A file that does not load at all says nothing about any one of its tests."""
    failed = [case for case in run.with_outcome("failed") if "::" in case.id]
    stems = set(map(stem_of, tests))
    yield from (case for case in failed if stem_of(case.id) in stems)
    missing = stems - set(map(stem_of, run.collected))
    for owner in (case for case in failed if case.is_collector):
        yield from (replace(owner, id=test) for test in sorted(missing) if owner.covers(test))


def _explained(case: Case, run: Run) -> Case:
    """With the error that left a name unbound, in place of those that follow from it."""
    origin, seen = case, {case.id}
    while found := _UNBOUND.search(origin.error + origin.context):
        own = [run.cases.get(f"{path}::{found[1]}") for path, _ in origin.frames[-1:]]
        others = (
            c for c in run.cases.values() if c.is_collector and c.id.endswith(f"::{found[1]}")
        )
        earlier = next((c for c in (*own, *others) if c and c.id not in seen), None)
        if earlier is None:
            break
        origin = earlier
        seen.add(earlier.id)
    frames = case.frames if origin is case else (*case.frames, *origin.frames)
    return replace(case, error=origin.error, context=origin.context, frames=frames)


def _like(failure: Case, run: Run) -> list[Case]:
    """The cases that stand for it. A subtest that passes has none of its own."""
    if case := run.cases.get(failure.id):
        return [case]
    stem = stem_of(failure.id)
    if failure.is_collector:
        return [case for case in run.cases.values() if stem_of(case.id) == stem]
    return [run.cases[stem]] if stem in run.cases else []
