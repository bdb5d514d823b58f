"""Asking the type checker about each side."""

from collections.abc import Callable, Sequence

from diffproof.checks.job import Job
from diffproof.checks.types.program import Program
from diffproof.finding import Finding
from diffproof.source.side import Side


def gather(
    job: Job, programs: Sequence[Program], ask: Callable[[Program], list[Finding]]
) -> dict[Side, list[Finding]]:
    found: dict[Side, list[Finding]] = {side: [] for side in job.sides}
    for program, findings in zip(programs, job.runner.map(ask, programs), strict=True):
        found[program.side] += findings
    return found
