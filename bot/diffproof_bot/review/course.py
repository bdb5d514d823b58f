"""What each stage takes from the earlier ones, and what it leaves in the trace."""

from collections.abc import Callable
from dataclasses import replace

from diffproof.checks.job import gap_for
from diffproof.decision import counted
from diffproof.finding import CheckReport, Finding, Gap, Note, Result, Source
from diffproof.gate.run import unchecked
from diffproof.gate.verdict import forbidding_gaps, is_incomplete
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.loosening.caveats import caveats_in
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.model import FixReport, Stage, TestReport
from diffproof_bot.review import stages
from diffproof_bot.trace.events import Handoff, Outcome


class Course:
    """A stage may be run again, and then all later ones are.

    Each puts what it has found into the trace before it looks whether the review was stopped.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tracer = context.tracer
        self._begun: set[Stage] = set()
        self._skipped: set[Stage] = set()
        commits = context.change.base_commit, context.change.head_commit
        self._checked = self._replayed = self._shown = Result("incomplete", *commits, (), 0, 0, ())
        self._tests = TestReport(CheckReport("test", "failed"))

    def run(self, stage: Stage) -> Outcome:
        if stage in self._begun:
            self._forget(stage)
        self._begun.add(stage)
        self._skipped.discard(stage)
        steps = {
            "check": self._check,
            "test": self._test,
            "reproduce": self._reproduce,
            "fix": self._fix,
            "report": self._report,
        }
        return steps[stage]()

    def skip(self, stage: Stage, why: str) -> Outcome:
        """What goes unchecked counts as a check that failed, so that the change cannot pass."""
        self._skipped.add(stage)
        gap = Gap.STOPPED.note(why)
        if stage == "check":
            reports = self._checked.checks or unchecked(self._context.choices.gate.only, gap).checks
            is_partial = any(report.status == "failed" for report in reports)
            checks = (
                r.noting([gap]) if r.status == "failed" or not is_partial else r for r in reports
            )
            self._checked = replace(self._checked, checks=tuple(checks))
            self._show(self._checked)
        elif stage == "test":
            self._tests = replace(self._tests, check=self._tests.check.noting([gap]))
            self._publish(self._checked, tests=self._tests)
        elif stage == "reproduce":
            self._replayed = _noting(self._checked, "constraint", gap)
            self._show(self._replayed)
        else:
            self._tracer.update(fixes=FixReport(notes=(why,), usage=stages.spent(self._tracer)))
        return Outcome("skipped", why)

    def publish_again(self) -> None:
        """After a crash, which may have come between finding something and writing it down."""
        static = self._shown if self._shown.checks else self._checked
        if static.findings or self._tests.findings:
            self._publish(static, result=_showable(replace(static, verdict="incomplete")))
        if self._tests.findings:
            self._publish(static, tests=self._tests)

    def _forget(self, stage: Stage) -> None:
        """Or a sandbox or an environment that failed would not be tried again."""
        if self._context.warm:
            self._context.warm.close()
        if stage in ("check", "test"):
            self._context = replace(self._context, observations=Observations())

    def _check(self) -> Outcome:
        job = self._context.job
        try:
            static = stages.check(self._context)
        except Exception as error:
            if not self._checked.findings:
                raise
            static = unchecked(self._context.choices.gate.only, self._gap_for(error))
        if any(map(is_incomplete, static.checks)):
            static = replace(static, findings=_joined(static.findings, self._checked.findings))
        decisions, static = static.decisions, replace(static, decisions=())
        self._checked = static
        self._show(static)
        for decision in decisions:
            self._tracer.decide(decision)
        job.runner.checkpoint()
        if self._context.choices.is_pull_request:
            self._checked = static = self._refined(static, self._list_caveats)
            self._show(static)
        changed = counted(len({path for diff in job.diffs for path in diff.changed}), "file")
        self._hand(Handoff("check", "test", "dependency_trigger", "change", changed))
        found = counted(len(static.findings), "finding")
        self._hand(Handoff("check", "reproduce", "validation_request", "findings", found))
        return self._failure_in(*static.checks) or Outcome(
            "done", counted(len(static.findings), "new finding")
        )

    def _list_caveats(self, context: Context, static: Result) -> Result:
        self._tracer.update(caveats=caveats_in(context.job))
        return static

    def _test(self) -> Outcome:
        try:
            tests = stages.test(self._context, self._checked)
        except Exception as error:
            tests = TestReport(CheckReport("test", "failed", notes=(self._gap_for(error),)))
        if is_incomplete(tests.check):
            tests = replace(tests, findings=_joined(tests.findings, self._tests.findings))
        self._tests = tests
        self._publish(self._checked, tests=tests)
        self._context.job.runner.checkpoint()
        broken = counted(len(tests.findings), "failure")
        self._hand(Handoff("test", "fix", "data_transfer", "test_failures", broken))
        if tests.check.status == "skipped":
            return Outcome("skipped", " ".join(note.text for note in tests.check.notes))
        counts = f"{tests.passed} passed, {tests.failed} failed"
        return self._failure_in(tests.check) or Outcome("done", counts)

    def _reproduce(self) -> Outcome:
        self._replayed = static = self._refined(self._checked, stages.replay, "constraint")
        self._show(static)
        found = counted(len(static.findings), "finding")
        self._hand(Handoff("reproduce", "fix", "data_transfer", "findings", found))
        examples = sum(bool(one.counterexample) for one in self._checked.findings)
        real = sum(bool(one.exception) for one in static.findings)
        summary = f"{real} of {examples} reproduced" if examples else "Nothing to replay"
        return Outcome("done", summary)

    def _fix(self) -> Outcome:
        if "check" in self._skipped:
            return self.skip("fix", "No fix can be verified without the static checks.")
        context = self._context
        if "test" in self._skipped:  # The verifier would run them after all.
            context = replace(context, choices=replace(context.choices, runs_tests=False))
        try:
            fixes = stages.fix(context, self._replayed, self._tests)
        except Exception as error:
            why = self._gap_for(error).text
            self._tracer.error(error)
            self._tracer.update(fixes=FixReport(notes=(why,)))
            return Outcome("failed", why)
        self._tracer.update(fixes=fixes)
        offered = f"{len(fixes.offered)} verified"
        self._hand(Handoff("fix", "report", "data_transfer", "fixes", offered))
        is_idle = not (fixes.offered or fixes.rejected)
        return Outcome(
            "done", "No fix to offer" if is_idle else f"{offered}, {len(fixes.rejected)} rejected"
        )

    def _report(self) -> Outcome:
        context, static = self._context, self._replayed
        # Only now, since no fix could be verified against what the head's settings hide.
        if "check" not in self._skipped:
            static = self._refined(static, stages.unhide)
        context.job.runner.checkpoint()
        self._shown = result = stages.conclude(context, static, self._tests)
        self._publish(static, result=_showable(result))
        return Outcome("done", f"{len(stages.blocking(context, static, self._tests))} blocking")

    def _refined(
        self, static: Result, step: Callable[[Context, Result], Result], check: Source | None = None
    ) -> Result:
        """What a step makes of the result. Its failure is a gap of `check`, or of the first."""
        try:
            return step(self._context, static)
        except Exception as error:
            return _noting(static, check or static.checks[0].name, self._gap_for(error))

    def _show(self, static: Result) -> None:
        if static is not self._shown:
            self._shown = static
            self._publish(static, result=_showable(replace(static, verdict="incomplete")))

    def _publish(self, static: Result, **state: object) -> None:
        """With what blocks, so that a review which ends here can be concluded from its trace."""
        if ignored := stages.ignored(self._context, static, self._tests):
            state["ignored"] = ignored
        self._tracer.update(**state, blocking=stages.blocking(self._context, static, self._tests))

    def _hand(self, handoff: Handoff) -> None:
        self._tracer.emit("handoff", handoff)

    def _failure_in(self, *checks: CheckReport) -> Outcome | None:
        failed = [check for check in checks if check.status == "failed"]
        firsts = (note for check in failed for note in list(forbidding_gaps([check]))[:1])
        reasons = list(dict.fromkeys(note.text for note in firsts))
        for reason in reasons:
            self._tracer.emit("error", {"error_type": "CheckFailed", "message": reason})
        return Outcome("failed", " ".join(reasons)) if failed else None

    def _gap_for(self, error: Exception) -> Note:
        """Whatever went wrong in one stage, the findings of the others still have their say."""
        self._context.job.runner.checkpoint()
        return gap_for(error)


def _noting(static: Result, name: Source, gap: Note) -> Result:
    checks = {check.name: check for check in static.checks}
    checks[name] = replace(checks.get(name, CheckReport(name, "failed")), status="failed").noting(
        [gap]
    )
    return replace(static, checks=tuple(checks.values()))


def _joined(found: tuple[Finding, ...], earlier: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """An attempt that did not finish cannot take back what an earlier one found."""
    known = {finding.fingerprint for finding in found}
    return (*found, *(finding for finding in earlier if finding.fingerprint not in known))


def _showable(result: Result) -> Result:
    return replace(result, findings=tuple(replace(one, edits=()) for one in result.findings))
