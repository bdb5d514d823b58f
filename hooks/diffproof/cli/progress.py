"""A line that shows a long run is alive. Only on a terminal, and gone afterwards."""

import os
import sys
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager

from diffproof.process import Runner

_DELAY_SECONDS = 1.0


@contextmanager
def progress(runner: Runner) -> Generator[None]:
    # pre-commit gives hooks a terminal, but shows what they wrote only once they have ended.
    if not sys.stderr.isatty() or os.environ.get("PRE_COMMIT") or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()

    def show() -> None:
        started, shown = time.monotonic(), ""
        done.wait(_DELAY_SECONDS)
        while not done.is_set():
            running = ", ".join(runner.running()) or "reading and comparing"
            shown = f"Checking ({running}) {time.monotonic() - started:.0f} s".ljust(len(shown))
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)
            done.wait(0.25)
        if shown:
            print("\r" + " " * len(shown) + "\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
