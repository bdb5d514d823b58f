"""The constraint check."""

import ast
from collections.abc import Iterator

from diffproof.checks.constraints import base_side, findings
from diffproof.checks.constraints.analysis import Analysis, Silences
from diffproof.checks.job import Job, Outcome, listed
from diffproof.finding import Note


def check_constraints(job: Job) -> Outcome:
    files = job.files(job.head, "constraint")
    analysis = Analysis(job.head.index, job.head.layout.sources)
    found = list(findings.of_side(job, job.head, analysis, files))
    outcome = Outcome({job.head: [finding for _, finding in found]}, len(files))
    outcome.notes += _notes(job, analysis.silences)
    for base, diff in zip(job.bases, job.diffs, strict=True):
        outcome.findings[base] = base_side.old_findings(job, base, diff, found)
    touched = (job.head.index.module(path) for path in files if job.touched(path))
    outcome.unread = {module.path for module in touched if module.tree is None}
    return outcome


def _is_written(job: Job, path: str, entry: ast.AST) -> bool:
    if not isinstance(entry, ast.stmt):
        return job.touched(path)
    lines = range(entry.lineno, (entry.end_lineno or entry.lineno) + 1)
    return all(diff.wrote(path, lines) for diff in job.diffs)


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
            if _is_written(job, path, entry) == is_touched
        ]
        if names:
            yield Note(
                f"Checked only in part, being too large or too deeply nested: {listed(names)}.",
                gap=is_touched,
            )
