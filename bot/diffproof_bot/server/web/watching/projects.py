"""Noticing a repository's new reviews."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from diffproof_bot.server.access import RefusedError
from diffproof_bot.server.store.tables import Run
from diffproof_bot.server.web.watching.desk import Desk

_POLLING_SECONDS = 0.25
_NEWEST = 100


class Projects:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._answers: dict[tuple[str, ...], asyncio.Task[Sequence[Run]]] = {}
        self._asked_at = 0.0

    async def so_far(
        self, repositories: list[str], since: float | None
    ) -> tuple[list[Run], set[str]]:
        """Those that are running or ended after `since`, and the ids of all."""
        runs = await self._desk.ask(self._desk.store.reviews.newest, repositories, limit=_NEWEST)
        wanted = [
            run
            for run in reversed(runs)
            if run.ended_at is None or (since is not None and run.ended_at >= since)
        ]
        return wanted, {run.id for run in runs}

    async def reviews(
        self, repositories: list[str], first: list[Run], known: set[str]
    ) -> AsyncIterator[Run]:
        for run in first:
            yield run
        while True:
            await asyncio.sleep(_POLLING_SECONDS)
            with suppress(RefusedError):  # The database is away.
                for run in reversed(await self._newest(repositories)):
                    if run.id not in known:
                        known.add(run.id)
                        yield run

    async def _newest(self, repositories: list[str]) -> Sequence[Run]:
        """All clients of a project share one answer."""
        if time.monotonic() > self._asked_at + _POLLING_SECONDS:
            self._answers, self._asked_at = {}, time.monotonic()
        key = tuple(repositories)
        if key not in self._answers:
            asking = self._desk.ask(self._desk.store.reviews.newest, repositories, limit=_NEWEST)
            self._answers[key] = asyncio.create_task(asking)
        return await asyncio.shield(self._answers[key])
