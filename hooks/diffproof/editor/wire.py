"""JSON-RPC by pygls, with messages left as plain data, and an answer for each that is malformed."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

from lsprotocol import converters, types
from pygls import exceptions, protocol
from pygls.server import JsonRPCServer

from diffproof.errors import DiffproofError
from diffproof.tables import Table

LARGEST_MESSAGE = 64 * 1024**2
REQUEST_FAILED = types.LSPErrorCodes.RequestFailed.value

_LENGTH = re.compile(rb"(?i)content-length: *([0-9]{1,15})\s*$")
# Clients stray from the schema in their capabilities, and we read only a few.
_UNCHECKED = ("initialize", "initialized", "workspace/didChangeConfiguration")


def refusal(message: object, code: int = REQUEST_FAILED) -> exceptions.JsonRpcException:
    return exceptions.JsonRpcException(str(message), code)


def framed(stream: IO[bytes]) -> Iterator[bytes | None]:
    """Each message's body, or None for one that is too large. Stray lines are passed over."""
    length = 0
    while line := stream.readline(1024):
        if found := _LENGTH.search(line):
            length = int(found[1])
        elif length > LARGEST_MESSAGE and not line.strip():
            while length and (passed := stream.read(min(length, 1024**2))):
                length -= len(passed)
            yield None
        elif length and not line.strip():
            body, length = stream.read(length), 0
            yield body


class Wire(protocol.JsonRPCProtocol):
    def __init__(self, server: JsonRPCServer, converter: Any) -> None:
        super().__init__(server, converter)
        self._schemas = converters.get_converter()
        self.is_initialized = self.is_shut_down = False

    @property
    def handlers(self) -> dict[str, Callable[[Table], Any]]:
        return cast(Any, self.fm).features

    def receive(self, body: bytes | None) -> None:
        request_id = None
        try:
            message = _parsed(body)
            request_id, method = message.get("id"), message.get("method")
            if method is not None:  # We ask the client nothing, so no response is awaited.
                self._dispatch(request_id, method, message.get("params"))
        except exceptions.JsonRpcException as error:
            self._send_data(
                {
                    "jsonrpc": self.VERSION,
                    "id": request_id,
                    "error": {"code": error.code, "message": error.message},
                }
            )

    def _dispatch(self, request_id: int | str | None, method: str, params: Any) -> None:
        try:
            self._require_fitting(method, params)
        except exceptions.JsonRpcException as error:
            if request_id is not None:
                raise
            self._server.report_server_error(error, exceptions.FeatureNotificationError)
            return
        if request_id is not None:
            self.handle_message(
                protocol.JsonRPCRequestMessage(request_id, method, self.VERSION, params)
            )
        elif method == types.CANCEL_REQUEST:
            self._handle_cancel_notification(params["id"])
        else:
            self.handle_message(protocol.JsonRPCNotification(method, self.VERSION, params))

    def _require_fitting(self, method: str, params: object) -> None:
        if not self.is_initialized and method not in ("initialize", "exit"):
            raise refusal("Send `initialize` first.", types.ErrorCodes.ServerNotInitialized.value)
        if (self.is_shut_down and method != "exit") or (
            self.is_initialized and method == "initialize"
        ):
            raise exceptions.JsonRpcInvalidRequest(f"It is too late for {method}.")
        is_ours = method in self.handlers or method == types.CANCEL_REQUEST
        known: Any = types.METHOD_TO_TYPES.get(method) if is_ours else None
        if known and known[2]:
            try:
                if not isinstance(params, dict):
                    raise TypeError
                if method not in _UNCHECKED:
                    self._schemas.structure(params, known[2])
            except Exception:
                why = f"The parameters of {method} are not a {known[2].__name__}."
                raise exceptions.JsonRpcInvalidParams(why) from None

    def _send_handler_result(self, future: Any, *, msg_id: int | str) -> None:
        """Our own errors have a cause and a remedy, and need no traceback."""
        if not future.cancelled() and isinstance(error := future.exception(), DiffproofError):
            self._request_futures.pop(msg_id, None)
            self._send_response(msg_id, error=refusal(error).to_response_error())
        else:
            super()._send_handler_result(future, msg_id=msg_id)


def _parsed(body: bytes | None) -> Table:
    if body is None:
        raise exceptions.JsonRpcInvalidRequest(f"The message is over {LARGEST_MESSAGE >> 20} MiB.")
    try:
        message: Any = json.loads(body)
    except (ValueError, RecursionError):
        raise exceptions.JsonRpcParseError("The message is not JSON.") from None
    match message:
        case {"jsonrpc": "2.0"} if isinstance(message.get("id"), int | str | None) and isinstance(
            message.get("method"), str | None
        ):
            return message
        case _:
            raise exceptions.JsonRpcInvalidRequest("The message is no object of JSON-RPC 2.0.")
