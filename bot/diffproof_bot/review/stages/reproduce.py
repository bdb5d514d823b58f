"""The counterexamples of the constraint check, replayed in the sandbox."""

from dataclasses import replace

from diffproof.decision import counted
from diffproof.finding import Gap, Result
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.reproduction import reproduce
from diffproof_bot.model import Review
from diffproof_bot.review.stage import Stage
from diffproof_bot.review.state import State, with_gap
from diffproof_bot.sandbox.protocol import UnavailableError
from diffproof_bot.trace.events import Handoff, Outcome


class ReproduceStage(Stage):
    name = "reproduce"
    label = "Reproduce"
    purpose = "Replaying counterexamples"
    inputs = ("check",)
    feeds = ("fix",)
    seconds_between_updates = 1

    def run(self, state: State) -> Outcome:
        state.replayed = static = state.refined(state.checked, replayed, "constraint")
        state.show(static)
        found = counted(len(static.findings), "finding")
        state.hand(Handoff("reproduce", "fix", "data_transfer", "findings", found))
        examples = sum(bool(finding.counterexample) for finding in state.checked.findings)
        real = sum(bool(finding.exception) for finding in static.findings)
        summary = f"{real} of {examples} reproduced" if examples else "Nothing to replay"
        return Outcome("done", summary)

    def skip(self, state: State, why: str) -> None:
        state.replayed = with_gap(state.checked, "constraint", Gap.STOPPED.note(why))
        state.show(state.replayed)

    def outcome_in(self, review: Review) -> str:
        return f"{sum(bool(finding.exception) for finding in review.result.findings)} reproduced"


def replayed(context: Context, static: Result) -> Result:
    is_needed = context.may_run_code and any(f.counterexample for f in static.findings)
    if not is_needed or isinstance(context.suites, UnavailableError):
        return static
    return replace(static, findings=tuple(reproduce(context.job, context.suites, static.findings)))


STAGE = ReproduceStage()
