"""A check in parts that fail apart, so that one project's tool cannot lose another's findings."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from diffproof.checks.job import Job, Outcome, gap_for
from diffproof.finding import CheckName
from diffproof.semantic.side import Side

Files = dict[Side, list[str]]


def in_parts(
    job: Job, check: Callable[[Files], Outcome], parts: Iterable[Files], workers: int | None = None
) -> Outcome:
    """Each part is handed over as soon as it is finished. One that fails leaves a gap."""

    def finish(part: Files) -> Outcome:
        try:
            outcome = check(part)
        except Exception as error:
            outcome = Outcome({}, files=0, notes=[gap_for(error)])
        job.hand_over(outcome)
        return outcome

    whole = Outcome({side: [] for side in job.sides}, files=0)
    for outcome in job.runner.map(finish, parts, workers):
        whole.add(outcome)
    return whole


def split(job: Job, check: CheckName, key: Callable[[str], Hashable]) -> list[Files]:
    """The check's files, by the key of their path in the head. So a moved file is in one part."""
    parts: dict[Hashable, Files] = defaultdict(lambda: {side: [] for side in job.sides})
    for path in job.files(job.head, check):
        parts[key(path)][job.head].append(path)
    for base, diff in zip(job.bases, job.diffs, strict=True):
        for path in job.files(base, check):
            parts[key(diff.new_path(path) or path)][base].append(path)
    return list(parts.values())
