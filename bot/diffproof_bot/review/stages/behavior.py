"""The changed functions, run on both sides with the same inputs."""

from diffproof.decision import counted
from diffproof_bot.evidence.behavior.check import check_behavior
from diffproof_bot.evidence.context import Context
from diffproof_bot.model import BehaviorReport
from diffproof_bot.review.running import AfterTestsStage


class BehaviorStage(AfterTestsStage[BehaviorReport]):
    name = check = key = "behavior"
    label = "Behavior"
    purpose = "Running the changed functions on both sides"
    report_type = BehaviorReport

    def check_change(self, context: Context) -> BehaviorReport:
        return check_behavior(context)

    def counts(self, report: BehaviorReport) -> str:
        if not report.functions:
            return "No function to compare"
        same = sum(function.status == "same" for function in report.functions)
        return f"{same} of {counted(len(report.functions), 'function')} the same"


STAGE = BehaviorStage()
