"""The constraint check."""

import ast
from collections.abc import Iterator
from itertools import product

from diffproof.checks.constraints import base_side, findings
from diffproof.checks.constraints.analysis import Analysis, Silences
from diffproof.checks.constraints.scope.selection import Selection
from diffproof.checks.job import Job, Outcome
from diffproof.decision import listed
from diffproof.finding import Gap, Note


def check_constraints(job: Job) -> Outcome:
    selection = Selection(job)
    analyses = {side: Analysis(side.index, side.layout.sources) for side in job.sides}

    def with_the_bases(found: findings.Found, files: list[str]) -> Outcome:
        outcome = Outcome({job.head: [finding for _, finding in found]}, len(files))
        for base, diff in zip(job.bases, job.diffs, strict=True):
            old = base_side.old_findings(job, base, diff, analyses[base], found, selection)
            outcome.findings[base] = old
        return outcome

    # The changed files come first, since their callers can take far longer.
    changed = list(filter(job.touched, selection.files(job.head)))
    if early := _walk(job, analyses[job.head], selection, changed):
        job.hand_over(with_the_bases(early, changed))
    found = _on_the_head(job, analyses[job.head], selection)
    files = selection.files(job.head)
    outcome = with_the_bases(found, files)
    outcome.reasons = selection.reasons
    outcome.notes += _notes(job, analyses[job.head].silences)
    touched = (job.head.index.module(path) for path in files if job.touched(path))
    outcome.unread = {module.path for module in touched if module.tree is None}
    return outcome


def _walk(job: Job, analysis: Analysis, selection: Selection, files: list[str]) -> findings.Found:
    head = job.head
    return list(findings.of_side(job, head, analysis, files, lambda e: selection.holds(head, *e)))


def _on_the_head(job: Job, analysis: Analysis, selection: Selection) -> findings.Found:
    """The selection grows by what the walks show to be at stake. No entry is walked twice."""
    while True:
        found = _walk(job, analysis, selection, selection.files(job.head))
        callees = (
            (path, analysis.program.scope_of(path, node).qualified_name)
            for node, path in analysis.failing_callees.items()
        )
        if not selection.grow(callees, (finding for _, finding in found)):
            return found


def _is_written(job: Job, path: str, entry: ast.AST) -> bool:
    if not isinstance(entry, ast.stmt):
        return job.touched(path)
    lines = range(entry.lineno, (entry.end_lineno or entry.lineno) + 1)
    return all(diff.wrote(path, lines) for diff in job.diffs)


def _notes(job: Job, silences: Silences) -> Iterator[Note]:
    counts = (
        (silences.unknown_calls, "calls of unknown code"),
        (silences.skipped_calls, "calls past the budget"),
    )
    if parts := [f"{what}: {count}" for count, what in counts if count]:
        yield Note(f"Nothing is concluded from {'; '.join(parts)}.")
    reasons = {
        "being too large or too deeply nested": silences.cut_short,
        "with questions that Z3 left open": silences.undecided,
    }
    for (why, entries), is_touched in product(reasons.items(), (True, False)):
        names = [
            f"{path}:{getattr(entry, 'name', 'top level')}"
            for path, entry in entries
            if _is_written(job, path, entry) == is_touched
        ]
        if names:
            text = f"Checked only in part, {why}: {listed(names)}."
            yield Gap.SEARCH_BUDGET.note(text, names) if is_touched else Note(text)
