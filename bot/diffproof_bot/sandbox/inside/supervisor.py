"""The first process of a sandbox. It runs the steps, watches the limits, and reports.

On stdin come a line of JSON and a tar of files; the answer on stdout is a tar too. When stdin
closes, whoever asked is gone, and so everything ends. If more comes on it, they want what there is
so far. If the last step talks, it has stdin and stdout in between, and a mark stands before and
after what it says.

As process 1, it cannot be stopped or killed from inside, and nothing in the sandbox outlives it.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import resource
import select
import selectors
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import time
from typing import Any

CONTAINED = os.getpid() == 1
POLL_SECONDS = 0.05
PR_SET_DUMPABLE = 4
TALK_MARK = b"\0\n"


class Supervisor:
    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order
        self.limits: dict[str, float] = order["limits"]
        self.limit: str | None = None
        self.is_stopped = False
        self.results: list[dict[str, float]] = []
        self.outputs: dict[str, bytearray] = {}
        self.deadline = time.monotonic() + self.limits["seconds"]
        self.selector = selectors.DefaultSelector()
        # Where stdin is for the last step to read, we watch only for its closing.
        self.hangup = select.poll()
        if order["talks"]:
            self.hangup.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
        else:
            self.selector.register(0, selectors.EVENT_READ)

    def run(self) -> None:
        for step in self.order["steps"]:
            started = time.monotonic()
            code = self.run_step(step)
            self.results.append({"exit_code": code, "seconds": time.monotonic() - started})
            if self.limit or self.is_stopped or (code and not step["may_fail"]):
                break

    def run_step(self, step: dict[str, Any]) -> int:
        out, err = (self.pipe(f"{len(self.results)}.{name}") for name in ("stdout", "stderr"))
        talks = self.order["talks"] and step is self.order["steps"][-1]
        variables = dict(step["variables"])
        variables["PATH"] = ":".join(filter(None, [variables.get("PATH"), os.environ.get("PATH")]))
        try:
            child = subprocess.Popen(
                step["command"],
                cwd=step["folder"] or ".",
                env=variables,
                stdin=0 if talks else subprocess.DEVNULL,
                stdout=1 if talks else out,
                stderr=err,
                start_new_session=CONTAINED,
            )
        except (OSError, ValueError) as error:
            os.write(err, f"{error}\n".encode(errors="replace"))
            child = None
        os.close(out)
        os.close(err)
        code = self.wait(child.pid, step["grace_seconds"]) if child else 127
        while self.read(0) and not self.limit:
            pass
        self.limit = self.limit or self.exceeded()
        return code

    def pipe(self, name: str) -> int:
        ours, theirs = os.pipe()
        self.selector.register(
            ours, selectors.EVENT_READ, self.outputs.setdefault(name, bytearray())
        )
        return theirs

    def wait(self, pid: int, grace_seconds: float) -> int:
        next_poll = 0.0
        while not (self.limit or self.is_stopped):
            # With no pipe left to wake us, the step is about to end.
            self.read(POLL_SECONDS if any(self.selector.get_map()) else 0.005)
            if time.monotonic() >= next_poll:
                self.limit = self.limit or self.exceeded()
                next_poll = time.monotonic() + POLL_SECONDS
            code = reap(pid)
            if code is not None:
                return code
        code = self.wind_down(pid, grace_seconds) if grace_seconds else None
        if code is not None:
            return code
        os.kill(pid, signal.SIGKILL)
        return -signal.SIGKILL

    def wind_down(self, pid: int, seconds: float) -> int | None:
        """Ask a step to end. It has a second to get back within the limits, and keeps its grace."""
        os.kill(pid, signal.SIGTERM)
        asked = time.monotonic()
        while time.monotonic() < asked + seconds:
            self.read(POLL_SECONDS)
            code = reap(pid)
            if code is not None or (time.monotonic() > asked + 1 and self.exceeded()):
                return code
        return None

    def read(self, timeout: float) -> bool:
        ready = self.selector.select(timeout)
        if self.hangup.poll(0):
            leave(self.order["home"])
        for key, _ in ready:
            data = os.read(key.fd, 65536)
            if key.fd == 0:
                if not data:
                    leave(self.order["home"])
                self.is_stopped = self.is_stopped or any(data)  # The tar ends in NULs.
            elif data:
                room = int(self.limits["output"]) - sum(map(len, self.outputs.values()))
                key.data.extend(data[:room])
                if len(data) > room:
                    self.limit = self.limit or "output"
            else:
                self.selector.unregister(key.fd)
                os.close(key.fd)
        if time.monotonic() > self.deadline:
            self.limit = self.limit or "time"
        return bool(ready)

    def exceeded(self) -> str | None:
        if not CONTAINED:
            return None
        threads, resident = census()
        if threads > self.limits["processes"]:
            return "processes"
        # Pages that processes share are counted once only if it matters, since that is slow.
        most = self.limits["memory"]
        if sum(resident.values()) > most and sum(map(own_share, resident.items())) > most:
            return "memory"
        disks = map(os.statvfs, (self.order["home"], "/tmp", "/dev/shm"))
        if sum((one.f_blocks - one.f_bfree) * one.f_frsize for one in disks) > self.limits["disk"]:
            return "disk"
        return None

    def report(self) -> None:
        summary = json.dumps({"limit": self.limit, "steps": self.results}).encode()
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", bufsize=65536) as archive:
            for name, content in {"summary": summary, **self.outputs}.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            for folder, _, names in os.walk(str(self.order["out"])):
                for name in names:
                    add_file(archive, os.path.join(folder, name))
        sys.stdout.buffer.flush()


def add_file(archive: tarfile.TarFile, path: str) -> None:
    status = os.lstat(path)
    if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
        member = tarfile.TarInfo(path)
        member.size, member.mode = status.st_size, status.st_mode & 0o777
        member.mtime = int(status.st_mtime)
        with open(path, "rb") as file:
            archive.addfile(member, file)


def reap(wanted: int) -> int | None:
    """Orphans too are ours to bury."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return None
        if pid == wanted:
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def census() -> tuple[int, dict[str, int]]:
    """How many threads the others have, and the resident bytes of each process."""
    threads = 0
    resident: dict[str, int] = {}
    for pid in os.listdir("/proc"):
        if pid.isdigit() and pid != "1":
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                threads += int(fields[17])
                resident[pid] = int(fields[21]) * resource.getpagesize()
    return threads, resident


