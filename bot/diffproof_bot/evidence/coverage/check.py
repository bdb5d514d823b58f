"""The `coverage` check."""

from diffproof.finding import CheckReport
from diffproof_bot.evidence.context import Context
from diffproof_bot.model import CoverageReport


def check_coverage(context: Context) -> CoverageReport:
    return CoverageReport(CheckReport("coverage", "skipped"))
