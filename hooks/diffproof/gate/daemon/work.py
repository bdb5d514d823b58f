"""One run inside the daemon, on a thread of its own and in its client's surroundings."""

import os
import socket
import threading
from collections.abc import Generator
from contextlib import contextmanager

from diffproof.checks.warm import Warm
from diffproof.errors import INTERNAL_ERROR, DiffproofError, RunCancelledError
from diffproof.finding import Result
from diffproof.gate.daemon.protocol import Answer, Request
from diffproof.process import Runner

_UNWIND_SECONDS = 0.1


class Work:
    def __init__(self, request: Request, warm: Warm) -> None:
        self.runner = Runner(seconds_spent=request.seconds_spent)
        self.answer: Answer | None = None
        """Stays None after a fault, which may be the daemon's own, unless an error was found."""
        self.is_clean = False
        """Whether the run has ended with no fault and no thread left behind."""
        # Readable when the run has ended, so that one `select` can wait for it and for clients.
        self.ended, self._ending = socket.socketpair()
        threading.Thread(target=self._run, args=(request, warm), daemon=True).start()

    def _run(self, request: Request, warm: Warm) -> None:
        with self._ending:
            # Slow, so here, where heartbeats go out meanwhile.
            from diffproof.gate.run import run_gate

            try:
                with _surroundings(request):
                    outcome = run_gate(
                        request.start, request.selector, request.options, self.runner, warm
                    )
            except DiffproofError as error:
                outcome = error
            except RunCancelledError:  # The client has left.
                self.is_clean = self.runner.join()
                return
            finally:
                self.runner.cancel()
            is_faulty = isinstance(outcome, Result) and _shows_a_fault(outcome)
            self.is_clean = not is_faulty and self.runner.join(_UNWIND_SECONDS)
            if not is_faulty or (isinstance(outcome, Result) and outcome.verdict == "fail"):
                self.answer = Answer(outcome, self.runner.budget)


@contextmanager
def _surroundings(request: Request) -> Generator[None]:
    own = dict(os.environ)
    try:
        _set_variables(request.variables)
        os.chdir(request.start)
        yield
    finally:
        os.chdir("/")
        _set_variables(own)


def _set_variables(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _shows_a_fault(result: Result) -> bool:
    notes = (note for check in result.checks if check.status == "failed" for note in check.notes)
    return any(note.text.startswith(INTERNAL_ERROR) for note in notes)
