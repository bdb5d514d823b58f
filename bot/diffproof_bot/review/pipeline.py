"""A review from start to end. All that it finds goes into the trace, and is read from there."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from pydantic import TypeAdapter

from diffproof.checks.warm import Warm
from diffproof.decision import Decision
from diffproof.errors import DiffproofError, OutOfTimeError
from diffproof.finding import CHECK_NAMES, CheckName, CheckReport, Note, Result
from diffproof.gate.preparation import open_job
from diffproof.gate.run import blocks
from diffproof.git.change import Change
from diffproof.process import Runner
from diffproof.project.settings import SettingsMap
from diffproof_bot.evidence.context import Choices, Context
from diffproof_bot.evidence.loosening.caveats import caveats_in
from diffproof_bot.model import Caveat, FixReport, Ignored, Review, TestReport
from diffproof_bot.operator import Operator
from diffproof_bot.review import stages
from diffproof_bot.trace.queries import Timeline
from diffproof_bot.trace.tracer import Tracer


def run_review(
    change: Change,
    settings: SettingsMap,
    choices: Choices,
    operator: Operator,
    runner: Runner,
    tracer: Tracer,
) -> Review:
    started, verdict = time.monotonic(), "incomplete"
    tracer.emit("execution_start", {"base": change.base_commit, "head": change.head_commit})
    try:
        with (
            open_job(change, settings, choices.gate.python, runner) as job,
            closing(Warm()) as warm,
        ):
            context = Context(change, job, choices, operator, tracer, warm=warm)
            verdict = _run_stages(context).verdict
    except BaseException as error:
        if not tracer.timeline().errors():
            tracer.error(error)
        raise
    finally:
        tracer.emit("execution_end", {"verdict": verdict}, since=started)
    return read_review(tracer.review_id, tracer.timeline())


def _run_stages(context: Context) -> Result:
    tracer, runner = context.tracer, context.job.runner
    with tracer.stage("check"):
        static = stages.check(context)
        runner.checkpoint()
        tracer.update(result=_showable(replace(static, verdict="incomplete")))
        if context.choices.is_pull_request:
            tracer.update(caveats=caveats_in(context.job))
    with tracer.stage("test"):
        tests = _tests_or_why_not(context, static)
        tracer.update(tests=tests)
    with tracer.stage("reproduce"):
        static = stages.replay(context, static)
    with tracer.stage("fix"):
        tracer.update(fixes=_fixes_or_why_not(context, static, tests))
    with tracer.stage("report"):
        # Only now, since no fix could be verified against what the head's settings hide.
        static = stages.unhide(context, static)
        runner.checkpoint()
        if ignored := stages.ignored(context, static, tests):
            tracer.update(ignored=ignored)
        result = stages.conclude(context, static, tests)
        settings = context.job.head.layout.settings
        blocking = [one.fingerprint for one in result.findings if blocks(one, settings)]
        tracer.update(result=_showable(result), blocking=blocking)
    return result


def _showable(result: Result) -> Result:
    return replace(result, findings=tuple(replace(one, edits=()) for one in result.findings))


def _tests_or_why_not(context: Context, static: Result) -> TestReport:
    try:
        return stages.test(context, static)
    except Exception as error:
        note = Note(_survived(error, context.tracer), gap=True)
        return TestReport(CheckReport("test", "failed", notes=(note,)))


def _fixes_or_why_not(context: Context, static: Result, tests: TestReport) -> FixReport:
    try:
        return stages.fix(context, static, tests)
    except Exception as error:
        return FixReport(notes=(_survived(error, context.tracer),))


def _survived(error: Exception, tracer: Tracer) -> str:
    """Whatever went wrong in one stage, the findings of the others still have their say."""
    is_a_bug = not isinstance(error, DiffproofError)
    if isinstance(error, OutOfTimeError) or (is_a_bug and os.environ.get("DIFFPROOF_DEBUG")):
        raise error
    tracer.error(error)
    return str(DiffproofError.wrapping(error))


def read_review(review_id: str, timeline: Timeline) -> Review:
    """From the events of a review that has ended."""
    state, decision = timeline.state(), TypeAdapter(Decision)
    stage_times = timeline.stats().node_execution_times
    return Review(
        review_id,
        TypeAdapter(Result).validate_python(state["result"]),
        TypeAdapter(TestReport).validate_python(state["tests"]),
        tuple(
            (event.node_name or "", decision.validate_python(event.data))
            for event in timeline.of_kind("decision")
        ),
        tuple((stage, milliseconds / 1000) for stage, milliseconds in stage_times.items()),
        TypeAdapter(FixReport).validate_python(state["fixes"]),
        TypeAdapter(tuple[str, ...]).validate_python(state["blocking"]),
        TypeAdapter(tuple[Caveat, ...]).validate_python(state.get("caveats", ())),
        TypeAdapter(tuple[Ignored, ...]).validate_python(state.get("ignored", ())),
    )


def unfinished_review(
    review_id: str, head: str | None, reason: str, checks: Sequence[CheckName] = CHECK_NAMES
) -> Review:
    """Stands in for one that could not be made, so that it is reported as any other is."""
    failed = CheckReport(checks[0], "failed", notes=(Note(reason, gap=True),))
    others = (CheckReport(name, "failed") for name in checks[1:])
    result = Result("incomplete", None, head, (), 0, 0, (failed, *others))
    return Review(review_id, result, TestReport(CheckReport("test", "skipped")), (), ())
