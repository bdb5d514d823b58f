"""From one check's findings on every side to those that the change brought."""

from collections import Counter
from dataclasses import replace

from diffproof.checks.job import Check, Comparison, Job, Outcome
from diffproof.finding import Finding
from diffproof.gate.matching import match
from diffproof.gate.suppression import apply_choices

_MOST_RECHECKS = 4


def compare(job: Job, outcome: Outcome) -> Comparison:
    """While merging, a finding is new only if no parent has it."""
    head = list(apply_choices(job.head, outcome.findings[job.head]))
    matches = [
        match(list(apply_choices(base, outcome.findings[base])), head, base, job.head, diff)
        for base, diff in zip(job.bases, job.diffs, strict=True)
    ]
    new = Counter(head)
    for one in matches:
        new &= Counter(one.new)
    fixed = min((one.fixed for one in matches), key=len, default=list[Finding]())
    return Comparison(
        head=[*head, *apply_choices(job.head, outcome.compared.head)],
        new=[*new.elements(), *apply_choices(job.head, outcome.compared.new)],
        fixed=[*fixed, *outcome.compared.fixed],
        why_old={finding: why for one in matches for finding, why in one.why_old.items()},
    )


def confirm(job: Job, check: Check, comparison: Comparison) -> Comparison:
    """Check untouched files again, apart, before blaming the change for what is new in them.

    Pyright's inference can depend on which files it read first. Each recheck costs a start on both
    sides, so the suspects share one. If that clears any, the rest are tried again without them.
    """
    new = comparison.new
    for _ in range(_MOST_RECHECKS):
        suspects = frozenset(f.path for f in new if not job.touched(f.path))
        if not suspects:
            break
        narrow = replace(job, scope=suspects, afresh=True)
        confirmed = {(f.code, f.place) for f in compare(narrow, check(narrow)).new}
        new = [f for f in new if job.touched(f.path) or (f.code, f.place) in confirmed]
        if suspects <= {f.path for f in new}:
            break
    why = "When its file was checked again apart, on both sides, it was not new."
    cleared = dict.fromkeys(set(comparison.new) - set(new), why)
    return replace(comparison, new=new, why_old=comparison.why_old | cleared)
