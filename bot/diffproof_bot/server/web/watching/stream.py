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


class Stream:
    def __init__(self, desk: Desk, feeds: Feeds) -> None:
        self._desk = desk
        self._feeds = feeds

    async def serve(self, socket: WebSocket, review_id: str, after: str = "0") -> None:
        """It accepts before it refuses, since a browser is never told why a handshake failed."""
        offered: list[str] = socket.scope["subprotocols"]
        await socket.accept(_PROTOCOL if _PROTOCOL in offered else None)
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
                await socket.close(_OUR_CLOSE_CODES + STATUSES[refusal.code], str(refusal))

    async def _send(self, socket: WebSocket, review_id: str, after: str) -> None:
        access = self._desk.access_by(_token(socket))
        run = await self._desk.ask(self._desk.readable, access, review_id)
        try:
            async with asyncio.timeout(access.seconds_left), self._feeds.following(run) as feed:
                async for line in feed.each(feed.lines, events_before(run.id, after)):
                    await socket.send_text(line)
        except TimeoutError:
            raise expired() from None


def _token(socket: WebSocket) -> str:
    for offered in socket.scope["subprotocols"]:
        if offered.startswith(_TOKEN_PROTOCOL):
            return offered.removeprefix(_TOKEN_PROTOCOL)
    scheme, _, token = socket.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
