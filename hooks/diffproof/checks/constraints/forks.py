"""Pure work in copies of this process, since threads would share one core between them.

A copy of a process with threads may hang on a lock that one of them held. So nothing ever waits for
a copy: it can only save time.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from diffproof.semantic.module import quiet_parser

T = TypeVar("T")
R = TypeVar("R")

_MOST_COPIES = 3
_LEAST_ITEMS_EACH = 100
_MOST_SILENT_SECONDS = 120
"""Then a copy ends by itself, so that one which hangs cannot outlive a killed parent for long."""


def can_fork() -> bool:
    """The system libraries of macOS do not survive it, and Windows has no such thing."""
    return sys.platform == "linux"


class Fork(Generic[R]):
    """A copy that sends what `produce` yields. It ends when closed, or soon after we do."""

    def __init__(self, produce: Callable[[], Iterable[R]]) -> None:
        self.has_ended = False
        reader, writer = os.pipe()
        self._results = Connection(reader, writable=False)
        with closing(Connection(writer, readable=False)) as sender:
            with quiet_parser():  # Its lock is then free in the copy, and Python's warning unseen.
                self.pid = os.fork()
            if not self.pid:
                try:
                    _leave_parent(keeping=writer)
                    for result in produce():
                        sender.send(result)
                        signal.alarm(_MOST_SILENT_SECONDS)
                finally:
                    os._exit(0)

    def arrived(self) -> Iterator[R]:
        try:
            while self._results.poll():
                yield self._results.recv()
        except (EOFError, OSError):
            self.has_ended = True

    def close(self) -> None:
        self._results.close()
        with suppress(OSError):
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)


def _leave_parent(keeping: int) -> None:
    """Whoever waits for one of the parent's pipes or locks must not wait for us too."""
    gc.disable()  # The parent's garbage is not ours to close, and a scan would copy every page.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(_MOST_SILENT_SECONDS)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {keeping}:
        with suppress(OSError):
            os.close(descriptor)


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, in any order. Copies take a share each, and we take the rest."""
    cores = len(os.sched_getaffinity(0)) if can_fork() else 1
    count = max(1, min(cores, _MOST_COPIES + 1, len(items) // _LEAST_ITEMS_EACH))
    own, *shares = (
        range(len(items) * n // count, len(items) * (n + 1) // count) for n in range(count)
    )
    done: set[int] = set()
    with ExitStack() as stack:
        copies: list[Fork[tuple[int, R]]] = []
        with suppress(OSError):  # There is no room for another process.
            for share in shares:
                copy = Fork(lambda share=share: ((at, work(items[at])) for at in share))
                copies.append(stack.enter_context(closing(copy)))
        for position in (*own, *reversed(range(len(own), len(items)))):
            for at, result in [sent for copy in copies for sent in copy.arrived()]:
                if at not in done:
                    done.add(at)
                    yield items[at], result
            if position not in done:
                done.add(position)
                yield items[position], work(items[position])
