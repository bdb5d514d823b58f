"""The `behavior` check."""

from diffproof.finding import CheckReport
from diffproof_bot.evidence.context import Context
from diffproof_bot.model import BehaviorReport


def check_behavior(context: Context) -> BehaviorReport:
    return BehaviorReport(CheckReport("behavior", "skipped"))
