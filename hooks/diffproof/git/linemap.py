"""Which lines of a file a change kept, and where they went."""

from collections.abc import Sequence
from difflib import SequenceMatcher

# Past this, frequent lines stop serving as anchors, which keeps the comparison near linear.
_EXACT_UP_TO_LINES = 1500


class LineMap:
    """Lines count from 1. A line that only changed in spacing counts as kept."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.old_to_new: dict[int, int] = {}
        self._replacements: dict[int, range] = {}
        for tag, old_start, old_end, new_start, new_end in _compare(_squeeze(old), _squeeze(new)):
            old_lines = range(old_start + 1, old_end + 1)
            new_lines = range(new_start + 1, new_end + 1)
            if tag == "equal":
                self.old_to_new.update(zip(old_lines, new_lines, strict=True))
            else:
                self._replacements.update(dict.fromkeys(old_lines, new_lines))
        self.new_to_old = {line: old_line for old_line, line in self.old_to_new.items()}

    def counterpart(self, old_line: int) -> range:
        """The new lines that stand where the old one stood; empty if it was only removed."""
        if (line := self.old_to_new.get(old_line)) is not None:
            return range(line, line + 1)
        return self._replacements.get(old_line, range(1, 1))


def _squeeze(lines: Sequence[str]) -> list[str]:
    return ["".join(line.split()) for line in lines]


def _compare(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    shortest = min(len(old), len(new))
    top = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    rest = shortest - top
    bottom = next((i for i in range(rest) if old[-1 - i] != new[-1 - i]), rest)
    old_end, new_end = len(old) - bottom, len(new) - bottom
    matcher = SequenceMatcher(
        lambda line: not line,
        old[top:old_end],
        new[top:new_end],
        autojunk=new_end - top > _EXACT_UP_TO_LINES,
    )
    middle = [
        (tag, a + top, b + top, c + top, d + top) for tag, a, b, c, d in matcher.get_opcodes()
    ]
    return [("equal", 0, top, 0, top), *middle, ("equal", old_end, len(old), new_end, len(new))]
