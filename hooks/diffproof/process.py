"""The one way to run a program: under a time limit, and never outliving us."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from diffproof.errors import DiffproofError, OutOfTimeError, RunCancelledError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")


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
    """Owns the child processes and the clock of one run. Safe to share between threads."""

    def __init__(self, seconds_spent: float = 0.0) -> None:
        """`seconds_spent` is how long ago the run began, if it did so in another process."""
        self.timeout_seconds = 600.0
        self.budget_seconds: float | None = None
        self.running_elsewhere: Sequence[str] = ()
        """The programs that another process is running for us."""
        self._started = time.monotonic() - seconds_spent
        self._cancelled = False
        self._children: dict[subprocess.Popen[bytes], str] = {}
        self._lock = threading.Lock()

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
        if self._cancelled:
            self.checkpoint()
        return Completed(child.returncode, stdout, stderr)

    @contextlib.contextmanager
    def started(
        self, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str] | None, name: str
    ) -> Generator[subprocess.Popen[bytes]]:
        """A child to talk to, which ends with the block. The caller watches the time."""
        with self._start(command, cwd, env, name) as child:
            try:
                yield child
            finally:
                with self._lock:
                    del self._children[child]
                kill(child)

    def map(
        self, work: Callable[[T], R], items: Iterable[T], workers: int | None = None
    ) -> list[R]:
        """Apply `work` on threads, one per core unless told otherwise, keeping the order."""
        from concurrent.futures import ThreadPoolExecutor  # A daemon's client never needs it.

        with ThreadPoolExecutor(workers or max(2, os.cpu_count() or 1)) as pool:
            try:
                return list(pool.map(work, items))
            except KeyboardInterrupt:
                self.cancel()
                raise

    @contextlib.contextmanager
    def meanwhile(self, work: Callable[[], R]) -> "Generator[Future[R]]":
        """Do `work` on another thread during the block, which ends only once that has."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            try:
                yield pool.submit(work)
                pool.shutdown()
            except KeyboardInterrupt:
                self.cancel()
                raise

    def running(self) -> list[str]:
        with self._lock:
            return sorted({*self._children.values(), *self.running_elsewhere})

    def seconds_spent(self) -> float:
        return time.monotonic() - self._started

    def checkpoint(self) -> None:
        """Raise if the run should stop. Long loops in our own code call this."""
        if self._cancelled:
            raise RunCancelledError("The run was stopped.")
        if self._seconds_left() <= 0:
            raise OutOfTimeError(f"The run passed its time budget of {self.budget_seconds:g} s.")

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for child in self._children:
                kill(child)

    def resume(self) -> None:
        """Undo `cancel`, once the work that it stopped has unwound."""
        with self._lock:
            self._cancelled = False

    def _seconds_left(self) -> float:
        if self.budget_seconds is None:
            return float("inf")
        return self.budget_seconds - self.seconds_spent()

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
            return child


def kill(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is not None:
        return
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)  # The group: a tool may be a wrapper script.
