"""A type checker's own settings for a file: the nearest above it, within the snapshot."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_toml
from diffproof.tables import Table, dig, table_of


@dataclass(frozen=True, eq=False)
class ToolSettings(ABC):
    folder: str
    options: Table
    files: tuple[str, ...] = ()
    """Where the options came from; empty for a project that does not configure the tool."""
    error: SettingsError | None = field(default=None, kw_only=True)
    """Why the project's options could not be read."""

    @abstractmethod
    def covers(self, path: str) -> bool:
        """Whether the project's own selection has the file. The tool's defaults play no part.

        A tool checks any file that we name, so its selection has to be applied here.
        """

    @abstractmethod
    def includes(self, path: str) -> bool:
        """Whether the selection has the file before anything is excluded."""

    @abstractmethod
    def skips_by_default(self, path: str) -> bool:
        """Whether the tool would pass over the file for its name, such as `dist` or `.github`."""


S = TypeVar("S", bound=ToolSettings, covariant=True)


class Nearest(Generic[S]):
    """Finds a folder's settings. It reads each once, so that files under them share one object."""

    def __init__(self, read: Callable[[Snapshot, str], S | None], default: S) -> None:
        self._read = read
        self._default = default
        self._known: WeakKeyDictionary[Snapshot, dict[str, S]] = WeakKeyDictionary()

    def __call__(self, snapshot: Snapshot, folder: str) -> S:
        known = self._known.setdefault(snapshot, {})
        if folder not in known:
            own = self._read(snapshot, folder)
            above = self(snapshot, paths.parent(folder)) if folder else self._default
            known.setdefault(folder, own or above)
        return known[folder]


def tool_tables(snapshot: Snapshot, folder: str, tool: str) -> Table:
    """The `tool` table of the folder's pyproject.toml, if it has an entry for this tool."""
    path = paths.join(folder, "pyproject.toml")
    if path not in snapshot or tool not in snapshot.text(path):
        return {}
    try:
        tables = table_of(dig(read_toml(snapshot, path), "tool"))
    except SettingsError:
        return {}  # Perhaps a template or a fixture. The gate refuses one that matters.
    return tables if tool in tables else {}


def selects(patterns: tuple[str, ...], path: str) -> bool:
    """Whether a glob matches the path, or a folder above it."""
    return any(_regex(pattern).match("/" + path) for pattern in patterns)


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    def segment(part: str) -> str:
        if part == "**":
            return "(?:/[^/]+)*?"
        return "/" + re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")

    return re.compile("".join(segment(part) for part in pattern.split("/") if part) + "(?:$|/)")
