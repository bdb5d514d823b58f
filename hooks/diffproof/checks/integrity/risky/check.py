"""Runs ruff for the risky code. The gate then tells the new findings from the old."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from diffproof.checks.integrity.risky.codes import MESSAGES, codes_for
from diffproof.checks.integrity.risky.narrowing import is_harmless
from diffproof.checks.integrity.risky.suspects import (
    has_new_suspect,
    is_spared,
    may_block,
    suspect_lines,
)
from diffproof.checks.job import Job, Outcome
from diffproof.checks.ruff import Group, Ruff, SettingsRejectedError, bundled_ruff, groups_of
from diffproof.finding import Finding
from diffproof.semantic.side import Side


def find_risky_code(job: Job) -> Outcome:
    """With no base, no code is new. The bases matter only if the head has anything."""
    files = list(_files(job, job.head))
    modules = map(job.head.index.module, files)
    if not any(all(has_new_suspect(each, diff) for diff in job.diffs) for each in modules):
        return Outcome({}, 0)
    ruff = Ruff(bundled_ruff(), job.runner)
    found = {job.head: list(_in_side(ruff, job.head, files))}
    for base in job.bases if found[job.head] else ():
        found[base] = list(_in_side(ruff, base, _files(job, base)))
    return Outcome(found, 0)


def _files(job: Job, side: Side) -> Iterator[str]:
    changed = frozenset[str]().union(*(diff.changed for diff in job.diffs))
    for path in replace(job, scope=changed).files(side, "integrity"):
        module = side.index.module(path)
        if not is_spared(path) and (module.fact(suspect_lines) or module.fact(may_block)):
            yield path


def _in_side(ruff: Ruff, side: Side, files: Iterable[str]) -> Iterator[Finding]:
    for group in groups_of(side, files):
        codes = codes_for(side, group.files[0])
        for finding in _run(ruff, group, codes) if codes else ():
            if finding.code in codes and not is_harmless(side.index.module(finding.path), finding):
                yield replace(finding, severity="warning", message=MESSAGES[finding.code], edits=())


def _run(ruff: Ruff, group: Group, codes: list[str]) -> list[Finding]:
    """With the project's settings if ruff takes them, for their excludes and per-file ignores."""
    select = f"--select={','.join(codes)}"
    try:
        return ruff.findings(group, group.with_excludes([select]), "integrity")
    except SettingsRejectedError:
        return ruff.findings(
            group, group.with_excludes([*group.isolated_options, select]), "integrity"
        )
