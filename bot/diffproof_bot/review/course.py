"""What each stage takes from the earlier ones, and what it leaves in the trace."""

import os
from dataclasses import replace

from diffproof.decision import counted
from diffproof.errors import DiffproofError
from diffproof.finding import CheckReport, Note, Result
from diffproof.gate.verdict import blocks
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.loosening.caveats import caveats_in
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.model import FixReport, Stage, TestReport
from diffproof_bot.review import stages
from diffproof_bot.trace.events import Handoff, Outcome


class Course:
    """A stage may be run again, and then all later ones are."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._tracer = context.tracer
        self._begun: set[Stage] = set()
        self._skipped: set[Stage] = set()
        commits = context.change.base_commit, context.change.head_commit
        self._nothing = Result("incomplete", *commits, (), 0, 0, ())
        self._checked = self._replayed = self._shown = self.result = self._nothing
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
        notes = (Note(why, gap=True),)
        if stage == "check":
            names = self._context.choices.gate.only
            checks = tuple(CheckReport(name, "failed", notes=notes) for name in names)
            self._checked = replace(self._nothing, checks=checks)
            self._show(self._checked)
        elif stage == "test":
            self._tests = TestReport(CheckReport("test", "failed", notes=notes))
            self._tracer.update(tests=self._tests)
        elif stage == "reproduce":
            others = [one for one in self._checked.checks if one.name != "constraint"]
            checks = (*others, CheckReport("constraint", "failed", notes=notes))
            self._replayed = replace(self._checked, checks=checks)
            self._show(self._replayed)
        else:
            self._tracer.update(fixes=FixReport(notes=(why,), usage=stages.spent(self._tracer)))
        return Outcome("skipped", why)

    def _forget(self, stage: Stage) -> None:
        """Or a sandbox or an environment that failed would not be tried again."""
        if self._context.warm:
            self._context.warm.close()
        if stage in ("check", "test"):
            self._context = replace(self._context, observations=Observations())

    def _check(self) -> Outcome:
        job = self._context.job
        self._checked = static = stages.check(self._context)
        job.runner.checkpoint()
        self._show(static)
        if self._context.choices.is_pull_request:
            self._tracer.update(caveats=caveats_in(job))
        changed = counted(len({path for diff in job.diffs for path in diff.changed}), "file")
        self._hand(Handoff("check", "test", "dependency_trigger", "change", changed))
        found = counted(len(static.findings), "finding")
        self._hand(Handoff("check", "reproduce", "validation_request", "findings", found))
        return self._failure_in(*static.checks) or Outcome(
            "done", counted(len(static.findings), "new finding")
        )

    def _test(self) -> Outcome:
        try:
            tests = stages.test(self._context, self._checked)
        except Exception as error:
            note = Note(self._survived(error), gap=True)
            tests = TestReport(CheckReport("test", "failed", notes=(note,)))
        self._context.job.runner.checkpoint()
        self._tests = tests
        self._tracer.update(tests=tests)
        broken = counted(len(tests.findings), "failure")
        self._hand(Handoff("test", "fix", "data_transfer", "test_failures", broken))
        if tests.check.status == "skipped":
            return Outcome("skipped", " ".join(note.text for note in tests.check.notes))
        counts = f"{tests.passed} passed, {tests.failed} failed"
        return self._failure_in(tests.check) or Outcome("done", counts)

    def _reproduce(self) -> Outcome:
        self._replayed = static = stages.replay(self._context, self._checked)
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
            why = self._survived(error)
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
            static = stages.unhide(context, static)
        context.job.runner.checkpoint()
        if ignored := stages.ignored(context, static, self._tests):
            self._tracer.update(ignored=ignored)
        self._shown = self.result = result = stages.conclude(context, static, self._tests)
        settings = context.job.head.layout.settings
        blocking = [one.fingerprint for one in result.findings if blocks(one, settings)]
        self._tracer.update(result=_showable(result), blocking=blocking)
        return Outcome("done", f"{len(blocking)} blocking")

    def _show(self, static: Result) -> None:
        if static is not self._shown:
            self._shown = static
            self._tracer.update(result=_showable(replace(static, verdict="incomplete")))

    def _hand(self, handoff: Handoff) -> None:
        self._tracer.emit("handoff", handoff)

    def _failure_in(self, *checks: CheckReport) -> Outcome | None:
        failed = [one for one in checks if one.status == "failed"]
        reasons = list(dict.fromkeys(note.text for one in failed for note in one.notes[:1]))
        for reason in reasons:
            self._tracer.emit("error", {"error_type": "CheckFailed", "message": reason})
        return Outcome("failed", " ".join(reasons)) if failed else None

    def _survived(self, error: Exception) -> str:
        """Whatever went wrong in one stage, the findings of the others still have their say."""
        self._context.job.runner.checkpoint()
        if os.environ.get("DIFFPROOF_DEBUG") and not isinstance(error, DiffproofError):
            raise error
        return str(DiffproofError.wrapping(error))


def _showable(result: Result) -> Result:
    return replace(result, findings=tuple(replace(one, edits=()) for one in result.findings))
