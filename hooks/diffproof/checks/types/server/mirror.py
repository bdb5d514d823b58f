"""The one folder that a server reads, brought to whichever side is asked about."""

import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.git.tree import LINK, Tree


@dataclass
class Changes:
    edited: list[str] = field(default_factory=list[str])
    added: list[str] = field(default_factory=list[str])
    removed: list[str] = field(default_factory=list[str])
    folders: set[str] = field(default_factory=set[str])
    """Those that came or went. Even one with no module in it can be imported."""
    through_links: bool = False
    """Something changed that also has another path."""

    def __bool__(self) -> bool:
        return bool(self.edited) or self.alters_imports

    @property
    def alters_imports(self) -> bool:
        return bool(self.added or self.removed or self.folders or self.through_links)


def _stamp(file: str | Path) -> tuple[int, int]:
    status = os.lstat(file)
    return status.st_size, status.st_ctime_ns


class Mirror:
    def __init__(self, root: Path, is_read: Callable[[Snapshot, str], bool]) -> None:
        self.root = root
        self._is_read = is_read
        self._tree: Tree = {}
        self._folders: set[str] = set()
        self._files: set[str] = set()
        self._stamps: dict[str, tuple[int, int]] = {}
        self._links: set[str] = set()
        self._link_targets: set[str] = set()
        self._last_write = 0

    def show(self, snapshot: Snapshot) -> Changes:
        """Copy the files whose blob ids differ from those that the folder holds."""
        old, new = self._tree, snapshot.tree
        if new is old:
            return Changes()
        differing = [p for p, entry in new.items() if (e := old.get(p)) is not entry and e != entry]
        stale = self._files.intersection([*differing, *(old.keys() - new.keys())])
        links = {path for path in differing if new[path].mode == LINK}
        fresh = {path for path in differing if path in links or self._is_read(snapshot, path)}
        fresh = {path for path in fresh if os.path.lexists(snapshot.root / path)}
        folders = {one for one in self._folders ^ snapshot.folders if not paths.escapes(one)}

        for path in stale:
            (self.root / path).unlink()
        for folder in folders & self._folders:
            shutil.rmtree(self.root / folder, ignore_errors=True)
        for folder in folders - self._folders:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for path in fresh:
            self._copy(snapshot.root / path, self.root / path)
            self._stamps[path] = _stamp(self.root / path)

        self._tree, self._folders = new, set(snapshot.folders)
        self._files -= stale
        self._files |= fresh
        links_changed = bool(links or self._links & stale)
        if links_changed:
            self._follow_links((self._links - stale) | (links & fresh))
        aliased = any(
            paths.is_within(path, to) for to in self._link_targets for path in stale | fresh
        )
        return Changes(
            sorted(stale & fresh),
            sorted(fresh - stale),
            sorted(stale - fresh),
            folders,
            links_changed or aliased,
        )

    def is_intact(self) -> bool:
        """Whether every file is still as it was copied."""
        root = f"{self.root}/"
        try:
            return all(_stamp(root + path) == self._stamps[path] for path in self._files)
        except OSError:
            return False

    def _copy(self, source: Path, target: Path) -> None:
        shutil.copyfile(source, target, follow_symlinks=False)
        if not source.is_symlink():
            # The file system's clock is coarse, and ty takes an equal time for equal content.
            self._last_write = max(time.time_ns(), self._last_write + 1000)
            os.utime(target, ns=(self._last_write, self._last_write))

    def _follow_links(self, links: set[str]) -> None:
        root = os.path.realpath(self.root)
        ends = (os.path.relpath(os.path.realpath(self.root / link), root) for link in links)
        self._links = links
        self._link_targets = {paths.join(Path(end).as_posix()) for end in ends}
