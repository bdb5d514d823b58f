"""Work in a copy of the process that can change nothing outside itself.

A copy that hangs, exits, floods or reaches for the outside gives no answer, and costs nothing else.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import io
import resource
import stat
import sys
import time
import warnings
from collections import abc
from functools import partial

# By name, since tests replace such functions.
from json import dumps, loads
from os import (
    O_ACCMODE,
    O_CREAT,
    O_RDONLY,
    O_RDWR,
    SEEK_CUR,
    _exit,  # pyright: ignore[reportPrivateUsage]
    close,
    dup2,
    fork,
    fstat,
    getpid,
    kill,
    listdir,
    lseek,
    pipe,
    pread,
    read,
    sched_getaffinity,
    unlink,
    waitpid,
    write,
)
from os import open as open_file
from select import POLLIN, poll
from signal import ITIMER_PROF, SIG_DFL, SIGKILL, SIGPROF, setitimer, signal
from typing import Any

clock = partial(time.monotonic)  # Out of reach of the libraries that freeze time.
HANGS, HAS_EFFECTS, FAILS = "hangs", "has effects", "fails"
EFFECTS_STATUS = 87
MORE_MEMORY, LARGEST_FILE, LONGEST_ANSWER = 512 * 2**20, 8 * 2**20, 400_000
FOLDER = __file__.rpartition("/")[0]
MOST_THREADS = 8
AT_ONCE = min(4, len(sched_getaffinity(0)))
EFFECTS = {
    *("os.chmod", "os.chown", "os.exec", "os.fork", "os.forkpty", "os.kill", "os.killpg"),
    *("os.link", "os.mkdir", "os.posix_spawn", "os.remove", "os.rename", "os.rmdir", "os.spawn"),
    *(
        "os.symlink",
        "os.system",
        "os.truncate",
        "os.utime",
        "subprocess.Popen",
        "signal.pthread_kill",
    ),
    *("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
}


class Copy:
    def __init__(self, work: abc.Callable[[], dict[str, Any]], seconds: float) -> None:
        """`seconds` is of the processor's time, so that a busy machine gives the same answers."""
        self.answer = b""
        self.deadline = clock() + 2 * seconds + 1
        self.pipe, writer = pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns of a fork beside threads.
            self.pid = fork()
        if not self.pid:
            try:
                _isolate(seconds, keeping=writer)
                answer = dumps(work()).encode()
                while answer and len(answer) < LONGEST_ANSWER:
                    answer = answer[write(writer, answer) :]
            finally:
                _exit(0)
        close(writer)

    def ended(self) -> dict[str, Any]:
        close(self.pipe)
        status = 0
        with contextlib.suppress(OSError):
            kill(self.pid, SIGKILL)
            status = waitpid(self.pid, 0)[1]
        with contextlib.suppress(ValueError):
            return loads(self.answer)
        if status >> 8 == EFFECTS_STATUS:
            return {"lost": HAS_EFFECTS}
        return {"lost": HANGS if status & 0x7F == SIGPROF else FAILS}


def in_copies(
    works: abc.Sequence[abc.Callable[[], dict[str, Any]]], seconds: float
) -> list[dict[str, Any]]:
    """The answer of each, or under `lost` why there is none."""
    answers: dict[int, dict[str, Any]] = {}
    running: dict[int, Copy] = {}
    while len(answers) < len(works):
        while len(running) < AT_ONCE and (at := len(answers) + len(running)) < len(works):
            running[at] = Copy(works[at], seconds)
        pipes = poll()
        for copy in running.values():
            pipes.register(copy.pipe, POLLIN)
        ready = dict(pipes.poll(100))
        for at, copy in list(running.items()):
            more = read(copy.pipe, LONGEST_ANSWER) if copy.pipe in ready else None
            copy.answer += more or b""
            if more == b"" or clock() > copy.deadline or len(copy.answer) > LONGEST_ANSWER:
                answers[at] = running.pop(at).ended()
    return [answers[at] for at in range(len(works))]


def _isolate(seconds: float, keeping: int) -> None:
    gc.disable()  # A collection would copy every page.
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")
    signal(SIGPROF, SIG_DFL)
    setitimer(ITIMER_PROF, seconds)
    nothing = open_file("/dev/null", O_RDWR)
    for number in {*map(int, listdir("/proc/self/fd"))} - {keeping, nothing}:
        try:
            dup2(_stand_in(number, nothing), number)
        except OSError:  # It cannot be opened again, as with a file that was deleted.
            dup2(nothing, number)
    held = int(pread(open_file("/proc/self/statm", O_RDONLY), 100, 0).split()[0])
    limits = {
        resource.RLIMIT_AS: held * resource.getpagesize() + MORE_MEMORY,
        resource.RLIMIT_FSIZE: LARGEST_FILE,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError):  # It is lower already.
            resource.setrlimit(kind, (limit, limit))
    sys.stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
    sys.addaudithook(partial(_refuse_effects, []))


def _stand_in(number: int, nothing: int) -> int:
    """For a descriptor that the parent shares: a file's own copy, and for the rest nothing."""
    status = fstat(number)
    if stat.S_ISCHR(status.st_mode) and number > 2:
        return number
    if not stat.S_ISREG(status.st_mode) or number <= 2:
        return nothing
    own = open_file(f"/proc/self/fd/{number}", O_RDONLY)
    if fcntl.fcntl(number, fcntl.F_GETFL) & O_ACCMODE and status.st_size < LARGEST_FILE:
        name = f"{FOLDER}/{getpid()}"
        original, own = own, open_file(name, O_RDWR | O_CREAT)
        unlink(name)
        write(own, pread(original, status.st_size, 0))
    lseek(own, lseek(number, 0, SEEK_CUR), 0)
    return own


def _refuse_effects(threads: list[None], event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        is_refused = bool(arguments[2] & (O_ACCMODE | O_CREAT))
        is_refused = is_refused and type(arguments[0]) is not int and arguments[0] != "/dev/null"
    elif event.startswith("_thread.start_"):
        threads.append(None)
        is_refused = len(threads) > MOST_THREADS
    else:
        is_refused = event in EFFECTS or (event == "sqlite3.connect" and arguments[0] != ":memory:")
    if is_refused:
        _exit(EFFECTS_STATUS)
