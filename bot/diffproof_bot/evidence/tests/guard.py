"""The behaviour that a change redefined together with its tests, and the tests that it gave up."""

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from diffproof.checks.job import Job
from diffproof.decision import counted
from diffproof.finding import Cause, Gap, Note
from diffproof.git import paths
from diffproof.semantic.changes.kinds import DocstringChanged
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.import_graph import ImportGraph
from diffproof_bot.evidence.coverage.watched import lines_to_watch
from diffproof_bot.evidence.suites import Suite
from diffproof_bot.evidence.tests import assertions
from diffproof_bot.evidence.tests.causes import Causes
from diffproof_bot.evidence.tests.edited import Edit, edited_tests
from diffproof_bot.evidence.tests.old_versions import OldVersions
from diffproof_bot.evidence.tests.records import Case, Run, stem_of
from diffproof_bot.evidence.tests.removals import Removals
from diffproof_bot.evidence.tests.sources import Source, source_of
from diffproof_bot.evidence.tests.successors import by_stem
from diffproof_bot.evidence.tests.survey import Survey
from diffproof_bot.evidence.tests.takeover import is_taken_over
from diffproof_bot.evidence.tests.trial import moved

# The time for tests that were not edited themselves, and for each run that confirms failures.
_SHARE_OF_THE_SUITE = 0.2
_LEAST_SECONDS = 3
_LEAST_SECONDS_TO_CONFIRM = 10
_MISSED = "Behaviour that the change redefined may be missed."


@dataclass(frozen=True)
class Redefinition:
    """A test of the base that passes there, and fails on the head's code."""

    case: Case
    """Its failure. The id, and the frames in test files, are the base's."""
    causes: tuple[Cause, ...]
    successor: Source | None = None
    code: str = ""
    """The rule that it breaks, if the head's tests no longer hold the code to anything there."""
    how: str = ""
    """What became of the test then, as in "was deleted"."""


