"""What surrounds every command: signals, and failures turned into a message and an exit code."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable

from diffproof.errors import DiffproofError, RunCancelledError, wants_traceback
from diffproof.process import Runner
from diffproof.report.terminal import printable

_FAIL, _INCOMPLETE, _INTERRUPTED = 1, 2, 130
_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
# After a signal, a command that has not ended by then is interrupted wherever it is.
_LAST_SECONDS = 10


def run_guarded(command: Callable[[Runner], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, a pipe would get the old code page.
            encoding = "utf-8" if sys.platform == "win32" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Our children have sessions of their own, so any signal must unwind through us to end them.
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    runner = Runner()
    try:
        return command(runner)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _INCOMPLETE
    except Exception as error:
        if wants_traceback(error):
            raise
        print(f"diffproof: {printable(str(DiffproofError.wrapping(error)))}", file=sys.stderr)
        return _INCOMPLETE
    finally:
        runner.cancel()


def run_stoppably(command: Callable[[], int], runner: Runner) -> int:
    """Run a command that, on a first signal, stops its work and reports what it has found.

    A second signal interrupts it at once.
    """
    ours = [n for n in _ENDING_SIGNALS if signal.getsignal(n) is signal.default_int_handler]
    watchdog = threading.Timer(_LAST_SECONDS, lambda: os.kill(os.getpid(), ours[0]))
    watchdog.daemon = True

    def restore_handlers() -> None:
        for number in ours:
            signal.signal(number, signal.default_int_handler)

    def stop(number: int, _frame: object) -> None:
        restore_handlers()
        runner.stop(f"The run was stopped by {signal.Signals(number).name}.")
        watchdog.start()

    for number in ours:
        signal.signal(number, stop)
    try:
        code = command()
    except RunCancelledError as error:
        print(f"diffproof: {printable(str(error))}", file=sys.stderr)
        code = _INCOMPLETE
    finally:
        restore_handlers()
        watchdog.cancel()
    return _INTERRUPTED if runner.is_stopped and code != _FAIL else code
