"""The language servers that a long-lived process keeps, and what to do when one fails."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import BaseFileLock, FileLock, Timeout

from diffproof.checks.job import Job
from diffproof.checks.types.checker import AnyChecker
from diffproof.checks.types.pyright.checker import Pyright
from diffproof.checks.types.pyright.server import PyrightServer
from diffproof.checks.types.server.child import ServerError
from diffproof.checks.types.server.server import Report, Server
from diffproof.checks.types.ty.checker import Ty
from diffproof.checks.types.ty.server import TyServer
from diffproof.finding import Finding
from diffproof.process import Runner

R = TypeVar("R")
MOST_SERVERS = 3
_MOST_FAILURES = 3


class _Seat:
    """The place of one project's server."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.last_run: Runner | None = None
        self.identity = ""
        self.server: Server | None = None
        self._claim: BaseFileLock | None = None

    def fill(self, checker: AnyChecker, identity: str, job: Job) -> Server:
        self.vacate()
        home, self._claim = _claim_folder(job.scratch / "servers")
        self.identity, self.server = identity, _server_for(checker, home)
        self.server.start(job.runner)
        return self.server

    def vacate(self) -> None:
        if self.server:
            self.server.close()
        if self._claim:
            self._claim.release()
        self.server = self._claim = None


class Servers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seats: dict[object, _Seat] = {}
        self._failures: Counter[str] = Counter()

    @property
    def any_started(self) -> bool:
        return bool(self._seats)

    def ask(self, checker: AnyChecker, files: Sequence[str], job: Job) -> list[Finding] | None:
        """None if the command line has to answer."""
        return self._use(checker, job, lambda s: s.ask(checker.side.snapshot, files, job.runner))

    def ask_about_all(self, checker: AnyChecker, job: Job) -> Report | None:
        """None if the project's server cannot tell."""
        return self._use(checker, job, lambda s: s.report(checker.side.snapshot, job.runner))

    def _use(self, checker: AnyChecker, job: Job, question: Callable[[Server], R]) -> R | None:
        identity = checker.identity + checker.environment.stamp
        if self._failures[identity] >= _MOST_FAILURES:
            return None
        seat = self._seat(checker, job.runner)
        if seat is None:
            return None
        with seat.turn:  # Whoever holds it watches the same clock, and lets go in time.
            job.runner.checkpoint()
            server = seat.server if seat.server and seat.server.is_usable else None
            if server and seat.identity != identity and checker.side is not job.head:
                return None  # The head's settings are the ones with a future.
            try:
                if server is None or seat.identity != identity:
                    server = seat.fill(checker, identity, job)
                answer = question(server)
            except (ServerError, OSError):
                seat.vacate()
                self._failures[identity] += 1
                return None
            self._failures.pop(identity, None)
            return answer

    def close(self) -> None:
        with self._lock:
            while self._seats:
                self._seats.popitem()[1].vacate()

    def _seat(self, checker: AnyChecker, run: Runner) -> _Seat | None:
        key = (checker.name, checker.folder, checker.strict, checker.environment.prefix)
        with self._lock:
            if key not in self._seats and len(self._seats) >= MOST_SERVERS:
                oldest = next(iter(self._seats))
                if self._seats[oldest].last_run is run:
                    return None  # Taking turns would start a server for every question.
                self._seats.pop(oldest).vacate()
            seat = self._seats[key] = self._seats.pop(key, None) or _Seat()
            seat.last_run = run
            return seat


def _server_for(checker: AnyChecker, home: Path) -> Server:
    if isinstance(checker, Ty):
        return TyServer(home, checker)
    assert isinstance(checker, Pyright)
    return PyrightServer(home, checker)


def _claim_folder(parent: Path) -> tuple[Path, BaseFileLock]:
    """Between our runs, another process may use the same scratch folder."""
    parent.mkdir(exist_ok=True)
    numbers = itertools.count()
    while True:
        folder = parent / str(next(numbers))
        claim = FileLock(f"{folder}.lock", thread_local=False)
        with suppress(Timeout):
            claim.acquire(blocking=False)
            return folder, claim
