"""What surrounds every command: signals, and failures turned into a message and an exit code."""

import io
import os
import signal
import sys
from collections.abc import Callable

from diffproof.errors import DiffproofError, RunCancelledError
from diffproof.process import Runner
from diffproof.report.terminal import printable

_INCOMPLETE = 2


def run_guarded(command: Callable[[Runner], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, a pipe would get the old code page.
            encoding = "utf-8" if sys.platform == "win32" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Our children have sessions of their own, so any signal must unwind through us to end them.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    runner = Runner()
    try:
        return command(runner)
    except RunCancelledError as stop:
        print(f"diffproof: {stop}", file=sys.stderr)
        return _INCOMPLETE
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _INCOMPLETE
    except Exception as error:
        if os.environ.get("DIFFPROOF_DEBUG") and not isinstance(error, DiffproofError):
            raise
        print(f"diffproof: {printable(str(DiffproofError.wrapping(error)))}", file=sys.stderr)
        return _INCOMPLETE
    finally:
        runner.cancel()
