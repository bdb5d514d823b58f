"""From one check's findings on every side to those that the change brought."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import filterfalse

from diffproof.checks.job import Check, Comparison, Job, Outcome
from diffproof.checks.types.program import checker_of
from diffproof.finding import Finding
from diffproof.gate.matching import match
from diffproof.gate.suppression import apply_choices
from diffproof.gate.verdict import forbids_a_pass

_MOST_RECHECKS = 4


def compare(job: Job, outcome: Outcome) -> Comparison:
    """While merging, a finding is new only if no parent has it."""
    head = list(apply_choices(job.head, outcome.findings[job.head]))
    matches = [
        match(list(apply_choices(base, outcome.findings[base])), head, base, job.head, diff)
        for base, diff in zip(job.bases, job.diffs, strict=True)
    ]
    new = Counter(head)
    for each in matches:
        new &= Counter(each.new)
    fixed = min((each.fixed for each in matches), key=len, default=list[Finding]())
    return Comparison(
        head=[*head, *apply_choices(job.head, outcome.compared.head)],
        new=[*new.elements(), *apply_choices(job.head, outcome.compared.new)],
        fixed=[*fixed, *outcome.compared.fixed],
        why_old={finding: why for each in matches for finding, why in each.why_old.items()},
    )


def compare_by_rule(job: Job, outcome: Outcome) -> Comparison:
    """The findings that are new on the face of it, as no base has any of their rule.

    It needs no matching, and stands in where that has failed.
    """
    head = list(apply_choices(job.head, outcome.findings[job.head]))
    old = {finding.code for base in job.bases for finding in outcome.findings[base]}
    new = [finding for finding in head if finding.code not in old]
    compared = list(apply_choices(job.head, outcome.compared.new))
    return Comparison(head=[*new, *compared], new=[*new, *compared])


def without_possibly_moved(job: Job, comparison: Comparison) -> Comparison:
    """Of a check that did not finish. An old finding may have come from a file that it missed."""
    left: dict[str, set[str]] = defaultdict(set)
    for base, diff in zip(job.bases, job.diffs, strict=True):
        for path in diff.changed & base.snapshot.python_files:
            kept = job.head.snapshot.lines(path) if path in job.head.snapshot else ()
            for line in set(base.snapshot.lines(path)).difference(kept):
                left[line.strip()].add(path)

    def may_have_moved(finding: Finding) -> bool:
        lines = job.head.snapshot.lines(finding.path)[finding.line - 1 : finding.line]
        return any(left[line.strip()] - {finding.path} for line in lines)

    return replace(comparison, new=list(filterfalse(may_have_moved, comparison.new)), fixed=[])


def confirm(job: Job, check: Check, comparison: Comparison) -> Comparison:
    """Check untouched files again, apart, before blaming the change for what is new in them.

    Pyright's inference can depend on which files it read first. Each recheck costs a start on both
    sides, so the suspects share one. If that clears any, the rest are tried again without them.
    """
    new = comparison.new
    for _ in range(_MOST_RECHECKS):
        untouched = {f.path for f in new if not job.touched(f.path)}
        suspects = frozenset(p for p in untouched if not checker_of(job.head, p).is_incremental)
        if not suspects:
            break
        narrow = replace(job, scope=suspects, afresh=True)
        again = check(narrow)
        if any(map(forbids_a_pass, again.notes)):
            break  # A recheck that failed clears nothing.
        confirmed = {(f.code, f.place) for f in compare(narrow, again).new}
        new = [f for f in new if f.path not in suspects or (f.code, f.place) in confirmed]
        if suspects <= {f.path for f in new}:
            break
    why = "When its file was checked again apart, on both sides, it was not new."
    cleared = dict.fromkeys(set(comparison.new) - set(new), why)
    return replace(comparison, new=new, why_old=comparison.why_old | cleared)
