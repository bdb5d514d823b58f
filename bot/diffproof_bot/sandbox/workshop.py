"""A sandbox whose every run is in the trace."""

import re
from dataclasses import dataclass

from diffproof.masking import mask, random_spans
from diffproof.process import Runner
from diffproof_bot.operator import Operator
from diffproof_bot.sandbox.protocol import Outcome, Sandbox, StepResult, Task
from diffproof_bot.trace.tracer import Tracer

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Workshop:
    """What the parts of one review share in order to run things."""

    sandbox: Sandbox
    operator: Operator
    runner: Runner
    tracer: Tracer

    def run(self, purpose: str, task: Task, **about: object) -> Outcome:
        """Output stays out of the trace: it may hold secrets that only the source could tell."""
        arguments = {"sandbox": self.sandbox.name, "network": task.network, **about}
        with self.tracer.tool(purpose, **arguments) as result:
            outcome = self.sandbox.run(task, self.runner)
            result["limit"] = outcome.limit
            result["steps"] = [
                {"name": step.name, "exit_code": step.exit_code, "seconds": round(step.seconds, 3)}
                for step in outcome.steps
            ]
        return outcome


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def last_words(step: StepResult) -> str:
    """The end of a step's output, on one line."""
    text = " ".join(without_colour(step.output[-10_000:]).split())
    shown = mask(text, random_spans(text))
    # The dots mark a cut, behind which the rest of a known secret is still recognised.
    return f"...{shown[-600:]}" if len(shown) > 600 else shown or f"exit status {step.exit_code}"
