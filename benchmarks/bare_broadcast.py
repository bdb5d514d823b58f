"""The baseline for `benchmarks.watching`: python-socketio alone, emitting to one room.

It prints its port, and then broadcasts each line of stdin, which is a name and a payload in JSON.
"""

import asyncio
import json
import socket
import sys
from importlib import import_module
from typing import Any

import uvicorn

from diffproof_bot.commands.serve import listening

socketio: Any = import_module("socketio")  # It has no types.


async def serve(listener: socket.socket) -> None:
    server = socketio.AsyncServer(async_mode="asgi")

    async def subscribe(session: str, _: object) -> None:
        await server.enter_room(session, "all")
        await server.emit("session-subscribed", {}, to=session)

    server.on("subscribe-session", subscribe)
    config = uvicorn.Config(
        socketio.ASGIApp(server), log_level="error", ws_per_message_deflate=False
    )
    web = uvicorn.Server(config)
    serving = asyncio.create_task(web.serve([listener]))
    while line := await asyncio.to_thread(sys.stdin.readline):
        await server.emit(*json.loads(line), to="all")
    web.should_exit = True
    await serving


if __name__ == "__main__":
    with listening("127.0.0.1", 0) as opened:
        print(opened.getsockname()[1], flush=True)
        asyncio.run(serve(opened))
