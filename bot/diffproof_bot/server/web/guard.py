"""What holds for every answer and every WebSocket, whichever route it is on."""

import asyncio
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from diffproof_bot.server.logs import log

LARGEST_MESSAGE = 64 * 1024
MOST_CONNECTIONS = 2000
STALLED_SECONDS = 10
LARGEST_FRAME = 32 * 1024**2
# An editor sends a whole file with each key.
_EDITOR_PATH, _MOST_FRAMES, _MOST_FRAMES_OF_AN_EDITOR = "/ws/lsp/", 300, 3000
_POLICY_VIOLATION, _TOO_BIG, _TRY_LATER = 1008, 1009, 1013
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Rate:
    """Counts within a window, and then starts again."""

    SECONDS = 10

    def __init__(self) -> None:
        self.so_far = 0
        self._end = 0.0

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def count(self) -> int:
        if self.seconds_left <= 0:
            self.so_far, self._end = 0, time.monotonic() + self.SECONDS
        self.so_far += 1
        return self.so_far


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._connections = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http" and _is_too_large(scope):
            problem = {"code": "INVALID_REQUEST", "detail": "Give the length, at most 64 KiB."}
            refusal = JSONResponse(problem, 413, {"Connection": "close"})
            await refusal(scope, receive, send_with_headers)
        elif scope["type"] != "websocket":
            await self._app(scope, receive, send_with_headers)
        elif self._connections >= MOST_CONNECTIONS:
            await send({"type": "websocket.close", "code": _TRY_LATER})
        else:
            self._connections += 1
            try:
                socket = _Socket(receive, send, is_editor=scope["path"].startswith(_EDITOR_PATH))
                await self._app(scope, socket.receive, socket.send)
            finally:
                self._connections -= 1


def _is_too_large(scope: Scope) -> bool:
    """FastAPI would read a body whole, before it looks at the token."""
    headers = Headers(scope=scope)
    is_long = int(headers.get("content-length", 0)) > LARGEST_MESSAGE
    return scope["path"].startswith("/api/") and (is_long or "transfer-encoding" in headers)


class _Socket:
    """To the route, a client that floods or does not read seems to have gone."""

    def __init__(self, receive: Receive, send: Send, *, is_editor: bool) -> None:
        self._most_frames = _MOST_FRAMES_OF_AN_EDITOR if is_editor else _MOST_FRAMES
        self._largest = LARGEST_FRAME if is_editor else LARGEST_MESSAGE
        self._receive = receive
        self._send = send
        self._rate = Rate()
        self._dropped = asyncio.Future[None]()

    async def receive(self) -> Message:
        receiving = asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([receiving, self._dropped], return_when=asyncio.FIRST_COMPLETED)
            if not self._dropped.done() and (code := self._objection_to(receiving.result())):
                await self.send({"type": "websocket.close", "code": code})
                self._drop("it floods")
            if self._dropped.done():
                return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}
            return receiving.result()
        finally:
            receiving.cancel()

    async def send(self, message: Message) -> None:
        if self._dropped.done():
            raise ConnectionAbortedError
        try:
            async with asyncio.timeout(STALLED_SECONDS):
                await self._send(message)
        except TimeoutError:
            self._drop("it does not read")
            raise ConnectionAbortedError from None

    def _objection_to(self, message: Message) -> int | None:
        if len(message.get("text") or message.get("bytes") or "") > self._largest:
            return _TOO_BIG
        is_frame = message["type"] == "websocket.receive"
        return _POLICY_VIOLATION if is_frame and self._rate.count() > self._most_frames else None

    def _drop(self, why: str) -> None:
        if not self._dropped.done():
            log.info("client dropped", reason=why)
            self._dropped.set_result(None)
