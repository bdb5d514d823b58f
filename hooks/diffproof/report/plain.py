"""What the formats of other services share."""

from diffproof.finding import Finding, where
from diffproof.report.terminal import escaped


def full_message(finding: Finding) -> str:
    """The message with its steps and causes, since most services show nothing else."""
    causes = [f"Cause: {cause.message} ({where(cause)})" for cause in finding.cause]
    steps = [f"{n}. {s.message} ({s.path}:{s.line})" for n, s in enumerate(finding.steps, start=1)]
    replay = [f"Reproduced: {finding.exception}"] if finding.exception else []
    cell = [f"In cell {finding.cell.number}, line {finding.cell.line}"] if finding.cell else []
    return "\n".join(map(escaped, [*finding.message.split("\n"), *cell, *steps, *replay, *causes]))
