"""The base's findings, as far as they are needed to tell which of the head's are new."""

from collections import Counter
from dataclasses import replace

from diffproof.checks.constraints import findings
from diffproof.checks.constraints.analysis import Analysis
from diffproof.checks.constraints.records import Records
from diffproof.checks.constraints.selection.selection import Selection
from diffproof.checks.job import Job
from diffproof.finding import Finding
from diffproof.git.diff import Diff
from diffproof.semantic.side import Side

_SECOND_LOOK = 8


def old_findings(
    job: Job, records: Records, diff: Diff, found: findings.Found, selection: Selection
) -> list[Finding]:
    """`records` are the base's, and `found` the head's."""
    base = records.side
    files = _needed(job, selection.files(base), diff, found)
    old = findings.of_units(job, records, selection.units(base, files))
    overlooked = _overlooked(job, base, diff, found, [finding for _, finding in old])
    return [_told_apart(job, base, diff, *one, found) for one in old] + overlooked


def _needed(job: Job, files: list[str], diff: Diff, found: findings.Found) -> list[str]:
    """The base's files whose entries could have one of the head's findings, or were changed."""
    if not found and not job.counts_fixed:
        return []
    on_the_way = {entry for (entry, _), _ in found}
    on_the_way |= {place.path for _, one in found for place in (one, *one.steps)}
    return [path for path in files if job.exhaustive or path in diff.changed or path in on_the_way]


def _told_apart(
    job: Job,
    base: Side,
    diff: Diff,
    entry: findings.Entry,
    old: Finding,
    found: findings.Found,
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
    job: Job, base: Side, diff: Diff, found: findings.Found, old: list[Finding]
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
    nodes = (
        (path, node)
        for path in {path for path, _ in entries}
        for node in analysis.entries(path)
        if (path, analysis.program.scope_of(path, node).qualified_name) in entries
    )
    for _, finding in findings.of_entries(job, base, analysis, nodes):
        if lacking[finding.message] and finding not in old:
            lacking[finding.message] -= 1
            overlooked.append(finding)
    return overlooked
