"""What the agent is set to do."""

from typing import Protocol, runtime_checkable

from diffproof_bot.fix.agent.draft import Draft


@runtime_checkable
class Assignment(Protocol):
    """Each check raises `RefusalError` with what is wrong."""

    @property
    def name(self) -> str: ...

    @property
    def instructions(self) -> str: ...

    @property
    def task(self) -> str: ...

    @property
    def files(self) -> list[str]:
        """Those that the task shows, the likeliest to be edited first."""
        ...

    @property
    def draft(self) -> Draft: ...

    def check_statically(self) -> None: ...

    def run_tests(self) -> str:
        """What passed."""
        ...

    def hand_in(self) -> None: ...
