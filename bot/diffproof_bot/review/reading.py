"""Reading a review from its trace, whether or not it ran to its end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic import TypeAdapter

from diffproof.decision import Decision
from diffproof.finding import CHECK_NAMES, CheckName, CheckReport, Gap, Result
from diffproof.gate.run import unchecked
from diffproof_bot.model import Caveat, FixReport, Ignored, Review, RunReport, TestReport
from diffproof_bot.review.progress import stages_listed_in
from diffproof_bot.review.running import RunningStage
from diffproof_bot.review.stages import STAGES
from diffproof_bot.trace.events import Event
from diffproof_bot.trace.queries import Timeline

_RUNNING = [
    cast(RunningStage[RunReport], stage)
    for stage in STAGES.values()
    if isinstance(stage, RunningStage)
]


def read_review(
    review_id: str, timeline: Timeline, defaults: Mapping[str, object] | None = None
) -> Review:
    """`defaults` stand in for parts of the state that the review did not get to."""
    state, decision = {**(defaults or {}), **timeline.state()}, TypeAdapter(Decision)
    stage_times = timeline.stats().node_execution_times
    reports: dict[str, Any] = {
        stage.key: TypeAdapter(stage.report_type).validate_python(state[stage.key])
        for stage in _RUNNING
        if stage.key in state
    }
    return Review(
        review_id,
        TypeAdapter(Result).validate_python(state["result"]),
        decisions=tuple(
            (event.node_name or "", decision.validate_python(event.data))
            for event in timeline.standing("decision")
        ),
        timings=tuple((stage, milliseconds / 1000) for stage, milliseconds in stage_times.items()),
        fixes=TypeAdapter(FixReport).validate_python(state.get("fixes", {})),
        blocking=TypeAdapter(tuple[str, ...]).validate_python(state.get("blocking", ())),
        caveats=TypeAdapter(tuple[Caveat, ...]).validate_python(state.get("caveats", ())),
        ignored=TypeAdapter(tuple[Ignored, ...]).validate_python(state.get("ignored", ())),
        basis=str(state.get("basis", "")),
        is_refactor=bool(state.get("is_refactor")),
        **reports,
    )


def run_reports(review: Review) -> dict[str, RunReport]:
    """Of the checks that run code, by their names in the trace."""
    return {stage.key: report for stage in _RUNNING if (report := getattr(review, stage.key))}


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
    stages = _unfinished_stages(timeline)
    begun = {event.node_name for event in timeline.of_kind("node_enter")}
    cut_off = {s.key: s.failed(gap) for s in _RUNNING if s.name in stages and s.name in begun}
    untested = TestReport(CheckReport("test", "failed", notes=(gap,)))
    review = read_review(review_id, timeline, {"result": nothing, "tests": untested, **cut_off})
    result, reports = review.result, run_reports(review).values()
    if all(check.name != "test" for check in result.checks):  # They join it at the last stage.
        waived = {ignored.finding.fingerprint for ignored in review.ignored}
        found = (*result.findings, *(f for report in reports for f in report.findings))
        findings = tuple(finding for finding in found if finding.fingerprint not in waived)
        checks_run = (*result.checks, *(report.check for report in reports))
        result = replace(result, findings=findings, checks=checks_run)
    if stages:
        which = "This stage" if len(stages) == 1 else "These stages"
        reason += f" {which} did not finish: {', '.join(stages)}."
    result = replace(result, verdict="fail" if review.blocking else "incomplete")
    # One that was made just before the stop would now contradict the verdict.
    decisions = tuple((stage, made) for stage, made in review.decisions if stage != "report")
    return replace(review, result=result, decisions=decisions, failure=reason)


def _unfinished_stages(timeline: Timeline) -> list[str]:
    """Without the last, for which `unfinished_review` stands in."""
    starts = timeline.of_kind("execution_start")
    done, names = 0, stages_listed_in(starts[0]) if starts else list(STAGES)
    for event in timeline.events:
        if event.type in ("node_enter", "node_exit") and event.node_name in names:
            is_cut_short = (
                event.data.get("ends_review") or event.data.get("status") == "interrupted"
            )
            done = names.index(event.node_name) + (event.type == "node_exit" and not is_cut_short)
    return names[done:-1]
