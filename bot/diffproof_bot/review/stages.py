"""The stages of a review. Each is a function of the context and earlier results.

None changes anything but caches, so any can be run again. `Runner.cancel` stops the one under way,
and its sandbox.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.checks.job import Job
from diffproof.checks.syntax import stops_parsing
from diffproof.decision import Alternative, Decision, counted, some_of
from diffproof.errors import DiffproofError, OutOfTimeError
from diffproof.finding import CheckReport, Note, Result
from diffproof.gate.options import Options
from diffproof.gate.run import blocks, run_checks, verdict_on
from diffproof.git import paths
from diffproof.git.change import Change, repository_paths
from diffproof_bot.evidence.boxed_gate import without_digests
from diffproof_bot.evidence.reproduction import reproduce
from diffproof_bot.evidence.static import check_in_sandbox
from diffproof_bot.evidence.suites import Suites
from diffproof_bot.evidence.tests.check import check_tests
from diffproof_bot.model import TestReport
from diffproof_bot.operator import Operator
from diffproof_bot.sandbox.choice import choose_sandbox
from diffproof_bot.sandbox.protocol import UnavailableError
from diffproof_bot.sandbox.workshop import Workshop
from diffproof_bot.trace.tracer import Tracer


@dataclass(frozen=True)
class Choices:
    gate: Options
    runs_tests: bool = True
    sandboxes_checks: bool = False


@dataclass(frozen=True)
class Context:
    change: Change
    job: Job
    choices: Choices
    operator: Operator
    tracer: Tracer

    @property
    def may_run_code(self) -> bool:
        return any(one.sandbox.enabled for one in self.job.head.layout.settings.by_folder.values())

    @cached_property
    def suites(self) -> Suites | UnavailableError:
        try:
            sandbox = choose_sandbox(self.operator, self.job.runner, self.tracer)
        except UnavailableError as error:
            return error
        workshop = Workshop(sandbox, self.operator, self.job.runner, self.tracer)
        return Suites(self.job, workshop, str(self.change.root))


def check(context: Context) -> Result:
    options = replace(context.choices.gate, explains=True)
    result = _check_in_sandbox(context, options) or run_checks(context.change, context.job, options)
    for decision in result.decisions:
        context.tracer.decide(decision)
    return without_digests(replace(result, decisions=()))


def _check_in_sandbox(context: Context, options: Options) -> Result | None:
    """None if the checks are to run outside."""
    change, job = context.change, context.job
    if context.choices.sandboxes_checks:
        if isinstance(context.suites, UnavailableError):
            raise context.suites
        return check_in_sandbox(change, job, options, context.suites)
    may_differ = any(
        paths.holds_settings(p) or p.endswith("setup.py") for d in job.diffs for p in d.changed
    )
    if not (may_differ and context.may_run_code and "type" in options.only):
        return None
    if isinstance(suites := context.suites, UnavailableError):
        return None
    differing = (
        one.provisioner for one in suites.reached if one.head.settings.environment != "own"
    )
    if not any(provisioner.dependencies_changed() for provisioner in differing):
        return None
    try:
        result = check_in_sandbox(change, job, options, suites)
    except OutOfTimeError:
        raise
    except DiffproofError as error:
        apart = Alternative("Give each side its own", cons=(str(error),))
        why = "The dependencies changed, but their environments could not be used."
        context.tracer.decide(
            Decision("Check both sides in one environment", "high", why, (), (apart,))
        )
        return None
    why = "The dependencies changed, and what the new ones break shows only in this way."
    context.tracer.decide(Decision("Check each side in its own environment", "medium", why))
    return result


def test(context: Context, static: Result) -> TestReport:
    if not context.choices.runs_tests:
        return _without_tests("--only leaves them out.")
    if not context.may_run_code:
        return _without_tests("Switched off in the settings.")
    if isinstance(suites := context.suites, UnavailableError):
        # A back end that was asked for by name is no optional part.
        status = "failed" if context.operator.sandbox else "skipped"
        return TestReport(CheckReport("test", status, notes=(Note(str(suites), gap=True),)))
    unparsed = {finding.path for finding in static.findings if stops_parsing(finding)}
    report = check_tests(context.job, suites, unparsed)
    narrowed = repository_paths(context.change, context.choices.gate.paths) or [""]
    wanted = (
        finding
        for finding in report.findings
        if any(
            paths.is_within(at.path, one) for at in (finding, *finding.cause) for one in narrowed
        )
    )
    return replace(report, findings=tuple(wanted))


def _without_tests(why: str) -> TestReport:
    return TestReport(CheckReport("test", "skipped", notes=(Note(why),)))


def replay(context: Context, static: Result) -> Result:
    is_needed = context.may_run_code and any(one.counterexample for one in static.findings)
    if not is_needed or isinstance(context.suites, UnavailableError):
        return static
    return replace(static, findings=tuple(reproduce(context.job, context.suites, static.findings)))


def conclude(context: Context, static: Result, tests: TestReport) -> Result:
    findings, checks = (*static.findings, *tests.findings), (*static.checks, tests.check)
    verdict = verdict_on(findings, checks, context.job.head.layout.settings)
    result = replace(static, verdict=verdict, findings=findings, checks=checks)
    context.tracer.decide(_about_verdict(context.job, result))
    return result


def _about_verdict(job: Job, result: Result) -> Decision:
    blocking = [one for one in result.findings if blocks(one, job.head.layout.settings)]
    if result.verdict == "fail":
        places = some_of([f"{one.code} at {one.path}:{one.line}" for one in blocking])
        verb = "blocks" if len(blocking) == 1 else "block"
        return Decision("Fail", "high", f"{counted(len(blocking), 'finding')} {verb}.", places)
    names = {
        status: [c.name for c in result.checks if c.status == status]
        for status in ("ran", "skipped", "failed")
    }
    if result.verdict == "incomplete":
        passing = Alternative("Pass", cons=("It would vouch for code that was not checked",))
        why = f"Nothing blocks, but these could not finish: {', '.join(names['failed'])}."
        return Decision("Give no verdict", "high", why, alternatives=(passing,))
    skipped = f" Skipped: {', '.join(names['skipped'])}." if names["skipped"] else ""
    return Decision(
        "Pass", "high", f"Nothing blocks. These ran: {', '.join(names['ran'])}.{skipped}"
    )
