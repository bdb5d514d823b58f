"""Noticing a run that waits for nothing, although the daemon's heartbeats still go out."""

import time
from contextlib import suppress

import psutil

from diffproof.gate.daemon.registry import Daemon

STALL_SECONDS = 15.0
# Heartbeats alone take a small part of this.
_LEAST_CPU_SECONDS = 0.15


class StallWatch:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._looked = time.monotonic()
        self._cpu_seconds: float | None = None

    def has_stalled(self, running: list[str]) -> bool:
        """A program that is `running` may rest: it has a time limit of its own."""
        if running:
            self._looked, self._cpu_seconds = time.monotonic(), None
        if time.monotonic() - self._looked < STALL_SECONDS:
            return False
        before, now = self._cpu_seconds, self._measure()
        self._looked, self._cpu_seconds = time.monotonic(), now
        return before is not None and abs(now - before) < _LEAST_CPU_SECONDS

    def _measure(self) -> float:
        total = 0.0
        for process in self._daemon.family():
            with suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total
