"""One entry of the log."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import JsonValue, TypeAdapter

from diffproof.finding import Verdict

Kind = Literal[
    "execution_start",
    "execution_end",
    "node_enter",
    "node_exit",
    "state_update",
    "context_update",
    "llm_request",
    "llm_response",
    "llm_stream_chunk",
    "tool_call",
    "tool_result",
    "checkpoint_save",
    "checkpoint_load",
    "error",
    "warning",
    "debug_breakpoint",
    "variable_watch",
    "decision",
    "handoff",
]
Data = dict[str, JsonValue]
Ending = Literal["completed", "failed", "cancelled"]
"""A review that ran to its end is completed, whatever its verdict."""
Collaboration = Literal[
    "data_transfer", "dependency_trigger", "validation_request", "approval_request"
]


@dataclass(frozen=True)
class Event:
    id: str
    type: Kind
    timestamp: datetime
    data: Data
    node_id: str | None = None
    """One attempt at a stage."""
    node_name: str | None = None
    """The stage."""
    duration_ms: int | None = None
    state_snapshot: Data | None = None


@dataclass(frozen=True)
class Handoff:
    """What one stage passes to another."""

    source: str
    target: str
    kind: Collaboration
    data_type: str
    summary: str


@dataclass(frozen=True)
class Outcome:
    """Of one attempt at a stage."""

    status: Literal["done", "failed", "skipped", "interrupted"]
    summary: str = ""
    ends_review: bool = False
    """A crash or a stop cut it short, and no stage follows."""


@dataclass(frozen=True)
class Retry:
    """It is about to be tried again, for the `count`th time of `most`."""

    count: int
    most: int
    delay_seconds: float = 0


@dataclass(frozen=True)
class End:
    verdict: Verdict
    status: Ending
    reason: str = ""


EVENT = TypeAdapter(Event)


def event_id(review_id: str, number: int) -> str:
    """They count from 1."""
    return f"{review_id}-{number}"


def number_of(review_id: str, event: str) -> int | None:
    """From an event's id, or from the number alone."""
    digits = event.removeprefix(f"{review_id}-")
    return int(digits) if re.fullmatch("[0-9]{1,15}", digits) else None
