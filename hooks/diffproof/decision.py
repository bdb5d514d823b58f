"""Why the gate or a review did what it did. A decision is made by the code that it describes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Importance = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Alternative:
    name: str
    pros: tuple[str, ...] = ()
    cons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Impact:
    area: str
    description: str
    severity: Literal["positive", "neutral", "negative"] = "neutral"


@dataclass(frozen=True)
class Decision:
    title: str
    importance: Importance
    reasoning: str
    details: tuple[str, ...] = ()
    """One line for each file, finding or test that it is about."""
    alternatives: tuple[Alternative, ...] = ()
    impacts: tuple[Impact, ...] = ()


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a note, which should stay one short line."""
    unique = sorted(set(names))
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + rest


def some_of(lines: list[str], most: int = 50) -> tuple[str, ...]:
    rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return (*lines[:most], *rest)
