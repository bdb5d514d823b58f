"""Answers that last from run to run, under keys that say all that they depend on."""

import hashlib
import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

R = TypeVar("R")

MOST_BYTES = 256_000_000
_WAIT_SECONDS = 2
_DAY_SECONDS = 24 * 3600
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, day INTEGER, value BLOB);
"""


def digest(*pieces: object) -> str:
    return hashlib.blake2b(ascii(pieces).encode(), digest_size=12).hexdigest()


@cache
def _own_version() -> str:
    """By content, since an install from git or in place changes without a new number."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.blake2b(b"".join(map(Path.read_bytes, files)), digest_size=12).hexdigest()


def sealed(value: object) -> bytes:
    """With a checksum, and good only for this very version of diffproof."""
    return zlib.compress(json.dumps([_own_version(), value]).encode(), 1)


def unsealed(content: bytes) -> Any:
    """None if it is damaged, or another version's."""
    try:
        version, value = json.loads(zlib.decompress(content))
    except (zlib.error, ValueError, TypeError):
        return None
    return value if version == _own_version() else None


class Store:
    """Never fails: what cannot be read is missing, and what cannot be written is dropped."""

    def __init__(self, file: Path | None, most_bytes: int = MOST_BYTES) -> None:
        self._file = file
        self._most_bytes = most_bytes
        self._database: sqlite3.Connection | None = None
        self._added: dict[str, bytes] = {}
        self._used: list[str] = []
        self._today = int(time.time()) // _DAY_SECONDS
        self._lock = threading.Lock()

    def get(self, *key: object) -> Any:
        name = digest(_own_version(), *key)
        with self._lock:
            value = self._added.get(name) or self._attempt(lambda db: self._read(db, name))
        # The key is inside the checksum, so neither a flipped bit nor a crossed row passes.
        stored_name, answer = unsealed(value or b"") or (None, None)
        return answer if stored_name == name else None

    def put(self, *key: object, answer: object) -> None:
        name = digest(_own_version(), *key)
        value = sealed([name, answer])
        with self._lock:
            self._added[name] = value

    def abandon(self) -> None:
        """Keep nothing of this run, whose answers may be wrong."""
        with self._lock:
            self._added, self._file = {}, None

    def close(self) -> None:
        """Write everything in one short transaction, so that concurrent runs hardly wait."""
        with self._lock:
            if self._added or self._used:
                self._attempt(self._write)
            self._added, self._used = {}, []
            self._disconnect()

    def _read(self, database: sqlite3.Connection, name: str) -> bytes | None:
        row = database.execute("SELECT day, value FROM answers WHERE key = ?", [name]).fetchone()
        if row and row[0] != self._today:
            self._used.append(name)
        return row[1] if row else None

    def _write(self, database: sqlite3.Connection) -> None:
        with database:
            rows = ((name, self._today, value) for name, value in self._added.items())
            database.executemany("REPLACE INTO answers VALUES (?, ?, ?)", rows)
            used = ((self._today, name) for name in self._used)
            database.executemany("UPDATE answers SET day = ? WHERE key = ?", used)
            while _bytes_in_use(database) > self._most_bytes and _evict_oldest(database):
                pass

    def _attempt(self, action: Callable[[sqlite3.Connection], R]) -> R | None:
        for _ in range(2) if self._file else ():
            try:
                return action(self._connect())
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                if "BUSY" in getattr(error, "sqlite_errorname", ""):
                    break
                self._discard()
        self._file = None  # One wait is enough for a run.
        return None

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(
                str(self._file), timeout=_WAIT_SECONDS, check_same_thread=False
            )
            self._database.executescript(_SCHEMA)
        return self._database

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _discard(self) -> None:
        for ending in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._file}{ending}").unlink()


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _evict_oldest(database: sqlite3.Connection) -> int:
    quarter = "SELECT count(*) / 4 + 1 FROM answers"
    oldest = f"SELECT rowid FROM answers ORDER BY day, rowid LIMIT ({quarter})"
    return database.execute(f"DELETE FROM answers WHERE rowid IN ({oldest})").rowcount
