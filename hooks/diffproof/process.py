"""The one way to run a program or a thread: under a time limit, and never outliving us."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from diffproof.errors import DiffproofError, OutOfTimeError, RunCancelledError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")

_POLL_SECONDS = 0.05
# How long threads get to notice that the run has ended, before we go on without them.
_UNWIND_SECONDS = 0.5
_GRACE_SECONDS = ContextVar("grace_seconds", default=0.0)


class Budget(NamedTuple):
    """The time that a whole run may take."""

    seconds: float
    lets_through: bool = False
    """Whether a commit may go ahead although the time ran out."""


@dataclass(frozen=True)
class Completed:
    returncode: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")

    @property
    def complaint(self) -> str:
        """The program's error output, on one line of bounded length."""
        words = " ".join(self.stderr.decode(errors="replace").split())
        return words[:400] or f"exit status {self.returncode}"


class Runner:
    """Owns the child processes, the threads and the clock of one run. Threads may share it.

    A run ends early in one of three ways. Past its `budget`, or after `stop`, the work ends, and
    only code within `grace` goes on, to report what was found. After `cancel`, nothing does.
    """

    def __init__(self, seconds_spent: float = 0.0) -> None:
        """`seconds_spent` is how long ago the run began, if it did so in another process."""
        self.timeout_seconds = 600.0
        self.budget: Budget | None = None
        self.stop_reason = ""
        self.running_elsewhere: Sequence[str] = ()
        """The programs that another process is running for us."""
        self._started = time.monotonic() - seconds_spent
        self._stopped_at = math.inf
        self._children: dict[subprocess.Popen[bytes], str] = {}
        self._threads: set[threading.Thread] = set()
        self._spared: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.RLock()  # A signal's handler may call `stop` while we hold it.

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        name: str | None = None,
    ) -> Completed:
        name = name or Path(command[0]).name
        with self.started(command, cwd=cwd, env=env, name=name) as child:
            try:
                limit = min(self.timeout_seconds, self._seconds_left())
                stdout, stderr = child.communicate(stdin, timeout=limit)
            except subprocess.TimeoutExpired:
                self.checkpoint()
                raise DiffproofError(
                    f"{name} did not finish within {self.timeout_seconds:g} s",
                    "Raise `timeout_seconds` in the settings, or `exclude` generated code.",
                ) from None
        if self.is_stopped:
            self.checkpoint()
        return Completed(child.returncode, stdout, stderr)

    @contextlib.contextmanager
    def started(
        self, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str] | None, name: str
    ) -> Generator[subprocess.Popen[bytes]]:
        """A child to talk to, which ends with the block. The caller watches the time."""
        with self._start(command, cwd, env, name) as child:
            try:
                self.checkpoint()  # A signal may have come while it started.
                yield child
            finally:
                with self._lock:
                    del self._children[child]
                    self._spared.discard(child)
                kill(child)

    def map(
        self, work: Callable[[T], R], items: Iterable[T], workers: int | None = None
    ) -> list[R]:
        """Apply `work` on threads, one per core unless told otherwise, keeping the order.

        After a failure no more items are begun, and the first failure is raised once those under
        way have ended. If the run ends early, threads that do not notice it are left behind.
        """
        pending = list(enumerate(items))[::-1]
        total = len(pending)
        results: dict[int, R] = {}
        failures: dict[int, BaseException] = {}

        def take_turns() -> None:
            while not failures:
                try:
                    position, item = pending.pop()
                except IndexError:
                    return
                try:
                    results[position] = work(item)
                except BaseException as error:
                    failures[position] = error

        count = min(total, workers or max(2, os.cpu_count() or 1))
        self._wait_for([self._start_thread(take_turns) for _ in range(count)])
        if failures:
            raise failures[min(failures)]
        return [results[position] for position in range(total)]

    @contextlib.contextmanager
    def meanwhile(self, work: Callable[[], R]) -> "Generator[Future[R]]":
        """Do `work` on another thread during the block, which then waits for it as `map` does."""
        from concurrent.futures import Future  # A daemon's client never needs it.

        answer = Future[R]()

        def answer_with_work() -> None:
            try:
                answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)

        thread = self._start_thread(answer_with_work)
        try:
            yield answer
        except KeyboardInterrupt:
            self.cancel()
            raise
        finally:
            self._wait_for([thread])

    def within_the_time(self, work: Callable[[], R]) -> R:
        """Do `work`, and give up on it if the run ends, whether or not it has checkpoints."""
        self.checkpoint()
        return self.map(lambda _: work(), [None])[0]

    @contextlib.contextmanager
    def grace(self, seconds: float) -> Generator[None]:
        """Let the block, and threads that it starts, outlast a stop or the budget by so long."""
        token = _GRACE_SECONDS.set(seconds)
        try:
            yield
        finally:
            _GRACE_SECONDS.reset(token)

    def running(self) -> list[str]:
        with self._lock:
            return sorted({*self._children.values(), *self.running_elsewhere})

    def seconds_spent(self) -> float:
        return time.monotonic() - self._started

    def checkpoint(self) -> None:
        """Raise if the run should end. Long loops in our own code call this."""
        if self._seconds_left() > 0:
            return
        if self.is_stopped or not self.budget:
            raise RunCancelledError(self.stop_reason)
        raise OutOfTimeError(
            f"The run passed its time budget of {self.budget.seconds:g} s. "
            "Raise `commit_budget_seconds` in the settings."
        )

    @property
    def is_stopped(self) -> bool:
        """Whether `stop` or `cancel` was called."""
        return self._stopped_at < math.inf

    @property
    def is_cancelled(self) -> bool:
        return self._stopped_at == -math.inf

    def stop(self, reason: str = "The run was stopped.") -> None:
        """End the work, for someone who still wants to hear what it found."""
        with self._lock:
            if not self.is_stopped:
                self.stop_reason, self._stopped_at = reason, time.monotonic()
            for child in self._children.keys() - self._spared:
                kill(child)

    def cancel(self) -> None:
        """End everything, since nobody waits for an answer."""
        with self._lock:
            self._spared.clear()
            self.stop()
            self._stopped_at = -math.inf

    def resume(self) -> None:
        """Undo `stop` or `cancel`, once the threads that it left behind have ended."""
        self.join()
        with self._lock:
            self._stopped_at = math.inf

    def join(self, seconds: float | None = None) -> bool:
        """Wait for the threads that were left behind. Returns whether all have ended."""
        with self._lock:
            threads = list(self._threads)
        for thread in threads:
            thread.join(seconds)
        return not any(thread.is_alive() for thread in threads)

    def _seconds_left(self) -> float:
        deadline = self._started + self.budget.seconds if self.budget else math.inf
        return min(deadline, self._stopped_at) + _GRACE_SECONDS.get() - time.monotonic()

    def _start_thread(self, work: Callable[[], None]) -> threading.Thread:
        def work_and_leave() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._threads.discard(thread)

        # A daemon thread, so that one which is left behind cannot keep the process alive.
        thread = threading.Thread(target=copy_context().run, args=[work_and_leave], daemon=True)
        with self._lock:
            thread.start()
            self._threads.add(thread)
        return thread

    def _wait_for(self, threads: Iterable[threading.Thread]) -> None:
        patience = _UNWIND_SECONDS
        try:
            for thread in threads:
                while thread.is_alive():
                    if patience <= 0:
                        self.checkpoint()
                    began = time.monotonic()
                    thread.join(_POLL_SECONDS)
                    if self._seconds_left() <= 0:
                        patience -= time.monotonic() - began
        except KeyboardInterrupt:
            self.cancel()
            raise

    def _start(
        self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None, name: str
    ) -> subprocess.Popen[bytes]:
        with self._lock:
            self.checkpoint()
            try:
                child = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                raise DiffproofError(
                    f"Could not start {name}: {error.strerror}",
                    f"Check that {command[0]} is installed and can be run.",
                ) from error
            self._children[child] = name
            if _GRACE_SECONDS.get():
                self._spared.add(child)
            return child


def kill(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is not None:
        return
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)  # The group: a tool may be a wrapper script.
