"""Trying the constraint check's counterexamples for real."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from diffproof.checks.job import Job
from diffproof.decision import Decision, Impact
from diffproof.errors import DiffproofError
from diffproof.finding import Finding
from diffproof.gate.redaction import Redactor
from diffproof_bot.evidence.bench import Bench, script
from diffproof_bot.evidence.suites import Suite, Suites
from diffproof_bot.sandbox.protocol import Step
from diffproof_bot.sandbox.workshop import last_words


class Replay(BaseModel):
    outcome: Literal["reproduced", "succeeded", "bypassed", "refused", "unknown"] = "unknown"
    detail: str


def reproduce(job: Job, suites: Suites, findings: Sequence[Finding]) -> list[Finding]:
    """The findings that stand, with the real exception where one was raised."""
    by_suite: dict[Suite, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.counterexample:
            by_suite[suites.around(finding.counterexample.path)].append(finding)
    redactor = Redactor(*job.sides)
    replaced: dict[Finding, Finding | None] = {}
    for suite, group in by_suite.items():
        if not suite.head.settings.enabled:
            continue
        for finding, replay in zip(group, replays(suite.head, group), strict=True):
            detail = redactor.masked(replay.detail)
            suites.workshop.tracer.decide(_decision(finding, replay.outcome, detail))
            if replay.outcome in ("reproduced", "succeeded"):
                is_real = replay.outcome == "reproduced"
                replaced[finding] = replace(finding, exception=detail) if is_real else None
    return [standing for finding in findings if (standing := replaced.get(finding, finding))]


def replays(bench: Bench, findings: list[Finding]) -> Iterator[Replay]:
    files = {f"tools/{name}": script(name) for name in ("replay.py", "diffproof_arguments.py")}
    steps = [_step(bench, finding, number) for number, finding in enumerate(findings)]
    try:
        outcome = bench.run("replay counterexamples", steps, files, count=len(steps))
        answers, why = outcome.files, f"it did not finish: {last_words(outcome.last)}"
    except DiffproofError as error:
        answers, why = dict[str, bytes](), error.cause
    for number in range(len(findings)):
        try:
            yield Replay.model_validate_json(answers.get(f"{number}.json", b""))
        except ValidationError:
            yield Replay(detail=why)


def _step(bench: Bench, finding: Finding, number: int) -> Step:
    example = finding.counterexample
    assert example
    case = {
        "module": bench.side.import_path.module_name(example.path),
        "function": example.function,
        "inputs": dict(example.inputs),
        "error": example.error,
        "file": f"{bench.root}/{finding.path}",
        "root": bench.root,
        "lines": list(finding.lines),
    }
    replay = f"{bench.home}/tools/replay.py"
    return bench.step("replay", ["python", replay, json.dumps(case), f"{bench.out}/{number}.json"])


def _decision(finding: Finding, outcome: str, detail: str) -> Decision:
    example = finding.counterexample
    assert example
    subject = f"{finding.code} at {finding.path}:{finding.line}"
    inputs = ", ".join(f"{name}={value}" for name, value in example.inputs)
    call = f"{example.function}()" + (f" with {inputs}" if inputs else "")
    if outcome == "reproduced":
        return Decision(f"Mark {subject} as reproduced", "medium", f"{call} raised {detail}")
    if outcome == "succeeded":
        why = f"{call} returned, where {example.error} was foretold."
        impact = Impact("report", "The finding is left out", "positive")
        return Decision(f"Withdraw {subject}", "high", why, impacts=(impact,))
    return Decision(
        f"Keep {subject}, unreproduced", "medium", f"{call} proved nothing, as {detail}"
    )
