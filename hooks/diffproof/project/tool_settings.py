"""Finding the mypy or ty settings that govern a file: the nearest above it, within the snapshot."""

from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_toml
from diffproof.tables import Table, dig, table_of

S = TypeVar("S")


class Nearest(Generic[S]):
    """Reads each folder once, so that files under the same settings share one object."""

    def __init__(self, read: Callable[[Snapshot, str], S | None], default: S) -> None:
        self._read = read
        self._default = default
        self._known: WeakKeyDictionary[Snapshot, dict[str, S | None]] = WeakKeyDictionary()

    def __call__(self, snapshot: Snapshot, path: str) -> S:
        known = self._known.setdefault(snapshot, {})
        for folder in paths.ancestors(path):
            if folder not in known:
                known.setdefault(folder, self._read(snapshot, folder))
            if (settings := known[folder]) is not None:
                return settings
        return self._default


def tool_tables(snapshot: Snapshot, folder: str) -> Table:
    try:
        return table_of(dig(read_toml(snapshot, paths.join(folder, "pyproject.toml")), "tool"))
    except SettingsError:
        return {}  # Perhaps a template or a fixture. The gate refuses one that matters.
