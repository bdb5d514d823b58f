"""How long daemons stay, how many there may be, and how much memory they may hold."""

import os
from typing import NamedTuple

from diffproof.errors import DiffproofError


class Limits(NamedTuple):
    idle_seconds: int
    most_daemons: int
    memory_bytes: int
    """For all of the user's daemons together, with their children."""


def read_limits() -> Limits:
    return Limits(
        _positive("DIFFPROOF_DAEMON_IDLE_SECONDS", 30 * 60),
        _positive("DIFFPROOF_DAEMON_MAX_COUNT", 3),
        _positive("DIFFPROOF_DAEMON_MAX_MEMORY_MB", 4096) * 2**20,
    )


def _positive(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal() or len(text) > 15 or int(text) == 0:
        raise DiffproofError(
            f"{variable} must be a whole number above 0, not `{text}`",
            "Correct or unset it; DIFFPROOF_DAEMON=0 turns the daemon off.",
        )
    return int(text)
