"""The stages of a review. Each is a function of the context and earlier results.

None changes anything but caches, so any can be run again. `Runner.stop` ends the one under way,
and its sandbox.
"""

from dataclasses import replace

from pydantic import TypeAdapter

from diffproof.checks.job import Job
from diffproof.checks.syntax import stops_parsing
from diffproof.decision import Alternative, Decision, counted, some_of
from diffproof.finding import CheckReport, Finding, Gap, Note, Result, where
from diffproof.gate.verdict import blocks, is_incomplete, verdict_on
from diffproof.git import paths
from diffproof.git.change import repository_paths
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.gate import run_gate
from diffproof_bot.evidence.loosening.hidden import with_hidden_findings
from diffproof_bot.evidence.reproduction import reproduce
from diffproof_bot.evidence.suites import has_tests
from diffproof_bot.evidence.tests.check import check_tests
from diffproof_bot.fix.agent.budget import Budget
from diffproof_bot.fix.repair import chosen_model, with_the_agent, worth_a_model
from diffproof_bot.fix.search import Search
from diffproof_bot.fix.verifier.verifier import Verifier
from diffproof_bot.model import FixReport, Ignored, TestReport, Usage
from diffproof_bot.sandbox.protocol import UnavailableError
from diffproof_bot.trace.tracer import Tracer

_WITHOUT_TESTS = "To review without the tests, set `sandbox.enabled = false`."


def check(context: Context) -> Result:
    return run_gate(context, replace(context.choices.gate, explains=True))


def test(context: Context, static: Result) -> TestReport:
    if not context.choices.runs_tests:
        return _without_tests("The tests were not asked for.")
    if not context.may_run_code:
        job = context.job
        is_edited = job.diffs and any(map(job.touched, job.head.layout.settings.files.values()))
        edited = ", which this change edits" if is_edited else ""
        return _without_tests(f"Switched off in the settings{edited}.")
    if isinstance(suites := context.suites, UnavailableError):
        # A sandbox that was asked for is no optional part.
        if context.operator.sandbox or context.choices.needs_sandbox or has_tests(context.job):
            gap = Gap.TESTS_NOT_RUN.note(f"{suites} {_WITHOUT_TESTS}")
            return TestReport(CheckReport("test", "failed", notes=(gap,)))
        return _without_tests(f"No tests were found, and no module was imported. {suites}")
    unparsed = {finding.path for finding in static.findings if stops_parsing(finding)}
    report = check_tests(context.job, suites, context.observations, unparsed)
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


def fix(context: Context, static: Result, tests: TestReport) -> FixReport:
    findings = _heeded(context, static, tests)
    if not (findings and context.choices.fixes):
        return FixReport()
    budget = Budget.of(context.job.head.layout.settings.root.auto_fix, context.operator)
    budget.used = spent(context.tracer)
    search = Search(Verifier(context, static, tests), findings, budget.deadline)
    search.without_a_model()
    held_back = ""
    if (model := chosen_model(context, search.notes)) and worth_a_model(search):
        if held_back := context.choices.model_refusal:
            context.tracer.decide(Decision("Ask no model", "medium", held_back))
        else:
            with_the_agent(search, model, budget)
    return replace(search.report(), usage=budget.used, held_back=held_back)


def spent(tracer: Tracer) -> Usage:
    """On the model, by earlier attempts at the stage."""
    return TypeAdapter(Usage).validate_python(tracer.timeline().state().get("usage", {}))


def _heeded(context: Context, static: Result, tests: TestReport) -> tuple[Finding, ...]:
    every = (*static.findings, *tests.findings)
    return tuple(one for one in every if not context.choices.waiver_for(one))


def ignored(context: Context, static: Result, tests: TestReport) -> list[Ignored]:
    waived = ((f, context.choices.waiver_for(f)) for f in (*static.findings, *tests.findings))
    return [Ignored(replace(finding, edits=()), waiver) for finding, waiver in waived if waiver]


def blocking(context: Context, static: Result, tests: TestReport) -> list[str]:
    """The fingerprints of the findings that fail the change."""
    settings = context.job.head.layout.settings
    return [f.fingerprint for f in _heeded(context, static, tests) if blocks(f, settings)]


def unhide(context: Context, static: Result) -> Result:
    """With a warning for each finding that only a pull request's own tool settings hide."""
    if not context.choices.is_pull_request:
        return static
    return with_hidden_findings(context, static)


def conclude(context: Context, static: Result, tests: TestReport) -> Result:
    findings, checks = _heeded(context, static, tests), (*static.checks, tests.check)
    verdict = verdict_on(findings, checks, context.job.head.layout.settings)
    result = replace(static, verdict=verdict, findings=findings, checks=checks)
    for waived in ignored(context, static, tests):
        title = f"Ignore {waived.finding.code} at {where(waived.finding)}"
        why = f"{waived.waiver.by} asked: {waived.waiver.reason}"
        context.tracer.decide(Decision(title, "high", why))
    context.tracer.decide(_about_verdict(context.job, result))
    return result


def _about_verdict(job: Job, result: Result) -> Decision:
    blocking = [one for one in result.findings if blocks(one, job.head.layout.settings)]
    if result.verdict == "fail":
        places = some_of([f"{one.code} at {where(one)}" for one in blocking])
        verb = "blocks" if len(blocking) == 1 else "block"
        return Decision("Fail", "high", f"{counted(len(blocking), 'finding')} {verb}.", places)
    names = {
        status: [c.name for c in result.checks if c.status == status]
        for status in ("ran", "skipped")
    }
    if result.verdict == "incomplete":
        passing = Alternative("Pass", cons=("It would vouch for code that was not checked",))
        partial = ", ".join(check.name for check in result.checks if is_incomplete(check))
        why = f"Nothing blocks, but these left something unchecked: {partial}."
        return Decision("Give no verdict", "high", why, alternatives=(passing,))
    skipped = f" Skipped: {', '.join(names['skipped'])}." if names["skipped"] else ""
    return Decision(
        "Pass", "high", f"Nothing blocks. These ran: {', '.join(names['ran'])}.{skipped}"
    )
