"""Keeping a user's daemons within their number and memory. The least recently used go first."""

from pathlib import Path

import psutil

from diffproof.gate.daemon.registry import Daemon, living

_GROWTH_OF_A_COPY = 200 * 2**20


def make_room(folder: Path, most_daemons: int) -> bool:
    """Whether one more daemon may start. None that is at work is stopped for it."""
    daemons = living(folder)
    idle = [daemon for daemon in daemons if not daemon.state.busy]
    excess = max(0, len(daemons) + 1 - most_daemons)
    for daemon in idle[:excess]:
        daemon.stop()
    return excess <= len(idle)


def fit_in_memory(own: Daemon, most_bytes: int) -> bool:
    """Whether this daemon may stay, after stopping others if that helps."""
    others = [one for one in living(own.socket.parent) if one.socket != own.socket]
    sizes = {daemon: daemon.memory_bytes() for daemon in (*others, own)}
    idle = [daemon for daemon in others if not daemon.state.busy]
    excess = sum(sizes.values()) - most_bytes
    if excess > sum(sizes[daemon] for daemon in idle):
        return False
    for daemon in idle:
        if excess > 0:
            daemon.stop()
            excess -= sizes[daemon]
    return True


def has_room_for_a_copy(own: Daemon, most_bytes: int) -> bool:
    """A copy shares most of its pages with the daemon, but each of them counts twice."""
    held = sum(daemon.memory_bytes() for daemon in living(own.socket.parent))
    return held + psutil.Process().memory_info().rss + _GROWTH_OF_A_COPY <= most_bytes
