"""The peak of the memory that several processes hold together."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

_SAMPLE_SECONDS = 0.1


@dataclass
class Peak:
    """Resident memory. On Linux, a page that several processes share is divided among them."""

    megabytes: float = 0.0
    _roots: set[psutil.Process] = field(default_factory=set[psutil.Process])

    def include(self, pid: int) -> None:
        """For a process that has detached itself, and so is nobody's child."""
        with suppress(psutil.Error):
            self._roots = self._roots | {psutil.Process(pid)}

    def sample(self) -> None:
        family = {*self._roots, *psutil.Process().children(recursive=True)}
        for root in self._roots:
            with suppress(psutil.Error):
                family.update(root.children(recursive=True))
        total = 0
        for process in family:
            with suppress(psutil.Error):
                held = process.memory_full_info()
                total += getattr(held, "pss", held.rss)
        self.megabytes = max(self.megabytes, total / 2**20)


@contextmanager
def watching_memory() -> Generator[Peak]:
    """Of every process that this one starts meanwhile, with their children."""
    peak, finished = Peak(), threading.Event()

    def watch() -> None:
        while not finished.wait(_SAMPLE_SECONDS):
            peak.sample()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        finished.set()
        watcher.join()
