"""The tests that a change took away: deleted, renamed or newly skipped."""

from collections import Counter
from dataclasses import dataclass, field, replace

from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof_bot.evidence.bench import Bench
from diffproof_bot.evidence.suites import Suite
from diffproof_bot.evidence.tests.records import IMPORT, Run, stem_of
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.evidence.tests.trial import Judgement, at_base, moved
from diffproof_bot.model import TestResult


@dataclass
class Survey:
    results: list[TestResult] = field(default_factory=list[TestResult])
    gone: list[str] = field(default_factory=list[str])
    """The base's ids that the head lacks."""
    known: set[str] = field(default_factory=set[str])
    """The base's tests, of the files that were looked at, by their ids at the head."""
    cut_short: str = ""


def survey(suite: Suite, head: Run, bench: Bench, diff: Diff) -> Survey:
    """One run at the base, which collects the changed test files and runs what the head skips."""
    skipped = [case for case in head.with_outcome("skipped") if not case.id.endswith(IMPORT)]
    with_tests = {at_base(test, diff).partition("::")[0] for test in head.collected}
    changed = [path for path in diff.changed if path in diff.base and suite.holds(path)]
    files = {p for p in changed if p in with_tests or (paths.is_test(p) and p.endswith(".py"))}
    is_wide = any(
        paths.name(p) == "conftest.py" or p.endswith((".toml", ".ini", ".cfg"))
        for p in diff.changed
    )
    wanted = [at_base(case.id, diff) for case in skipped]
    if not (files or wanted or is_wide):
        return Survey()
    files |= {test.partition("::")[0] for test in wanted}
    request = Request(None if is_wide else sorted(files), wanted, ignored=suite.ignored)
    base = run_tests(bench, "survey the base", request)
    now = {test: moved(test, diff.new_path(test.partition("::")[0])) for test in base.collected}
    lacking = [test for test in sorted(base.collected) if now[test] not in head.collected]
    wholes = [case for case in head.cases.values() if case.is_collector]
    gone = [test for test in lacking if not any(whole.covers(now[test]) for whole in wholes)]
    results = [
        TestResult(test, "newly_skipped" if now[test] in head.deselected else "deleted")
        for test in _not_replaced(gone, now, head, diff)
    ]
    for case in base.cases.values():
        later = head.case_for(now.get(case.id, ""), head.collected)
        if case.id in now and case.outcome != "skipped" and later and later.outcome == "skipped":
            results.append(TestResult(now[case.id], "newly_skipped", later.error))
    return Survey(results, gone, set(now.values()), base.cut_short)


def _not_replaced(gone: list[str], now: dict[str, str], head: Run, diff: Diff) -> list[str]:
    """Less those that only moved, or whose parameters are spelt otherwise."""
    looked_at = {test.partition("::")[0] for test in now.values()} | diff.changed
    added = head.collected - set(now.values())
    names = Counter(_name(test) for test in added if test.partition("::")[0] in looked_at)
    left: list[str] = []
    for test in gone:
        names[_name(test)] -= 1
        if names[_name(test)] < 0:
            left.append(test)
    return left


def _name(test: str) -> str:
    return stem_of(test).rpartition("::")[2]


def excuse_renamed(
    judged: list[Judgement], found: Survey, suite: Suite, bench: Bench
) -> list[Judgement]:
    """A failing test that the base has under another name, with the same error, is old."""
    suspects = [one for one in judged if one.status == "broken" and one.case.id not in found.known]
    if not (suspects and found.gone):
        return judged
    files = sorted({test.partition("::")[0] for test in found.gone})
    base = run_tests(bench, "run renamed tests", Request(files, found.gone, ignored=suite.ignored))
    unclaimed = {case.id: case.error for case in base.with_outcome("failed")}
    excused: dict[str, Judgement] = {}
    for one in suspects:
        if old := next(
            (test for test, error in unclaimed.items() if error == one.case.error), None
        ):
            del unclaimed[old]
            reason = "The base has a test under another name that fails in the same way."
            excused[one.case.id] = replace(one, status="old_failure", reason=reason)
    return [excused.get(one.case.id, one) for one in judged]
