"""What one Socket.IO client has asked for, and sending it that."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from datetime import UTC

from diffproof_bot.model import Verb
from diffproof_bot.review.stages import STAGES
from diffproof_bot.server.access import Access, RefusedError, expanded, expired, pattern_of
from diffproof_bot.server.store.tables import Run
from diffproof_bot.server.web.watching import messages
from diffproof_bot.server.web.watching.api import events_before
from diffproof_bot.server.web.watching.desk import Desk
from diffproof_bot.server.web.watching.feeds import Feeds
from diffproof_bot.server.web.watching.line import Line
from diffproof_bot.server.web.watching.projects import Projects

_MOST_SUBSCRIPTIONS = 50


@dataclass
class _Reading:
    """A review is sent once, also to a client that is in both its session and its project."""

    run: Run
    is_subscribed: bool = False
    has_ended: bool = False
    number: int = 0
    """Of the last event that the client has heard all of."""
    task: "asyncio.Task[None] | None" = None


class Watcher:
    def __init__(
        self, line: Line, access: Access, desk: Desk, feeds: Feeds, projects: Projects
    ) -> None:
        self._line = line
        self._access = access
        self._desk = desk
        self._feeds = feeds
        self._projects = projects
        self._readings: dict[str, _Reading] = {}
        self._joined: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._start(self._expire())

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def answer(self, request: messages.Message) -> str | None:
        """What an order will bring about, in words."""
        match request:
            case messages.SubscribeSessionRequest():
                await self._subscribe(request)
            case messages.UnsubscribeSessionRequest(session_id=session):
                self._unsubscribe(session)
                await self._line.say(
                    messages.SessionUnsubscribedResponse(success=True, session_id=session)
                )
            case messages.JoinProjectRequest():
                await self._join(request)
            case messages.LeaveProjectRequest(project_id=project):
                self._leave(project.lower())
                await self._line.say(messages.LeftProjectResponse(success=True, project_id=project))
            case messages.RetryAgentRequest(agent_id=agent):
                return await self._steer("retry", agent)
            case messages.SkipAgentRequest(agent_id=agent):
                return await self._steer("skip", agent)
            case _:
                assert isinstance(request, messages.TerminateSessionRequest)
                order = self._access, request.session_id, "terminate", None
                return await self._desk.ask(self._desk.steer, *order)
        return None

    async def _steer(self, verb: Verb, agent: str) -> str:
        review_id, _, stage = agent.rpartition(":")
        if stage not in STAGES:
            raise RefusedError("INVALID_REQUEST", "Give an `agentId` as the server sent it.")
        return await self._desk.ask(self._desk.steer, self._access, review_id, verb, stage)

    async def _subscribe(self, request: messages.SubscribeSessionRequest) -> None:
        run = await self._desk.ask(self._desk.readable, self._access, request.session_id)
        after = events_before(run.id, request.after or "0")
        earlier = self._readings.get(run.id)
        if not (earlier and earlier.is_subscribed):
            self._require_room()
            after = max(after, earlier.number if earlier else 0)
        self._read(_Reading(run, is_subscribed=True, number=after), request)

    def _unsubscribe(self, review_id: str) -> None:
        if (reading := self._readings.get(review_id)) and reading.is_subscribed:
            self._stop(review_id)
            if self._is_in_a_project(reading.run) and not reading.has_ended:
                self._read(_Reading(reading.run, number=reading.number))

    async def _join(self, request: messages.JoinProjectRequest) -> None:
        project = request.project_id.lower()
        try:
            names = expanded(pattern_of(project))
        except ValueError:
            names = []
        if not names or "*" in project:
            raise RefusedError("INVALID_REQUEST", "Give a `projectId` as OWNER/NAME.")
        if not (allowed := list(filter(self._access.covers, names))):
            raise RefusedError("FORBIDDEN", "The token is not for this repository.")
        if project not in self._joined:
            self._require_room()
            since = request.since
            since = since and since.replace(tzinfo=since.tzinfo or UTC)
            missed, known = await self._projects.so_far(allowed, since and since.timestamp())
            self._joined[project] = self._start(self._watch(allowed, missed, known))
        await self._line.say(
            messages.JoinedProjectResponse(success=True, project_id=request.project_id)
        )

    async def _watch(self, repositories: list[str], missed: list[Run], known: set[str]) -> None:
        async for run in self._projects.reviews(repositories, missed, known):
            if run.id not in self._readings:
                self._read(_Reading(run))

    def _leave(self, project: str) -> None:
        if task := self._joined.pop(project, None):
            task.cancel()
        for review_id, reading in list(self._readings.items()):
            if not (reading.is_subscribed or self._is_in_a_project(reading.run)):
                self._stop(review_id)

    def _is_in_a_project(self, run: Run) -> bool:
        return any(run.repository in expanded(project) for project in self._joined)

    def _require_room(self) -> None:
        sessions = sum(one.is_subscribed and not one.has_ended for one in self._readings.values())
        if sessions + len(self._joined) >= _MOST_SUBSCRIPTIONS:
            why = f"A connection can follow {_MOST_SUBSCRIPTIONS} sessions and projects."
            raise RefusedError("SUBSCRIPTION_FAILED", why)

    def _read(
        self, reading: _Reading, request: messages.SubscribeSessionRequest | None = None
    ) -> None:
        self._stop(reading.run.id)
        self._readings[reading.run.id] = reading
        reading.task = self._start(self._send_or_refuse(reading, request))

    def _stop(self, review_id: str) -> None:
        if (reading := self._readings.pop(review_id, None)) and reading.task:
            reading.task.cancel()

    async def _send_or_refuse(
        self, reading: _Reading, request: messages.SubscribeSessionRequest | None
    ) -> None:
        try:
            await self._send(reading, request)
        except RefusedError as refusal:
            await self._line.refuse(RefusedError("SUBSCRIPTION_FAILED", str(refusal)))
        reading.has_ended = True

    async def _send(
        self, reading: _Reading, request: messages.SubscribeSessionRequest | None
    ) -> None:
        after, stale = reading.number, 0
        wishes = request or messages.SubscribeSessionRequest(session_id=reading.run.id)
        wanted = {
            "decision-created": wishes.include_decisions,
            "collaboration-event": wishes.include_collaborations,
            "error-occurred": wishes.include_errors,
        }
        async with self._feeds.following(reading.run) as feed:
            if request:
                stale, state = len(feed.narrator.told), feed.narrator.current_state()
                await self._line.say(
                    messages.SessionSubscribedResponse(
                        success=True, session_id=reading.run.id, current_state=state
                    )
                )
            async for told in feed.each(feed.narrator.told):
                is_update, stale = told.name == "agent-status-update", stale - 1
                is_old = stale >= 0 if is_update and request else told.number <= after
                if wanted.get(told.name, True) and (not is_old or told.name == "session-completed"):
                    await self._line.send(told.name, told.payload)
                if not is_update:
                    reading.number = max(reading.number, told.number)

    async def _expire(self) -> None:
        await asyncio.sleep(self._access.seconds_left)
        await self._line.refuse(expired())
        self._line.drop("its token expired")

    def _start(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
