"""Steps whose failure must not cost the findings that are already in hand."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from diffproof.checks.job import gap_for
from diffproof.errors import RunCancelledError
from diffproof.finding import Note
from diffproof.process import Runner

R = TypeVar("R")

GRACE_SECONDS = 5.0
"""How long a run that was stopped, or is out of time, may take to report what it has."""


class BestEffort:
    def __init__(self, runner: Runner, grace_seconds: float = GRACE_SECONDS) -> None:
        self._runner = runner
        self._grace_seconds = grace_seconds
        self.gaps: list[Note] = []
        """One for each step that failed."""

    def run(self, step: Callable[[], R], fallback: R) -> R:
        """The step's result, or `fallback` if it crashes or outlasts the grace."""
        try:
            with self._runner.grace(self._grace_seconds):
                return self._runner.within_the_time(step)
        except (Exception, RunCancelledError) as error:
            if self._runner.is_cancelled:
                raise
            self.gaps.append(gap_for(error))
            return fallback

    def collect(self, results: Iterable[R]) -> list[R]:
        """What a generator gives before it crashes or outlasts the grace."""
        done: list[R] = []

        def step() -> None:
            for result in results:
                self._runner.checkpoint()
                done.append(result)

        self.run(step, None)
        return done.copy()  # A step that was left behind may still add to it.