def own_share(process: tuple[str, int]) -> int:
    pid, resident = process
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    except OSError:
        return resident if os.path.exists(f"/proc/{pid}") else 0


def unpack() -> None:
    links: list[tarfile.TarInfo] = []
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        for member in archive:
            os.makedirs(os.path.dirname(member.name) or ".", exist_ok=True)
            content = None if member.issym() else archive.extractfile(member)
            if content is None:
                links.append(member)  # Last, so that nothing is written through one.
                continue
            with open(os.open(member.name, os.O_WRONLY | os.O_CREAT, member.mode), "wb") as file:
                shutil.copyfileobj(content, file)
    for link in links:
        with contextlib.suppress(OSError):
            os.symlink(link.linkname, link.name)


def confine(order: dict[str, Any]) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # Keeps our pipes and memory from them.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if order.get("most_threads"):
        _, hard = resource.getrlimit(resource.RLIMIT_NPROC)
        most = order["most_threads"] if hard < 0 else min(order["most_threads"], hard)
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
    if order.get("cores") and sys.platform == "linux":
        os.sched_setaffinity(0, order["cores"])


def leave(home: str) -> None:
    if not CONTAINED:
        shutil.rmtree(home, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Process 1 gets only the signals that it handles.
    order = json.loads(sys.stdin.buffer.readline())
    if CONTAINED:
        confine(order)
    os.umask(0o022)
    os.chdir(order["home"])
    os.mkdir(order["out"])
    unpack()
    supervisor = Supervisor(order)
    if order["talks"]:
        os.write(1, TALK_MARK)
    supervisor.run()
    if CONTAINED:
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
    with contextlib.suppress(BrokenPipeError):
        if order["talks"]:
            os.write(1, TALK_MARK)
        supervisor.report()
    leave(order["home"])


if __name__ == "__main__":
    main()
