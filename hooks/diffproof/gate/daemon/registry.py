"""The state files through which daemons are counted, described and stopped."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

_EXIT_SECONDS = 3.0


@dataclass(frozen=True)
class State:
    pid: int
    created: float
    """With the pid, this tells the daemon from a later process that got its number."""
    work_tree: str
    last_used: float
    runs: int = 0
    busy: bool = False


@dataclass(frozen=True)
class Daemon:
    socket: Path
    state: State

    @classmethod
    def at(cls, socket: Path) -> "Daemon | None":
        try:
            return cls(socket, State(**json.loads(socket.with_suffix(".json").read_bytes())))
        except (OSError, ValueError, TypeError):
            return None

    def save(self) -> None:
        draft = self.socket.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self.state)))
        draft.replace(self.socket.with_suffix(".json"))

    def is_registered(self) -> bool:
        found = Daemon.at(self.socket)
        return found is not None and found.state.pid == self.state.pid

    def unregister(self) -> None:
        if self.is_registered() or Daemon.at(self.socket) is None:  # Else they are a successor's.
            for suffix in (".sock", ".draft", ".json"):
                self.socket.with_suffix(suffix).unlink(missing_ok=True)

    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.state.pid)
            if process.create_time() == self.state.created and _is_alive(process):
                return process
        return None

    def family(self) -> list[psutil.Process]:
        """The daemon, and all that it started."""
        with suppress(psutil.Error):
            if process := self.process():
                return [process, *process.children(recursive=True)]
        return []

    def memory_bytes(self) -> int:
        total = 0
        for process in self.family():
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def stop(self, *, hung: bool = False) -> None:
        """Returns once it is gone. A client that it was serving goes on by itself."""
        family = self.family()
        if family and not hung:
            with suppress(psutil.Error):
                family[0].terminate()
            _await_end(family[0])
        kill(family)
        if family:
            _await_end(family[0])
        self.unregister()


def living(folder: Path) -> list[Daemon]:
    """Least recently used first. What dead ones left behind is cleared away."""
    daemons: list[Daemon] = []
    for file in folder.glob("*.json"):
        if daemon := Daemon.at(file.with_suffix(".sock")):
            if daemon.process():
                daemons.append(daemon)
            else:
                daemon.unregister()
    return sorted(daemons, key=lambda daemon: daemon.state.last_used)


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()  # psutil first makes sure that the pid was not reused.


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _await_end(process: psutil.Process) -> None:
    """Not `Process.wait`, since in a container there may be nobody to reap it."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while _is_alive(process) and time.monotonic() < deadline:
        time.sleep(0.01)
