"""A forge's own diff of a pull request, which decides where a comment may stand."""

import re
from dataclasses import dataclass
from functools import cached_property

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")


@dataclass(frozen=True)
class Anchor:
    path: str
    old_path: str
    line: int | None
    """None on a removed line."""
    old_line: int | None
    """None on an added line."""
    start: int | None = None
    """The first line, if it spans several."""


@dataclass(frozen=True)
class _Row:
    hunk: int
    old: int | None
    new: int | None
    place: int
    """Its line at the head or, if it was removed, the one that follows."""


class FileDiff:
    def __init__(self, path: str, old_path: str, patch: str) -> None:
        self._paths = path, old_path
        self._patch = patch

    @cached_property
    def _rows(self) -> list[_Row]:
        rows: list[_Row] = []
        hunk = old = new = 0
        for text in self._patch.split("\n"):
            if header := _HUNK.match(text):
                hunk, old, new = hunk + 1, int(header[1]), int(header[2])
            elif hunk and text[:1] in ("+", "-", " "):
                was, stays = text[0] != "+", text[0] != "-"
                rows.append(_Row(hunk, old if was else None, new if stays else None, new))
                old, new = old + was, new + stays
        return rows

    @cached_property
    def _at_head(self) -> dict[int, _Row]:
        return {row.new: row for row in self._rows if row.new}

    def spanning(self, lines: range) -> Anchor | None:
        """Both ends must lie in one hunk."""
        first, last = self._at_head.get(lines[0]), self._at_head.get(lines[-1])
        if not (first and last and first.hunk == last.hunk):
            return None
        return Anchor(*self._paths, last.new, last.old, first.new if len(lines) > 1 else None)

    def change_nearest(self, line: int) -> Anchor | None:
        """A cause names a definition's first line, so what was changed is more often below."""

        def distance(row: _Row) -> tuple[int, bool]:
            return max(row.place - line, 4 * (line - row.place)), row.new is None

        changed = [row for row in self._rows if not (row.old and row.new)]
        if not changed:
            return None
        row = min(changed, key=distance)
        return Anchor(*self._paths, row.new, row.old)