class Guard:
    def __init__(
        self, job: Job, import_graph: ImportGraph, suite: Suite, head: Run, survey: Survey
    ) -> None:
        self._job = job
        self._changes = survey.changes
        self._import_graph = import_graph
        self._suite = suite
        self._head = head
        self._survey = survey
        self._causes = Causes(job, import_graph)
        self._removals = Removals(survey.changes)
        self._now = by_stem(head.collected)
        total = sum(case.seconds for case in head.cases.values())
        self._budget = max(_LEAST_SECONDS, _SHARE_OF_THE_SUITE * total)
        self.notes: list[Note] = []

    def redefinitions(self) -> list[Redefinition]:
        """This takes no run if no test was edited, one if all of those pass, and else three.

        What earns a warning is run as often on each side as a broken test is.
        """
        if not (_alters_the_product(self._changes) and (tests := self._suspects())):
            return []
        base, diff = self._suite.bases[0]
        runs = OldVersions(self._suite, base, diff, self._head.seconds)
        failures = runs.failing_on_the_head(tests, 0, lines_to_watch(self._job))
        found = self._affordable(filter(None, map(self._judged, failures)))
        if found:
            passing = runs.passing_at_the_base([r.case for r in found], 0, self._removals.lines)
            found = [_less_removed(r, passing[r.case.id]) for r in found if r.case.id in passing]
        for attempt in range(1, self._suite.head.settings.reruns + 1):
            again = [r.case for r in found if r.code or attempt == 1]
            failing = runs.failing_on_the_head([c.id for c in again], attempt, {}) if again else []
            cleared = {case.id for case in again} - {case.id for case in failing}
            again = [r.case for r in found if r.code and r.case.id not in cleared]
            passing = runs.passing_at_the_base(again, attempt, {}) if again else {}
            cleared |= {case.id for case in again} - passing.keys()
            found = [r for r in found if r.case.id not in cleared]
        if runs.cut_short:
            text = f"The base's versions of edited tests were not all run. {runs.cut_short}"
            self.notes.append(Gap.SEARCH_BUDGET.note(f"{text} {_MISSED}"))
        return found

    def _suspects(self) -> list[str]:
        """The base's tests to run, without their parameters."""
        survey, diff = self._survey, self._changes.diff
        unchanged = (t for t in self._now if t.partition("::")[0] not in diff.changed)
        edits = edited_tests(self._changes, self._import_graph, {*survey.tests, *unchanged})
        edits |= dict.fromkeys(map(stem_of, (*survey.gone, *survey.skipped)), Edit.OWN)
        chosen: list[str] = []
        left_out: list[Edit] = []
        seconds = 0.0
        for test in sorted(edits, key=lambda test: (edits[test], test)):
            if paths.is_test(test.partition("::")[0]):
                seconds += 0 if edits[test] is Edit.OWN else self._seconds_of(test)
                if seconds <= self._budget:
                    chosen.append(test)
                else:
                    left_out.append(edits[test])
        if left_out:
            text = (
                f"To save time, {counted(len(left_out), 'test')} did not run with the base's "
                "version of an edited fixture, helper or data file."
            )
            is_near = min(left_out) is Edit.IN_ITS_FILE
            self.notes.append(
                Gap.SEARCH_BUDGET.note(f"{text} {_MISSED}") if is_near else Note(text)
            )
        return chosen

    def _seconds_of(self, test: str) -> float:
        now = self._now.get(self._survey.successors.get(test, test), ())
        return sum(case.seconds for name in now for case in self._head.cases_of(name))

    def _affordable(self, found: Iterable[Redefinition]) -> list[Redefinition]:
        """Those that there is time to confirm: first the warnings, and one case of each test."""
        ranks = Counter[str]()
        ranked: list[tuple[bool, bool, Redefinition]] = []
        for redefinition in found:
            ranks[test := stem_of(redefinition.case.id)] += 1
            ranked.append((ranks[test] > 1, not redefinition.code, redefinition))
        chosen: list[Redefinition] = []
        seconds = 0.0
        for *_, redefinition in sorted(ranked, key=lambda entry: entry[:2]):
            if seconds <= max(self._budget, _LEAST_SECONDS_TO_CONFIRM):
                chosen.append(redefinition)
            seconds += redefinition.case.seconds
        if count := len(ranked) - len(chosen):
            text = f"There was no time to confirm {counted(count, 'more failure')} of old tests."
            self.notes.append(Gap.SEARCH_BUDGET.note(f"{text} {_MISSED}"))
        return chosen

    def _judged(self, case: Case) -> Redefinition | None:
        """None for a failure that says nothing new about the project's behaviour."""
        changes, test = self._changes, stem_of(case.id)
        now = self._head.case_for(moved(case.id, changes.diff.new_path(case.path)), set())
        old = source_of(changes, changes.base, test)
        missed = self._removals.name_missed_by(case)
        if (now and now.outcome == "failed") or _is_private(missed):
            return None
        if missed and old and missed not in ast.unparse(old.node):
            return None  # Only a fixture or a helper wants it, so the test had no say.
        causes = self._causes.lines_run_by(case) or self._causes.declarations_met_by(case)
        if not (causes or missed) and any(map(paths.holds_settings, changes.diff.changed)):
            return None  # A dependency or a setting of the test runner may be behind it.
        successor = self._survey.successors.get(test, test if test in self._now else None)
        new = source_of(changes, changes.head, successor) if successor else None
        found = Redefinition(case, causes, new)
        steps = assertions.steps_of(old) if old else []
        failing = assertions.failing_step(steps, set(case.frames))
        is_gone = missed and not self._removals.has_successor(missed)
        # A deprecation announces that the code will go.
        if is_gone or any("deprecat" in step.text.lower() for step in steps if step.strength):
            return found
        code, how = "TEST005", ""
        if case.id in self._survey.skipped or (successor and self._is_skipped(successor)):
            how = "is now skipped"
        elif successor is None:
            how = "is now skipped" if test in map(stem_of, self._survey.skipped) else "was deleted"
        elif old and new:
            if how := assertions.weakening(steps, assertions.steps_of(new), failing):
                code = "TEST004"
            elif test in map(stem_of, self._survey.deleted) and new.terms <= old.terms:
                how = "was dropped from the test's parameters"
        ran = {(cause.path, cause.line) for cause in self._causes.lines_run_by(case)[:1]}
        if not how or (old and is_taken_over(self._survey, self._head, case, old, failing, ran)):
            return found
        return replace(found, code=code, how=how)

    def _is_skipped(self, test: str) -> bool:
        """Whether the head runs none of its cases."""
        cases = (self._head.cases.get(name) for name in self._now.get(test, ()))
        return all(case and case.outcome == "skipped" for case in cases)


def _less_removed(found: Redefinition, at_base: list[Case]) -> Redefinition:
    """A test that ran a function which went, and now runs no changed line, went with its code."""
    is_gone = any(case.lines_run for case in at_base) and not found.case.lines_run
    return replace(found, code="", how="") if is_gone and found.code == "TEST005" else found


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _alters_the_product(changes: Changes) -> bool:
    """If not, the base's tests can only do on the head what they do at the base."""
    return any(
        any(not isinstance(change, DocstringChanged) for change in changes.in_file(path))
        if path.endswith(".py")
        else not (
            path.endswith((".md", ".rst")) or path.startswith(".") or paths.holds_settings(path)
        )
        for path in changes.diff.changed
        if not paths.is_test(path)
    )
