"""`/ws/lsp/{id}`: each connection gets a process, and in it a sandboxed language server."""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

from fastapi import WebSocket, WebSocketDisconnect

from diffproof.editor.wire import LARGEST_MESSAGE
from diffproof.tables import dig
from diffproof_bot.server.access import RefusedError, expired
from diffproof_bot.server.logs import log
from diffproof_bot.server.store.tables import Run
from diffproof_bot.server.web.watching.desk import Desk
from diffproof_bot.server.web.watching.stream import accept, refuse, token_on
from diffproof_bot.server.work import reviewer
from diffproof_bot.server.work.bare import CLONE
from diffproof_bot.server.work.folders import CACHE, Folders

_PROGRAM = "diffproof_bot.server.work.workbench"
_ENDING_SECONDS = 5


class Workbenches:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._settings = desk.settings
        self._folders = Folders(desk.settings)
        self._open = 0

    async def serve(self, socket: WebSocket, review_id: str) -> None:
        await accept(socket)
        with suppress(WebSocketDisconnect):
            try:
                await self._admit(socket, review_id)
            except RefusedError as refusal:
                # A close frame has room for only the start of a reason.
                said = {"type": 1, "message": str(refusal)}
                notice = {"jsonrpc": "2.0", "method": "window/showMessage", "params": said}
                await socket.send_text(json.dumps(notice))
                await refuse(socket, refusal)

    async def _admit(self, socket: WebSocket, review_id: str) -> None:
        access = self._desk.access_by(token_on(socket))
        run = await self._desk.ask(self._desk.controllable, access, review_id)
        target = await self._desk.ask(self._target_of, run)
        if self._open >= self._settings.workbenches:
            most = self._settings.workbenches
            why = f"This bot has no free workbench; its limit is {most}. Try later."
            raise RefusedError("RATE_LIMITED", why)
        self._open += 1
        log.info("workbench opened", review=run.id, by=access.name)
        try:
            with self._folders.using(run.project) as folder:
                async with asyncio.timeout(access.seconds_left):
                    await self._run(socket, run, folder, target)
        except TimeoutError:
            raise expired() from None
        finally:
            self._open -= 1
            log.info("workbench closed", review=run.id)

    def _target_of(self, run: Run) -> str:
        for event in self._desk.store.events.read(run.id, ("context_update", "execution_start")):
            # Older logs name only the merge base.
            if commit := event.data.get("target") or event.data.get("base"):
                return str(commit)
        raise RefusedError("INVALID_STATE", "This review has not got as far as its code.")

    async def _run(self, socket: WebSocket, run: Run, folder: Path, target: str) -> None:
        if not (folder / CLONE).is_dir():
            why = "This machine does not have the review's code. Run the review again, and see "
            raise RefusedError("UNAVAILABLE", f"{why}that it shares the workers' data directory.")
        brief = reviewer.Brief(
            run.id, folder, run.project.name, run.head, target, is_refactor=run.proposal.is_refactor
        )
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", _PROGRAM),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=folder,
            env={**os.environ, "DIFFPROOF_CACHE_DIR": str(folder / CACHE)},
            start_new_session=True,
            limit=2 * LARGEST_MESSAGE,
        )
        assert child.stdin
        child.stdin.write(reviewer.BRIEF.dump_json(brief) + b"\n")
        verifying = set[str]()
        ways = [asyncio.create_task(w(socket, child, verifying)) for w in (self._inward, _outward)]
        try:
            done, _ = await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for way in ways:
                way.cancel()
            await _end(child)

    async def _inward(self, socket: WebSocket, child: Process, verifying: set[str]) -> None:
        """`verifying` holds the ids of such requests, while they have no answer."""
        assert child.stdin
        seconds = self._settings.workbench_idle_seconds
        while True:
            try:
                async with asyncio.timeout(seconds):
                    frame = await socket.receive()
                    if frame["type"] == "websocket.disconnect":
                        return
                    body: bytes = frame.get("bytes") or (frame.get("text") or "").encode()
                    if b"diffproof.verify" in body:
                        verifying |= _ids_in(body, command="diffproof.verify")
                    # A tab is white space in JSON wherever a line break is, and nowhere else.
                    child.stdin.write(body.replace(b"\n", b"\t") + b"\n")
                    with suppress(ConnectionError):  # The other direction says why it has ended.
                        await child.stdin.drain()
            except TimeoutError:
                if verifying:
                    continue
                why = f"The workbench was idle for {seconds:g} s, and has been closed."
                raise RefusedError("INVALID_STATE", why) from None


async def _outward(socket: WebSocket, child: Process, verifying: set[str]) -> None:
    assert child.stdout and child.stderr
    complaint = asyncio.create_task(child.stderr.read())
    async for line in child.stdout:
        await socket.send_text(line.decode(errors="replace").strip())
        if verifying:
            verifying -= _ids_in(line, command=None)
    if await child.wait():
        said = (await complaint).decode(errors="replace").strip().rpartition("\n")[2]
        raise RefusedError("UNAVAILABLE", said or "The workbench's process ended early.")
    await socket.close()


def _ids_in(message: bytes, command: str | None) -> set[str]:
    with suppress(ValueError, RecursionError):
        said = json.loads(message)
        if dig(said, "id") is not None and dig(said, "params", "command") == command:
            return {repr(said["id"])}
    return set()


async def _end(child: Process) -> None:
    """With its input closed it ends its sandboxes, which would otherwise end only after it."""
    assert child.stdin
    child.stdin.close()
    try:
        await asyncio.wait_for(child.wait(), _ENDING_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        await child.wait()
