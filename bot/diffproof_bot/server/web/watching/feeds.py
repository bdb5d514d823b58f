"""Following the logs of the reviews that someone is watching.

A web process asks the database for news, once for all its clients. Each client reads a feed at its
own pace, so replaying and following are one thing, and a slow client costs the others nothing.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from diffproof_bot.server.access import RefusedError
from diffproof_bot.server.store.tables import Run
from diffproof_bot.server.web.watching.desk import Desk
from diffproof_bot.server.web.watching.narrator import Narrator
from diffproof_bot.trace.events import EVENT

T = TypeVar("T")

_POLLING_SECONDS = 0.02
_PAUSE_SECONDS = 1
# So few that parsing them does not hold up the other clients.
_BATCH = 500


class Feed:
    def __init__(self, run: Run) -> None:
        self.lines: list[str] = []
        self.narrator = Narrator(run)
        self.has_ended = False
        self.is_loaded = False
        self.loading = asyncio.Lock()
        self.readers = 0
        self._news = asyncio.Event()

    def take(self, lines: Sequence[str]) -> None:
        now, told = time.monotonic(), len(self.narrator.told)
        for line in lines:
            if not self.has_ended:
                event = EVENT.validate_json(line)
                self.lines.append(line)
                self.narrator.take(event, now)
                self.has_ended = event.type == "execution_end"
        self.narrator.tell_stages(now)
        if lines or len(self.narrator.told) > told:
            self._news.set()
            self._news = asyncio.Event()

    async def each(self, items: Sequence[T], start: int = 0) -> AsyncIterator[T]:
        """Of `lines` or of what the narrator has told, until the review has ended."""
        while start < len(items) or not self.has_ended:
            if start < len(items):
                yield items[start]
                start += 1
                if start % _BATCH == 0:
                    await asyncio.sleep(0)
            else:
                await self._news.wait()


class Feeds:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._feeds: dict[str, Feed] = {}
        self._polling: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def following(self, run: Run) -> AsyncGenerator[Feed]:
        """The feed is up to date when the block starts."""
        feed = self._feeds.get(run.id) or self._feeds.setdefault(run.id, Feed(run))
        feed.readers += 1
        try:
            async with feed.loading:
                while not feed.is_loaded:
                    feed.is_loaded = await self._read({run.id: feed}) < _BATCH
            if not self._polling or self._polling.done():
                self._polling = asyncio.create_task(self._poll())
            yield feed
        finally:
            feed.readers -= 1
            if not feed.readers:
                del self._feeds[run.id]

    async def _poll(self) -> None:
        while live := {n: f for n, f in self._feeds.items() if f.is_loaded and not f.has_ended}:
            pause = _PAUSE_SECONDS
            with suppress(RefusedError):  # The database is away.
                pause = _POLLING_SECONDS if await self._read(live) < _BATCH else 0
            await asyncio.sleep(pause)

    async def _read(self, feeds: dict[str, Feed]) -> int:
        counts = {review_id: len(feed.lines) for review_id, feed in feeds.items()}
        found = await self._desk.ask(self._desk.store.events.lines_after, counts, _BATCH)
        for review_id, lines in found.items():
            feeds[review_id].take(lines)
        return sum(map(len, found.values()))
