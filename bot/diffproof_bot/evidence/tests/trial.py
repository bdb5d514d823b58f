"""Which of the head's failures the change is to blame for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from diffproof.errors import DiffproofError
from diffproof.git.diff import Diff
from diffproof_bot.evidence.bench import Bench
from diffproof_bot.evidence.suites import Suite
from diffproof_bot.evidence.tests.records import IMPORT, START_UP, Case, Run, stem_of
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.model import Fate

Company = Collection[str] | None
"""The other files that run with a test's own file, or None if the test runs alone."""


@dataclass(frozen=True)
class Judgement:
    case: Case
    status: Fate
    reason: str
    at_base: Case | None = None
    """How an old failure looks there."""


def moved(test: str, path: str | None) -> str:
    """The id of a test whose file has this path on another side, if it has one."""
    own, separator, name = test.partition("::")
    return (path or own) + separator + name


def at_base(test: str, diff: Diff | None) -> str:
    return moved(test, diff.old_path(test.partition("::")[0])) if diff else test


class Trial:
    def __init__(self, suite: Suite, first: Run) -> None:
        self._suite = suite
        self._first = first
        self._reruns = suite.head.settings.reruns
        self._judged: dict[str, Judgement] = {}

    def judgements(self, failures: list[Case]) -> list[Judgement]:
        for case in self._persisting(failures, self._reruns, None):
            self._judge(case, "broken", self._account(self._reruns + 1))
        self._with_their_files()
        self._after_earlier_files()
        return [self._judged[case.id] for case in failures]

    def broken_so_far(self) -> list[Judgement]:
        """For a trial that was cut short. Later runs only ever convict more."""
        return [judgement for judgement in self._judged.values() if judgement.status == "broken"]

    def _with_their_files(self) -> None:
        """A test may depend on those before it, and then says nothing when it is run alone."""
        shared = _paths(self._first.collected - self._judged.keys())
        flaky = [case for case in self._judged_as("flaky") if case.path in shared]
        old = [case for case in self._judged_as("old_failure") if case.path in shared]
        kept = dict(self._judged)
        suspects = flaky + self._absent_from_bases(old, 1, ())
        self._judged = kept
        self._look_again(suspects, (), "It was run with its file.")

    def _after_earlier_files(self) -> None:
        """The change may have one test leave something behind that breaks another."""
        flaky, first = self._judged_as("flaky"), self._first
        files = list(dict.fromkeys(c.path for c in first.cases.values() if c.id in first.collected))
        if earlier := files[: max((files.index(case.path) for case in flaky), default=0)]:
            self._look_again(flaky, earlier, "It passes alone, but not after other files' tests.")

    def _look_again(self, cases: list[Case], company: Collection[str], how: str) -> None:
        kept = dict(self._judged)
        # Once more than before, or these further chances would convict more flaky tests.
        broken = self._persisting(cases, self._reruns + 1, company)
        self._judged = kept
        for case in broken:
            self._judge(case, "broken", f"{self._account(self._reruns + 2)} {how}")

    def _judged_as(self, status: Fate) -> list[Case]:
        cases = (one.case for one in self._judged.values() if one.status == status)
        return [
            case
            for case in cases
            if not {case.id, stem_of(case.id)}.isdisjoint(self._first.collected)
        ]

    def _account(self, runs: int) -> str:
        at_head = f"It failed in all {runs} runs at the head"
        if not self._suite.bases:
            return f"{at_head}, and there is no base that has it."
        return f"{at_head}, and in none of {self._reruns + 1} at the base."

    def _persisting(self, cases: list[Case], runs: int, company: Company) -> list[Case]:
        for attempt in range(1, runs + 1):
            # No line is watched here, so a failure that a probe caused does not persist.
            request = Request(attempt=attempt)
            again = self._outcomes(self._suite.head, None, cases, request, company)
            for case in cases:
                if case.id in again and again[case.id] is None:
                    self._judge(case, "flaky", "It failed at the head, and then passed there.")
            cases = [case for case in cases if again.get(case.id)]
        return self._absent_from_bases(cases, self._reruns + 1, company)

    def _absent_from_bases(self, cases: list[Case], runs: int, company: Company) -> list[Case]:
        for bench, diff in self._suite.bases:
            for attempt in range(runs):
                there = [case for case in cases if _may_exist(case, diff)]
                before = self._outcomes(bench, diff, there, Request(attempt=attempt), company)
                for case in there:
                    if before.get(case.id) and attempt:
                        self._judge(case, "flaky", "At the base it passed, and then failed.")
                    elif before.get(case.id):
                        why, old = "It fails at the base too.", before[case.id]
                        self._judged[case.id] = Judgement(case, "old_failure", why, old)
                cleared = {c.id for c in there if c.id not in before or before[c.id] is not None}
                cases = [case for case in cases if case.id not in cleared]
        return cases

    def _outcomes(
        self, bench: Bench, diff: Diff | None, cases: list[Case], request: Request, company: Company
    ) -> dict[str, Case | None]:
        """Each one's failure, or None if it did not fail. Left out are those that did not run."""
        known: dict[str, Case | None] = {}
        others = {at_base(test, diff) for test in (*self._first.collected, *self._first.cases)}
        purpose = "run failures at the base" if diff else "run failures again"
        pending, why = cases, ""
        request = replace(request, ignored=self._suite.ignored)
        while pending:
            ids = {case.id: at_base(case.id, diff) for case in pending}
            files = company and [at_base(path, diff) for path in company]
            try:
                run = run_tests(bench, purpose, narrowed(request, pending, ids, files))
            except DiffproofError as error:
                why = str(error)
                break
            for case in pending:
                found = run.case_for(ids[case.id], others)
                if found or not run.cut_short:
                    known[case.id] = found if found and found.outcome == "failed" else None
            left, why = [case for case in pending if case.id not in known], run.cut_short
            # A test that ends the interpreter keeps the rest from running, so they go again.
            pending = [] if run.hit_limit or len(left) == len(pending) else left
        for case in cases:
            if case.id not in known:
                self._judge(case, "unjudged", why)
        return known

    def _judge(self, case: Case, status: Fate, reason: str) -> None:
        self._judged[case.id] = Judgement(case, status, reason)


def narrowed(
    request: Request, cases: Collection[Case], ids: dict[str, str], company: Company
) -> Request:
    tests = [case for case in cases if not case.id.endswith(IMPORT)]
    files = _paths(ids[case.id] for case in tests if case.id != START_UP)
    files += company or ()
    single = [ids[case.id] for case in tests if not case.is_collector]
    is_whole = any(case.is_from_output for case in cases)
    return replace(
        request,
        files=None if is_whole or START_UP in ids else files,
        tests=None if is_whole else single if company is None else files,
        imports=_paths(ids[case.id] for case in cases if case.id.endswith(IMPORT)),
        runs_tests=bool(tests),
    )


def _paths(tests: Iterable[str]) -> list[str]:
    return sorted({test.partition("::")[0] for test in tests})


def _may_exist(case: Case, diff: Diff) -> bool:
    """False for a test in a new file, for which there is nothing to run."""
    return case.path not in diff.head.python_files or diff.old_path(case.path) is not None
