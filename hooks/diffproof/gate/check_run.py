"""One check on its way through a run. Wherever it is cut short, what it has found can be had."""

import time
from dataclasses import dataclass, field, replace

from diffproof.checks.job import Check, Comparison, Job, Outcome, gap_for
from diffproof.checks.types.choice import choices_in_words
from diffproof.errors import RunCancelledError
from diffproof.finding import CheckName, CheckReport, Finding, Note
from diffproof.gate.best_effort import BestEffort
from diffproof.gate.comparison import compare, compare_by_rule, confirm, without_possibly_moved
from diffproof.gate.scope import EVERY_FILE, Reasons, Scope


@dataclass(frozen=True)
class Checked:
    """What one check came to."""

    report: CheckReport
    outcome: Outcome
    comparison: Comparison = field(default_factory=Comparison)


class CheckRun:
    """`run` goes on a thread of its own. `checked` may be asked while that is still stuck."""

    def __init__(self, name: CheckName, check: Check, job: Job, scope: Scope) -> None:
        self.name: CheckName = name
        self._check = check
        self._job = job
        self._scope = scope
        self._started = time.monotonic()
        self._ended: float | None = None
        self._reasons: Reasons = {}
        self._choices: tuple[str, ...] = ()
        self._parts: list[Outcome] = []
        self._whole: Outcome | None = None
        self._comparison: Comparison | None = None
        self._failure: Note | None = None

    def run(self) -> None:
        try:
            if self._is_on():
                self._find()
        except (Exception, RunCancelledError) as error:
            self._failure = gap_for(error)
        self._ended = time.monotonic()

    @property
    def new(self) -> list[Finding]:
        """The findings that are known to be new. They are not yet fit to be shown."""
        return self._comparison.new if self._comparison else []

    def checked(self, stop: Note | None) -> Checked:
        """`stop` says why the run ended, if it did so before every check had."""
        # In this order, since the thread may still be filling them in the opposite one.
        ended, failure = self._ended, self._failure
        comparison, whole = self._comparison, self._whole
        outcome = whole or self._handed_over()
        if not self._is_on():
            off = Note("Switched off in the settings.")
            return Checked(CheckReport(self.name, "skipped", notes=(off,)), outcome)
        failure = failure if ended else stop
        if comparison is None:
            comparison = self._compare_late(outcome, is_whole=whole is not None)
        shown = {EVERY_FILE, *self._job.head.layout.sources}
        reasons = (
            item for item in {**outcome.reasons, **self._reasons}.items() if item[0] in shown
        )
        seconds = (ended or time.monotonic()) - self._started
        report = CheckReport(
            self.name,
            "failed" if failure else "ran",
            outcome.files,
            seconds,
            reasons=tuple(sorted(reasons)),
            choices=(*self._choices, *outcome.remarks),
        )
        return Checked(
            report.noting([*filter(None, [failure]), *outcome.notes]), outcome, comparison
        )

    def _is_on(self) -> bool:
        by_folder = self._job.head.layout.settings.by_folder
        return any(settings.enables(self.name) for settings in by_folder.values())

    def _find(self) -> None:
        self._reasons = reasons = self._scope.of(self.name)
        job = replace(self._job, scope=None if EVERY_FILE in reasons else frozenset(reasons))
        if self.name == "type":
            self._choices = choices_in_words(job.head.layout, job.files(job.head, "type"))
        self._whole = self._check(replace(job, hand_over=self._parts.append))
        self._comparison = compare(job, self._whole)
        if self.name == "type" and not self._scope.is_preview:
            self._comparison = confirm(job, self._check, self._comparison)

    def _handed_over(self) -> Outcome:
        outcome = Outcome({side: [] for side in self._job.sides}, files=0)
        for part in self._parts.copy():
            outcome.add(part)
        return outcome

    def _compare_late(self, outcome: Outcome, *, is_whole: bool) -> Comparison:
        """The check has failed already, so another failure here needs no note of its own."""
        job, effort = self._job, BestEffort(self._job.runner)
        if not (outcome.findings[job.head] or outcome.compared.head):
            return Comparison()
        if is_whole:  # So it was the comparison that failed, or took too long.
            return effort.run(lambda: compare_by_rule(job, outcome), Comparison())
        comparison = effort.run(lambda: compare(job, outcome), Comparison())
        return effort.run(lambda: without_possibly_moved(job, comparison), comparison)
