"""A review from start to end. All that it finds goes into the trace, and is read from there."""

import time
from collections.abc import Sequence
from contextlib import closing

from pydantic import TypeAdapter

from diffproof.checks.warm import Warm
from diffproof.decision import Decision
from diffproof.finding import CHECK_NAMES, CheckName, CheckReport, Note, Result
from diffproof.gate.preparation import open_job
from diffproof.git.change import Change
from diffproof.process import Runner
from diffproof.project.settings import SettingsMap
from diffproof_bot.evidence.context import Choices, Context
from diffproof_bot.model import Caveat, FixReport, Ignored, Review, TestReport
from diffproof_bot.operator import Operator
from diffproof_bot.review.course import Course
from diffproof_bot.review.steering import Steering
from diffproof_bot.trace.events import End
from diffproof_bot.trace.queries import Timeline
from diffproof_bot.trace.tracer import Tracer, reason_for


def run_review(
    change: Change,
    settings: SettingsMap,
    choices: Choices,
    operator: Operator,
    runner: Runner,
    tracer: Tracer,
    steering: Steering | None = None,
) -> Review:
    started = time.monotonic()
    tracer.emit("execution_start", {"base": change.base_commit, "head": change.head_commit})
    try:
        with (
            open_job(change, settings, choices.gate.python, runner) as job,
            closing(Warm()) as warm,
        ):
            course = Course(Context(change, job, choices, operator, tracer, warm=warm))
            (steering or Steering(runner, tracer)).run(course.run, course.skip)
    except BaseException as error:
        if not tracer.timeline().errors():
            tracer.error(error)
        tracer.emit("execution_end", End("incomplete", "failed", reason_for(error)), since=started)
        raise
    tracer.emit("execution_end", End(course.result.verdict, "completed"), since=started)
    return read_review(tracer.review_id, tracer.timeline())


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
            for event in timeline.standing("decision")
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
    tests = TestReport(CheckReport("test", "skipped"))
    return Review(review_id, result, tests, (), (), failure=reason)
