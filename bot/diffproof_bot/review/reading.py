"""Reading a review from its trace, whether or not it ran to its end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from diffproof.decision import Decision
from diffproof.finding import CHECK_NAMES, CheckName, CheckReport, Gap, Result
from diffproof.gate.run import unchecked
from diffproof_bot.model import STAGES, Caveat, FixReport, Ignored, Review, Stage, TestReport
from diffproof_bot.trace.events import Event
from diffproof_bot.trace.queries import Timeline

_RESULT, _TESTS = TypeAdapter(Result), TypeAdapter(TestReport)


def read_review(
    review_id: str, timeline: Timeline, defaults: Mapping[str, object] | None = None
) -> Review:
    """`defaults` stand in for parts of the state that the review did not get to."""
    state, decision = {**(defaults or {}), **timeline.state()}, TypeAdapter(Decision)
    stage_times = timeline.stats().node_execution_times
    return Review(
        review_id,
        _RESULT.validate_python(state["result"]),
        _TESTS.validate_python(state["tests"]),
        tuple(
            (event.node_name or "", decision.validate_python(event.data))
            for event in timeline.standing("decision")
        ),
        tuple((stage, milliseconds / 1000) for stage, milliseconds in stage_times.items()),
        TypeAdapter(FixReport).validate_python(state.get("fixes", {})),
        TypeAdapter(tuple[str, ...]).validate_python(state.get("blocking", ())),
        TypeAdapter(tuple[Caveat, ...]).validate_python(state.get("caveats", ())),
        TypeAdapter(tuple[Ignored, ...]).validate_python(state.get("ignored", ())),
    )


def unfinished_review(
    review_id: str,
    head: str | None,
    reason: str,
    events: Sequence[Event] = (),
    *,
    kind: Gap = Gap.FAILED,
    checks: Sequence[CheckName] = CHECK_NAMES,
) -> Review:
    """A review that crashed or was stopped, with all that its events say that it had found.

    It fails if any of that blocks, and never passes.
    """
    timeline, gap = Timeline(events), kind.note(reason)
    nothing = replace(unchecked(checks, gap), head=head)
    if not timeline.of_kind("node_enter"):
        tests = TestReport(CheckReport("test", "skipped"))
        return Review(review_id, nothing, tests, (), (), failure=reason)
    untested = TestReport(CheckReport("test", "failed", notes=(gap,)))
    review = read_review(review_id, timeline, {"result": nothing, "tests": untested})
    result, tests = review.result, review.tests
    if all(check.name != "test" for check in result.checks):  # They join it at the last stage.
        waived = {ignored.finding.fingerprint for ignored in review.ignored}
        findings = tuple(
            f for f in (*result.findings, *tests.findings) if f.fingerprint not in waived
        )
        result = replace(result, findings=findings, checks=(*result.checks, tests.check))
    if stages := _unfinished_stages(timeline):
        which = "This stage" if len(stages) == 1 else "These stages"
        reason += f" {which} did not finish: {', '.join(stages)}."
    result = replace(result, verdict="fail" if review.blocking else "incomplete")
    # One that was made just before the stop would now contradict the verdict.
    decisions = tuple((stage, made) for stage, made in review.decisions if stage != "report")
    return replace(review, result=result, decisions=decisions, failure=reason)


def _unfinished_stages(timeline: Timeline) -> list[Stage]:
    """Without the last, for which `unfinished_review` stands in."""
    done = 0
    for event in timeline.events:
        if event.type in ("node_enter", "node_exit") and event.node_name in STAGES:
            is_cut_short = (
                event.data.get("ends_review") or event.data.get("status") == "interrupted"
            )
            done = STAGES.index(event.node_name) + (event.type == "node_exit" and not is_cut_short)
    return list(STAGES[done:-1])
