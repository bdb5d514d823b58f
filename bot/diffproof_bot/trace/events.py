"""One entry of the log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import JsonValue, TypeAdapter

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
]
Data = dict[str, JsonValue]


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


EVENT = TypeAdapter(Event)
