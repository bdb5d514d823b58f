"""Two snapshots compared: changed files, renames and line maps."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from diffproof.git import paths
from diffproof.git.linemap import LineMap
from diffproof.git.snapshot import Snapshot
from diffproof.git.tree import changed_paths

_RENAME_SIMILARITY = 0.5
# A line found in more removed files than this says nothing about which one was renamed.
_COMMON_LINE_FILES = 50


class Diff:
    def __init__(self, base: Snapshot, head: Snapshot) -> None:
        self.base = base
        self.head = head
        self.changed = {
            path for path in changed_paths(base.tree, head.tree) if not self._same_text(path)
        }
        self._line_maps: dict[str, LineMap] = {}

    def old_path(self, path: str) -> str | None:
        return path if path in self.base.python_files else self._renamed_from.get(path)

    def new_path(self, old_path: str) -> str | None:
        return old_path if old_path in self.head.python_files else self._renamed_to.get(old_path)

    def line_map(self, path: str) -> LineMap:
        """The map onto a file of the head."""
        if path not in self._line_maps:
            old_path = self.old_path(path)
            old_lines = self.base.lines(old_path) if old_path else []
            self._line_maps[path] = LineMap(old_lines, self.head.lines(path))
        return self._line_maps[path]

    def wrote(self, path: str, lines: Iterable[int]) -> bool:
        """Whether the change wrote any of these lines of the head."""
        if path not in self.changed:
            return False
        kept = self.line_map(path).new_to_old
        return any(line not in kept for line in lines)

    def removed(self, old_path: str, lines: Iterable[int]) -> bool:
        """Whether the change removed or rewrote any of these lines of the base."""
        if old_path not in self.changed:
            return False
        path = self.new_path(old_path)
        return path is None or any(line not in self.line_map(path).old_to_new for line in lines)

    def _same_text(self, path: str) -> bool:
        """True for a file that differs only in how it was saved, as under core.autocrlf."""
        base, head = self.base, self.head
        return (
            path in base.python_files
            and path in head.python_files
            and base.tree[path].mode == head.tree[path].mode
            and base.undecodable.get(path) == head.undecodable.get(path)
            and base.text(path) == head.text(path)
        )

    @cached_property
    def _renamed_from(self) -> dict[str, str]:
        return {new: old for old, new in self._renamed_to.items()}

    @cached_property
    def _renamed_to(self) -> dict[str, str]:
        removed = sorted(self.base.python_files - self.head.python_files)
        added = sorted(self.head.python_files - self.base.python_files) if removed else []
        old_lines = {path: _distinct_lines(self.base, path) for path in removed}
        holders: dict[str, list[str]] = defaultdict(list)
        identical: dict[tuple[str, str], list[str]] = defaultdict(list)
        for path, lines in old_lines.items():
            identical[self.base.tree[path].id, paths.name(path)].append(path)
            for line in lines:
                holders[line].append(path)

        renames: dict[str, str] = {}
        candidates: list[tuple[float, bool, str, str]] = []
        for new in added:
            if twins := identical.get((self.head.tree[new].id, paths.name(new))):
                renames[twins.pop(0)] = new
                continue
            lines = _distinct_lines(self.head, new)
            telling = (holders[line] for line in lines if len(holders[line]) <= _COMMON_LINE_FILES)
            for old, _ in Counter(path for found in telling for path in found).most_common(10):
                similarity = 2 * len(lines & old_lines[old]) / (len(lines) + len(old_lines[old]))
                if similarity >= _RENAME_SIMILARITY:
                    candidates.append((-similarity, paths.name(old) != paths.name(new), old, new))
        taken = set(renames.values())
        for _, _, old, new in sorted(candidates):
            if old not in renames and new not in taken:
                renames[old] = new
                taken.add(new)
        return renames


def _distinct_lines(snapshot: Snapshot, path: str) -> set[str]:
    return {"".join(line.split()) for line in snapshot.lines(path)} - {""}
