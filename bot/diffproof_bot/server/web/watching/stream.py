"""The WebSocket that sends a review's events as they are stored."""

import asyncio
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect

from diffproof_bot.server.access import RefusedError, expired
from diffproof_bot.server.web.watching.api import STATUSES, events_before
from diffproof_bot.server.web.watching.desk import Desk
from diffproof_bot.server.web.watching.feeds import Feeds

# A browser can set no header but this list, and an address ends up in logs.
_PROTOCOL, _TOKEN_PROTOCOL = "diffproof", "bearer."
_OUR_CLOSE_CODES = 4000
_LONGEST_REASON = 123


class Stream:
    def __init__(self, desk: Desk, feeds: Feeds) -> None:
        self._desk = desk
        self._feeds = feeds

    async def serve(self, socket: WebSocket, review_id: str, after: str = "0") -> None:
        await accept(socket)
        sending = asyncio.create_task(self._send_or_refuse(socket, review_id, after))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            sending.cancel()

    async def _send_or_refuse(self, socket: WebSocket, review_id: str, after: str) -> None:
        with suppress(WebSocketDisconnect):
            try:
                await self._send(socket, review_id, after)
                await socket.close()
            except RefusedError as refusal:
                await refuse(socket, refusal)

    async def _send(self, socket: WebSocket, review_id: str, after: str) -> None:
        access = self._desk.access_by(token_on(socket))
        run = await self._desk.ask(self._desk.readable, access, review_id)
        try:
            async with asyncio.timeout(access.seconds_left), self._feeds.following(run) as feed:
                async for line in feed.each(feed.lines, events_before(run.id, after)):
                    await socket.send_text(line)
        except TimeoutError:
            raise expired() from None


async def accept(socket: WebSocket) -> None:
    """Before any refusal, since a browser is never told why a handshake failed."""
    await socket.accept(_PROTOCOL if _PROTOCOL in socket.scope["subprotocols"] else None)


async def refuse(socket: WebSocket, refusal: RefusedError) -> None:
    reason = str(refusal).encode()[:_LONGEST_REASON].decode(errors="ignore")
    await socket.close(_OUR_CLOSE_CODES + STATUSES[refusal.code], reason)


def token_on(socket: WebSocket) -> str:
    for offered in socket.scope["subprotocols"]:
        if offered.startswith(_TOKEN_PROTOCOL):
            return offered.removeprefix(_TOKEN_PROTOCOL)
    scheme, _, token = socket.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
