"""What a stage declares. The order, the page's graph, the sockets and the reports follow it."""

from abc import ABC, abstractmethod

from diffproof_bot.model import Review
from diffproof_bot.review.state import State
from diffproof_bot.trace.events import Outcome


class Stage(ABC):
    """One step of a review. It changes nothing but caches, so it can be run again."""

    name: str
    label: str
    purpose: str
    """What it is said to be doing, until it tells of its progress."""
    inputs: tuple[str, ...] = ()
    """The stages whose results it needs."""
    feeds: tuple[str, ...] = ()
    """The stages that take its results without naming it among their inputs."""
    may_be_skipped = True
    is_needed_to_pass = True
    seconds_between_updates = 0.3
    """The least time between two messages to a socket, while its status stays the same."""

    @abstractmethod
    def run(self, state: State) -> Outcome:
        """It writes what it has found into the trace before it looks whether it was stopped."""

    @abstractmethod
    def skip(self, state: State, why: str) -> None:
        """Follows someone's order. What goes unchecked counts as a check that failed."""

    @abstractmethod
    def outcome_in(self, review: Review) -> str:
        """A few words for its box in a picture of the review. They quote nobody's text."""

    def forget(self, state: State) -> None:
        """Before it runs again, or what failed would not be tried afresh."""
        if state.context.warm:
            state.context.warm.close()
