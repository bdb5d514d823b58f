"""Summing up measurements, and printing them."""

import math
import statistics
from collections.abc import Sequence


def percentile(values: Sequence[float], rank: int) -> float:
    """The usual median; any other rank is a value that was really measured."""
    if rank == 50:
        return statistics.median(values)
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def markdown_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])
