"""Writing the log."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import cast

from diffproof.decision import Decision
from diffproof.known_secrets import KnownSecrets
from diffproof_bot.trace.events import Data, Event, Kind, Outcome, Retry, event_id
from diffproof_bot.trace.queries import Timeline
from diffproof_bot.trace.scrubbing import Scrubber
from diffproof_bot.trace.store import EventStore


def reason_for(error: BaseException) -> str:
    return str(error) or "It was interrupted."


class Tracer:
    """Goes on after whatever the store holds. Threads may share it, within one stage."""

    def __init__(self, review_id: str, store: EventStore, secrets: Iterable[str] = ()) -> None:
        self.review_id = review_id
        self._store = store
        self._scrubber = Scrubber(secrets)
        earlier = store.events()
        self._count = len(earlier)
        self._attempts = Counter(one.node_name for one in earlier if one.type == "node_enter")
        self._stage: str | None = None
        self._is_muted = False
        self._lock = threading.Lock()

    def timeline(self) -> Timeline:
        return Timeline(self._store.events())

    def emit(
        self, kind: Kind, data: object, *, since: float | None = None, state: Data | None = None
    ) -> None:
        """`data` is a mapping or a dataclass; `since` is a reading of the monotonic clock."""
        duration = None if since is None else round((time.monotonic() - since) * 1000)
        safe = cast(Data, self._scrubber.scrubbed(data))
        with self._lock:
            self._count += 1
            stage = self._stage
            attempt = stage and f"{stage}-{self._attempts[stage]}"
            number = event_id(self.review_id, self._count)
            now = datetime.now(UTC)
            self._store.append(Event(number, kind, now, safe, attempt, stage, duration, state))

    def learn(self, secrets: KnownSecrets) -> None:
        self._scrubber.learn(secrets)

    def masked(self, text: str) -> str:
        return self._scrubber.masked(text)

    def decide(self, decision: Decision) -> None:
        if not self._is_muted:
            self.emit("decision", decision)

    @contextmanager
    def without_decisions(self) -> Generator[None]:
        """For work on something other than the change, such as a candidate for a fix."""
        was_muted, self._is_muted = self._is_muted, True
        try:
            yield
        finally:
            self._is_muted = was_muted

    def update(self, **state: object) -> None:
        self.emit("state_update", state)

    def watch(self, name: str, value: object) -> None:
        self.emit("variable_watch", {"name": name, "value": {name: value}})

    def progress(self, task: str, done: int, total: int) -> None:
        self.emit("context_update", {"task": task, "progress": 100 * done // total})

    def error(self, error: BaseException, retry: Retry | None = None) -> None:
        about = {"error_type": type(error).__name__, "message": reason_for(error)}
        self.emit("error", about | ({"retry": retry} if retry else {}))

    def checkpoint(self, name: str) -> None:
        self.emit("checkpoint_save", {"name": name}, state=self.timeline().state())

    @contextmanager
    def stage(self, name: str) -> Generator[Callable[[Outcome], None]]:
        """The caller may say how it ended."""
        self._attempts[name] += 1
        self._stage, started, outcomes = name, time.monotonic(), [Outcome("done")]
        self.emit("node_enter", {"attempt": self._attempts[name]})
        try:
            yield outcomes.append
        except BaseException as error:
            self.error(error)
            outcomes.append(Outcome("failed", reason_for(error), ends_review=True))
            raise
        finally:
            self.emit("node_exit", outcomes[-1], since=started)
            self._stage = None

    @contextmanager
    def tool(self, name: str, **arguments: object) -> Generator[dict[str, object]]:
        """The caller puts the result into the dictionary."""
        started, result, failure = time.monotonic(), dict[str, object](), None
        self.emit("tool_call", {"tool_name": name, "arguments": arguments})
        try:
            yield result
        except BaseException as error:
            failure = error
            raise
        finally:
            data = {"tool_name": name, "result": result, "error": failure}
            self.emit("tool_result", data, since=started)

    @contextmanager
    def model_call(self, model: str, messages: object) -> Generator[Callable[[str], None]]:
        """The caller hands over the reply, piece by piece."""
        started, reply, written = time.monotonic(), "", 0

        def write_up_to(end: int) -> None:
            nonlocal written
            if end > written:
                chunk = self._scrubber.masked(reply[:end])[written:]
                self.emit("llm_stream_chunk", {"model": model, "chunk": chunk})
                written = end

        def receive(piece: str) -> None:
            nonlocal reply
            reply += piece
            write_up_to(reply.rfind("\n") + 1)  # Whole lines, since a key may come in pieces.

        self.emit("llm_request", {"model": model, "messages": messages})
        yield receive
        write_up_to(len(reply))
        self.emit("llm_response", {"model": model, "content": reply}, since=started)
