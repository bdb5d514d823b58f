"""The constraint check."""

import ast
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.analysis import Analysis, Silences
from diffproof.checks.job import Job, Outcome, listed
from diffproof.finding import Finding, Note
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.source.side import Side
from diffproof.source.syntax_tree import Located

_TYPE_IGNORE = re.compile(
    r"#\s*(?:(?:type|pyright|ty|pyrefly):\s*ignore|diffproof:\s*ignore\[[^\]]*report)"
)
_SECOND_LOOK = 8
_Entry = tuple[str, str]
"""A file, and the qualified name of a function in it."""


def check_constraints(job: Job) -> Outcome:
    files = job.files(job.head, "constraint")
    analysis = Analysis(job.head.index, job.head.layout.sources)
    found = list(_findings(job, job.head, analysis, files))
    outcome = Outcome({job.head: [finding for _, finding in found]}, len(files))
    outcome.notes += _notes(job, analysis.silences)
    for base, diff in zip(job.bases, job.diffs, strict=True):
        analysis = Analysis(base.index, base.layout.sources)
        old = list(_findings(job, base, analysis, _needed(job, base, diff, found)))
        outcome.findings[base] = [
            _told_apart(job, base, diff, *one, found) for one in old
        ] + _overlooked(job, base, diff, found, [finding for _, finding in old])
    touched = (job.head.index.module(path) for path in files if job.touched(path))
    outcome.unread = {module.path for module in touched if module.tree is None}
    return outcome


def _needed(job: Job, base: Side, diff: Diff, found: list[tuple[_Entry, Finding]]) -> list[str]:
    """The base's files whose entries could have one of the head's findings, or were changed."""
    on_the_way = {entry for (entry, _), _ in found}
    on_the_way |= {place.path for _, one in found for place in (one, *one.steps)}
    files = job.files(base, "constraint")
    return [path for path in files if job.exhaustive or path in diff.changed or path in on_the_way]


def _told_apart(
    job: Job,
    base: Side,
    diff: Diff,
    entry: _Entry,
    old: Finding,
    found: list[tuple[_Entry, Finding]],
) -> Finding:
    """A caller that was mended must not be paired with another that now makes the same mistake."""

    def lines(side: Side, finding: Finding) -> set[str]:
        return {side.index.module(one.path).line(one.line).strip() for one in finding.steps[:1]}

    path, name = diff.new_path(entry[0]), entry[1]
    scopes = job.head.index.scopes(path).opened_by.values() if path and old.steps else ()
    remains = any(scope.qualified_name == name for scope in scopes)
    lives_on = any(
        own == (path, name) or lines(base, old) == lines(job.head, new) for own, new in found
    )
    return replace(old, origin=f"{old.origin} in {name}") if remains and not lives_on else old


def _overlooked(
    job: Job, base: Side, diff: Diff, found: list[tuple[_Entry, Finding]], old: list[Finding]
) -> list[Finding]:
    """What the base has too, beyond its budget. Shortening a function must not be blamed for it."""
    lacking = Counter(finding.message for _, finding in found) - Counter(one.message for one in old)
    entries = {
        (path, name)
        for (new, name), one in found
        if lacking[one.message] and (path := diff.old_path(new))
    }
    analysis = Analysis(base.index, base.layout.sources, generosity=_SECOND_LOOK)
    overlooked: list[Finding] = []
    for _, finding in _findings(
        job, base, analysis, sorted({path for path, _ in entries}), entries
    ):
        if lacking[finding.message] and finding not in old:
            lacking[finding.message] -= 1
            overlooked.append(finding)
    return overlooked


def _findings(
    job: Job,
    side: Side,
    analysis: Analysis,
    files: Sequence[str],
    only: Container[_Entry] | None = None,
) -> Iterator[tuple[_Entry, Finding]]:
    settings = side.layout.settings
    checked = {
        path for path in side.layout.sources if settings.for_path(path).enables("constraint")
    }
    for path in files:
        for node in analysis.entries(path):
            job.runner.checkpoint()
            entry = path, analysis.program.scope_of(path, node).qualified_name
            for alarm in analysis.alarms(path, node) if only is None or entry in only else ():
                if alarm.path in checked and (finding := _finding(side, alarm)):
                    yield entry, finding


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
