"""Where a log is kept."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from diffproof.errors import DiffproofError
from diffproof_bot.trace.events import EVENT, Event


class EventStore(Protocol):
    """The events of one review. Nothing is ever changed or taken out."""

    def append(self, event: Event) -> None: ...

    def events(self) -> Sequence[Event]: ...


class MemoryStore:
    def __init__(self) -> None:
        self._events: list[Event] = []

    def append(self, event: Event) -> None:
        self._events.append(event)

    def events(self) -> Sequence[Event]:
        return tuple(self._events)


class FileStore(MemoryStore):
    """Also writes each event to a new file, as a line of JSON, as soon as it happens."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file
        self._write(b"", os.O_TRUNC)

    def append(self, event: Event) -> None:
        super().append(event)
        self._write(EVENT.dump_json(event) + b"\n", os.O_APPEND)

    def _write(self, content: bytes, manner: int) -> None:
        try:
            with open(os.open(self._file, os.O_WRONLY | os.O_CREAT | manner, 0o600), "wb") as out:
                out.write(content)
        except OSError as error:
            cause = f"Cannot write {self._file}: {error.strerror}"
            raise DiffproofError(cause, "Give --trace a file in a folder that exists.") from error
