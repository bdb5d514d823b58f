"""What can be the matter with an import."""

from dataclasses import dataclass
from enum import Enum, auto

from diffproof.checks.integrity.dependencies.needs import Need
from diffproof.project.declared import Declaration


class Status(Enum):
    FINE = auto()
    UNKNOWN = auto()
    UNPROMISED = auto()
    """The project does not say what it needs."""
    NOT_STANDARD = auto()
    """On some of the project's Pythons."""
    NOWHERE = auto()
    UNDECLARED = auto()
    INDIRECT = auto()
    """It comes with something that is declared."""
    DEVELOPMENT = auto()
    EXTRA = auto()

    @property
    def is_a_problem(self) -> bool:
        return self not in (Status.FINE, Status.UNKNOWN, Status.UNPROMISED)


@dataclass(frozen=True)
class Verdict:
    status: Status
    holder: str = ""
    """The distribution that has the module."""
    declaration: Declaration | None = None
    """The one through which it comes."""
    python: int = 0
    """The minor version that lacks it."""


@dataclass(frozen=True)
class Problem:
    path: str
    need: Need
    verdict: Verdict
    is_shipped: bool
    dropped: Declaration | None = None
    """The base's declaration, through which the module came there."""
    is_a_repeat: bool = False
    """Other files of the base have the same problem."""
