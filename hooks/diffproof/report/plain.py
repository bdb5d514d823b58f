"""What the formats of other services share."""

from diffproof.finding import Finding
from diffproof.report.terminal import escaped


def full_message(finding: Finding) -> str:
    """The message with its steps and causes, since most services show nothing else."""
    causes = [f"Cause: {cause.message} ({cause.path}:{cause.line})" for cause in finding.cause]
    steps = [f"{n}. {s.message} ({s.path}:{s.line})" for n, s in enumerate(finding.steps, start=1)]
    replay = [f"Reproduced: {finding.exception}"] if finding.exception else []
    return "\n".join(map(escaped, [*finding.message.split("\n"), *steps, *replay, *causes]))
