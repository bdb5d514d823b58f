"""The constraint check."""

import ast
import re
from collections.abc import Iterator

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.analysis import Analysis, Silences
from diffproof.checks.job import Job, Outcome, listed
from diffproof.finding import Finding, Note
from diffproof.git import paths
from diffproof.source.side import Side
from diffproof.source.syntax_tree import Located

_TYPE_IGNORE = re.compile(r"#\s*(type|pyright):\s*ignore")


def check_constraints(job: Job) -> Outcome:
    files = job.files(job.head, "constraint")
    outcome = Outcome({}, len(files))
    for side in job.sides:
        analysis = Analysis(side.index, side.layout.sources)
        outcome.findings[side] = list(_findings(job, side, analysis))
        if side is job.head:
            outcome.notes += _notes(job, analysis.silences)
    touched = (job.head.index.module(path) for path in files if job.touched(path))
    outcome.unread = {module.path for module in touched if module.tree is None}
    return outcome


def _findings(job: Job, side: Side, analysis: Analysis) -> Iterator[Finding]:
    checked = {
        path
        for path in side.layout.sources
        if side.layout.settings.for_path(path).enables("constraint")
    }
    for path in job.files(side, "constraint"):
        for entry in analysis.entries(path):
            job.runner.checkpoint()
            for alarm in analysis.alarms(path, entry):
                if alarm.path in checked and (finding := _finding(side, alarm)):
                    yield finding


def _finding(side: Side, alarm: Alarm) -> Finding | None:
    module, node = side.index.module(alarm.path), alarm.node
    if not isinstance(node, Located):
        return None
    start, end = module.start(node), module.end(node)
    if isinstance(node, ast.stmt) and hasattr(node, "body"):
        end = start[0], len(module.line(start[0])) + 1
    # Its author has looked at this very operation, and knows better than its types.
    if alarm.code == "CON001" and any(
        _TYPE_IGNORE.search(module.comment(line)) for line in range(start[0], end[0] + 1)
    ):
        return None
    is_advice = alarm.code == "CON008" or paths.is_test(alarm.path)
    return Finding(
        "constraint",
        alarm.code,
        "warning" if is_advice else "error",
        alarm.path,
        *start,
        *end,
        alarm.message,
        origin=alarm.origin,
        steps=alarm.steps,
        counterexample=alarm.counterexample,
    )


def _notes(job: Job, silences: Silences) -> Iterator[Note]:
    counts = (
        (silences.unknown_calls, "calls of unknown code"),
        (silences.skipped_calls, "calls past the budget"),
        (silences.undecided, "questions that Z3 left open"),
    )
    if parts := [f"{what}: {count}" for count, what in counts if count]:
        yield Note(f"Nothing is concluded from {'; '.join(parts)}.")
    for is_touched in (True, False):
        names = [
            f"{path}:{getattr(entry, 'name', 'top level')}"
            for path, entry in silences.cut_short
            if job.touched(path) == is_touched
        ]
        if names:
            yield Note(
                f"Checked only in part, being too large or too deeply nested: {listed(names)}.",
                gap=is_touched,
            )
