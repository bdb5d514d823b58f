"""The changed functions, run on both sides with the same inputs."""

from collections import Counter
from collections.abc import Sequence

from diffproof.decision import counted
from diffproof_bot.evidence.behavior.check import check_behavior
from diffproof_bot.evidence.context import Context
from diffproof_bot.model import BehaviorReport, Comparison, FunctionResult
from diffproof_bot.review.running import AfterTestsStage
from diffproof_bot.review.state import State

_OTHERWISE: dict[Comparison, tuple[str, str]] = {
    "differs": ("behaved differently", "behaved differently"),
    "intended": ("differs as the tests assert", "differ as the tests assert"),
    "unreached": ("was not reached", "were not reached"),
    "not_compared": ("could not be compared", "could not be compared"),
}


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

    def basis(self, state: State, report: BehaviorReport) -> str:
        is_refactor = state.context.choices.is_refactor
        if report.functions:
            claim = " As this is a refactor, every difference is an error." * is_refactor
            return f"{_comparison(report.functions)}.{claim}"
        if is_refactor:
            return "This claims to be a refactor, but no behaviour was compared."
        return ""


def _comparison(functions: Sequence[FunctionResult]) -> str:
    counts = Counter(function.status for function in functions)
    inputs = sum(function.inputs for function in functions if function.status == "same")
    same = f"behaved the same on {inputs:,} input{'s' * (inputs != 1)}"
    words: dict[Comparison, tuple[str, str]] = {"same": (same, same), **_OTHERWISE}
    (first, said), *rest = (
        (count, singular if count == 1 else plural)
        for status, (singular, plural) in words.items()
        if (count := counts[status])
    )
    opening = f"{first} of {counted(len(functions), 'changed function')} {said}"
    return "; ".join([opening, *(f"{count} {said}" for count, said in rest)])


STAGE = BehaviorStage()
