"""Talking to a language server from ordinary threads, without ever blocking on it."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, cast

from pygls import io_, protocol
from pygls.client import JsonRPCClient

from diffproof.checks.types.server.child import Child, ServerError
from diffproof.process import Runner
from diffproof.tables import Table

STALL_SECONDS = 4.0
_LEAST_PROGRESS_SECONDS = 0.05
_CHECKPOINT_SECONDS = 0.05
_ERROR = 1

# It warns of each notification that we have no use for.
logging.getLogger("pygls").addHandler(logging.NullHandler())


class Connection:
    def __init__(self, child: Child, on_log: Callable[[str], None]) -> None:
        self._child = child
        self._ended = threading.Event()
        self._outbox = _Outbox()
        client = JsonRPCClient(converter_factory=_plain_converter)
        self._protocol = client.protocol
        self._protocol.set_writer(self._outbox)

        def log(params: Table) -> None:
            on_log(params["message"])

        def agree(params: Table) -> None:
            pass

        def show(params: Table) -> None:
            # As when ty rejects its settings, and would go on with its defaults.
            if params["type"] == _ERROR:
                self._ended.set()

        client.feature("window/logMessage")(log)
        client.feature("window/showMessage")(show)
        for method in (
            "client/registerCapability",
            "client/unregisterCapability",
            "workspace/diagnostic/refresh",
        ):
            client.feature(method)(agree)
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    def notify(self, method: str, params: Table) -> None:
        self._protocol.notify(method, params)

    def request(self, method: str, params: Table, request_id: str | None = None) -> Future[Any]:
        return self._protocol.send_request(method, params, msg_id=request_id)

    def result(self, answer: Future[Any], runner: Runner) -> Any:
        """Wait for as long as the server works and the run may last."""
        started = progressed = time.monotonic()
        cpu_seconds = 0.0
        runner.checkpoint()
        while not wait([answer], _CHECKPOINT_SECONDS).done:
            runner.checkpoint()
            now, used = time.monotonic(), self._child.cpu_seconds()
            if used >= cpu_seconds + _LEAST_PROGRESS_SECONDS:
                progressed, cpu_seconds = now, used
            if self._ended.is_set():
                raise ServerError("it died or complained")
            if now - progressed > STALL_SECONDS or now - started > runner.timeout_seconds:
                raise ServerError("it hangs")
        if error := answer.exception():
            raise ServerError(error)
        return answer.result()

    def _read(self) -> None:
        with contextlib.suppress(OSError), self._child.output as output:
            io_.run(self._ended, cast("io_.Reader", output), self._protocol)
        self._ended.set()
        self._outbox.close()

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._child.input as pipe:
            while message := self._outbox.messages.get():
                pipe.write(message)
                pipe.flush()


class _Outbox:
    """A server that hangs stops reading, and a full pipe must not hold up the run."""

    def __init__(self) -> None:
        self.messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def write(self, data: bytes) -> None:
        self.messages.put(data)

    def close(self) -> None:
        self.messages.put(b"")


def _plain_converter() -> Any:
    """By default, pygls makes a new class for every object in a message, which is slow."""

    def plain(message: Table, kind: Any) -> Any:
        return kind(**(message if "result" in message else {"params": None, **message}))

    converter = protocol.default_converter()
    for kind in (
        protocol.JsonRPCNotification,
        protocol.JsonRPCRequestMessage,
        protocol.JsonRPCResponseMessage,
    ):
        converter.register_structure_hook(kind, plain)
    return converter
