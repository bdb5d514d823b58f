"""Noticing dead workers. DBOS would leave their jobs pending for ever."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from diffproof_bot.server.logs import log
from diffproof_bot.server.work.turn import Office


class Lookout:
    def __init__(self, worker: str, office: Office, recover: Callable[[list[str]], object]) -> None:
        self._worker = worker
        self._store = office.store
        self._patience = office.settings.takeover_seconds
        self._recover = recover
        self._folder = office.settings.data_dir / "workers"
        self._folder.mkdir(exist_ok=True)
        self._lock = FileLock(self._lock_of(worker), thread_local=False)
        self._lock.acquire()
        self._beats = 0
        self._seen: dict[str, tuple[int | None, float]] = {}
        self._last_round = time.monotonic()

    def round(self) -> None:
        self._beats += 1
        self._store.workers.beat(self._worker, self._beats)
        beats, busy = self._store.workers.beats(), self._store.queue.busy_workers()
        now = time.monotonic()
        if now - self._last_round > self._patience / 2:
            self._seen = {}  # We were cut off, and perhaps so were they.
        self._last_round, earlier = now, self._seen
        self._seen = {}
        for worker in {*beats, *busy} - {self._worker}:
            count, since = earlier.get(worker, (-1, now))
            since = since if count == beats.get(worker) else now
            if now - since > self._patience or self._has_let_go(worker):
                log.warning("taking over from a dead worker", dead=worker)
                self._recover([worker])
                self._store.workers.remove(worker)
                self._lock_of(worker).unlink(missing_ok=True)
            else:
                self._seen[worker] = beats.get(worker), since

    def leave(self) -> None:
        self._store.workers.remove(self._worker)
        if self._worker not in self._store.queue.busy_workers():
            self._lock_of(self._worker).unlink(missing_ok=True)

    def _has_let_go(self, worker: str) -> bool:
        """Where it shared our data directory, there is no need to wait."""
        with suppress(Timeout):
            if self._lock_of(worker).exists():
                with FileLock(self._lock_of(worker), blocking=False):
                    return True
        return False

    def _lock_of(self, worker: str) -> Path:
        return self._folder / f"{worker}.lock"
