"""What one review may spend on a model."""

import time
from dataclasses import dataclass, replace

from diffproof import config
from diffproof_bot.model import Usage
from diffproof_bot.operator import Operator


class StopError(Exception):
    """The agent can do no more in this review, and says why."""


@dataclass
class Budget:
    calls: int
    tokens: int
    cost: float
    deadline: float
    used: Usage

    @staticmethod
    def of(settings: config.AutoFix, operator: Operator) -> "Budget":
        seconds = min(settings.max_seconds, operator.max_fix_seconds or settings.max_seconds)
        return Budget(
            min(settings.max_calls, operator.max_model_calls or settings.max_calls),
            min(settings.max_tokens, operator.max_model_tokens or settings.max_tokens),
            min(settings.max_cost, operator.max_model_cost or settings.max_cost),
            time.monotonic() + seconds,
            Usage(),
        )

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def require_time(self) -> None:
        if self.seconds_left <= 0:
            raise StopError("The time for fixes ran out (`auto_fix.max_seconds`).")

    def begin_call(self) -> None:
        """A call's size is known only afterwards, so the last one may overshoot."""
        self.require_time()
        used = self.used
        for name, spent, most in (
            ("calls", used.calls, self.calls),
            ("tokens", used.tokens, self.tokens),
            ("cost", used.cost or 0, self.cost),
        ):
            if spent >= most:
                raise StopError(f"The model's budget is spent (`auto_fix.max_{name}`: {most:g}).")
        self.used = replace(used, calls=used.calls + 1)

    def charge(self, tokens: int, cost: float | None) -> None:
        total = self.used.cost if cost is None else (self.used.cost or 0) + cost
        self.used = replace(self.used, tokens=self.used.tokens + tokens, cost=total)

    def begin_attempt(self) -> None:
        self.used = replace(self.used, attempts=self.used.attempts + 1)
