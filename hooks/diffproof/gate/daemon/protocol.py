"""What a client and a daemon say to each other.

The daemon speaks first, with a `Heartbeat` or a `Refusal`. The client sends one `Request`, and
reads heartbeats until an `Answer` or a `Refusal` comes. After a `Stop`, the answer has what was
found so far. Closing the connection cancels the run.

Pickle is safe here because only the owner can reach the socket, and both ends run the same source.
`multiprocessing.connection` would do, but importing it costs every run as much as starting Python.
"""

import pickle
import socket
from pathlib import Path
from typing import NamedTuple

from diffproof.errors import DiffproofError
from diffproof.finding import Result
from diffproof.gate.daemon.limits import Limits
from diffproof.gate.options import Options
from diffproof.git.selector import Selector
from diffproof.process import Budget

HEARTBEAT_SECONDS = 0.25
# Generous, since parsing one huge file keeps every other thread of the daemon waiting.
SILENCE_SECONDS = 10.0


class Request(NamedTuple):
    start: Path
    selector: Selector
    options: Options
    variables: dict[str, str]
    seconds_spent: float
    limits: Limits


class Stop(NamedTuple):
    reason: str


class Heartbeat(NamedTuple):
    running: list[str]


class Answer(NamedTuple):
    outcome: Result | DiffproofError
    budget: Budget | None


class Refusal(NamedTuple):
    reason: str


class Channel:
    """One end of a connection. Raises TimeoutError on silence, and another OSError when broken."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(SILENCE_SECONDS)
        self._connection = connection
        self._incoming = connection.makefile("rb")

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, message: Request | Stop | Heartbeat | Answer | Refusal) -> None:
        self._connection.sendall(pickle.dumps(message))

    def receive(self) -> object:
        try:
            return pickle.load(self._incoming)
        except (EOFError, pickle.UnpicklingError) as error:
            raise ConnectionError("the other end went away") from error

    def close(self) -> None:
        self._incoming.close()
        self._connection.close()
