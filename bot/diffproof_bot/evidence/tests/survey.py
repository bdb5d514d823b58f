"""The tests that a change took away: deleted, renamed or newly skipped."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from diffproof.git import paths
from diffproof.semantic.changes.listing import Changes
from diffproof_bot.evidence.bench import Bench
from diffproof_bot.evidence.suites import Suite
from diffproof_bot.evidence.tests.edited import only_grew
from diffproof_bot.evidence.tests.records import IMPORT, Run, stem_of
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.evidence.tests.sources import source_of
from diffproof_bot.evidence.tests.successors import successors
from diffproof_bot.evidence.tests.trial import Judgement, at_base, moved
from diffproof_bot.model import TestResult


@dataclass
class Survey:
    changes: Changes
    tests: set[str] = field(default_factory=set[str])
    """The base's tests in the files that were looked at, without their parameters."""
    successors: dict[str, str] = field(default_factory=dict[str, str])
    """What those are at the head."""
    gone: list[str] = field(default_factory=list[str])
    """The base's ids that the head lacks."""
    deleted: list[str] = field(default_factory=list[str])
    """Those of them that nothing replaces."""
    skipped: dict[str, TestResult] = field(default_factory=dict[str, TestResult])
    """The newly skipped tests, by their ids at the base."""
    added: set[str] = field(default_factory=set[str])
    """The head's ids that the base lacks."""
    known: set[str] = field(default_factory=set[str])
    """The base's tests, of the files that were looked at, by their ids at the head."""
    cut_short: str = ""

    @property
    def results(self) -> list[TestResult]:
        return [*(TestResult(test, "deleted") for test in self.deleted), *self.skipped.values()]


def survey(suite: Suite, head: Run, bench: Bench, changes: Changes) -> Survey:
    """One run at the base, which collects the changed test files and runs what the head skips."""
    diff = changes.diff
    skipped = [case for case in head.with_outcome("skipped") if not case.id.endswith(IMPORT)]
    with_tests = {at_base(test, diff).partition("::")[0] for test in head.collected}
    changed = [path for path in diff.changed if path in diff.base and suite.holds(path)]
    files = {p for p in changed if p in with_tests or (paths.is_test(p) and p.endswith(".py"))}
    is_same = all(paths.is_test(path) and only_grew(changes, path) for path in files)
    is_wide = any(
        paths.name(p) == "conftest.py" or p.endswith((".toml", ".ini", ".cfg"))
        for p in diff.changed
    )
    wanted = [at_base(case.id, diff) for case in skipped]
    if is_same and not (wanted or is_wide):
        present = _in_files(head.collected, diff.changed)
        old = {test for test in present if source_of(changes, changes.base, test)}
        return Survey(changes, set(map(stem_of, old)), added=present - old)
    files |= {test.partition("::")[0] for test in wanted}
    request = Request(None if is_wide else sorted(files), wanted, ignored=suite.ignored)
    base = run_tests(bench, "survey the base", request)
    now = {test: moved(test, diff.new_path(test.partition("::")[0])) for test in base.collected}
    lacking = [test for test in sorted(base.collected) if now[test] not in head.collected]
    wholes = [case for case in head.cases.values() if case.is_collector]
    gone = [test for test in lacking if not any(whole.covers(now[test]) for whole in wholes)]
    found = Survey(changes, set(map(stem_of, base.collected)), gone=gone, cut_short=base.cut_short)
    found.known = set(now.values())
    looked_at = {test.partition("::")[0] for test in found.known} | diff.changed
    found.added = _in_files(head.collected, looked_at) - found.known
    present = map(stem_of, _in_files(head.collected | head.deselected, looked_at))
    found.successors = successors(changes, found.tests, set(present))
    _sort_out_gone(found, now, head)
    for case in base.cases.values():
        later = head.case_for(now.get(case.id, ""), head.collected)
        if case.id in now and case.outcome != "skipped" and later and later.outcome == "skipped":
            found.skipped[case.id] = TestResult(now[case.id], "newly_skipped", later.error)
    return found


def _in_files(tests: Iterable[str], files: Collection[str]) -> set[str]:
    return {test for test in tests if test.partition("::")[0] in files}


def _sort_out_gone(found: Survey, now: dict[str, str], head: Run) -> None:
    """A test is not deleted if it was renamed or moved, or its parameters are spelt otherwise."""
    unclaimed = Counter(map(stem_of, found.added))
    for test in found.gone:
        successor = found.successors.get(stem_of(test))
        is_defined = not successor and source_of(found.changes, found.changes.head, now[test])
        unclaimed[successor or ""] -= 1
        has_own_cases = "[" in test and successor not in found.added
        if now[test] in head.deselected or is_defined:
            found.skipped[test] = TestResult(test, "newly_skipped")
        elif not successor or (has_own_cases and unclaimed[successor] < 0):
            found.deleted.append(test)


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
