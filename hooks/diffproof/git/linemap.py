"""Which lines of a file a change kept, and where they went."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import accumulate

# difflib is cubic at worst. It gets this many steps for each line, and some more for small files.
_STEPS_PER_LINE = 40
_SPARE_STEPS = 50_000

Pair = tuple[int, int]
"""The index of an old line, and that of the same line among the new."""


class LineMap:
    """Lines count from 1. A line that only changed in spacing counts as kept."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        kept = _kept(_squeeze(old), _squeeze(new), [_unique_lines, _repeated_lines], _SPARE_STEPS)
        self.old_to_new = {before + 1: after + 1 for before, after in kept}
        self.new_to_old = {line: old_line for old_line, line in self.old_to_new.items()}
        self._replacements: dict[int, range] = {}
        self._run_starts = [1]
        last = 0, 0
        for pair in [*self.old_to_new.items(), (len(old) + 1, len(new) + 1)]:
            removed, written = range(last[0] + 1, pair[0]), range(last[1] + 1, pair[1])
            if removed or written:
                self._replacements.update(dict.fromkeys(removed, written))
                self._run_starts.append(pair[0])
            last = pair

    def counterpart(self, old_line: int) -> range:
        """The new lines that stand where the old one stood; empty if it was only removed."""
        if (line := self.old_to_new.get(old_line)) is not None:
            return range(line, line + 1)
        return self._replacements.get(old_line, range(1, 1))

    def unedited_since(self, old_line: int) -> int:
        """The first of the old lines that lead up to this kept one with no edit between."""
        return self._run_starts[bisect.bisect_right(self._run_starts, old_line) - 1]


Splitter = Callable[[list[str], list[str]], list[Pair]]


def _squeeze(lines: Sequence[str]) -> list[str]:
    return ["".join(line.split()) for line in lines]


def _kept(old: list[str], new: list[str], splitters: list[Splitter], spare: int = 0) -> list[Pair]:
    shortest = min(len(old), len(new))
    top = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    rest = shortest - top
    bottom = next((i for i in range(rest) if old[-1 - i] != new[-1 - i]), rest)
    old_end, new_end = len(old) - bottom, len(new) - bottom
    before, after = old[top:old_end], new[top:new_end]
    try:
        middle = [] if set(before).isdisjoint(after) else _Matcher(before, after, spare).pairs()
    except _TooSlowError:
        middle = list(_kept_between(before, after, splitters)) if splitters else []
    return [
        *((i, i) for i in range(top)),
        *((top + i, top + j) for i, j in middle),
        *((old_end + i, new_end + i) for i in range(bottom)),
    ]


def _kept_between(old: list[str], new: list[str], splitters: list[Splitter]) -> Iterator[Pair]:
    """Patience diff: fix the longest series of pairs that is in order, then compare the gaps."""
    i = j = 0
    for pair in [*_longest_in_order(splitters[0](old, new)), (len(old), len(new))]:
        gap = _kept(old[i : pair[0]], new[j : pair[1]], splitters[1:])
        yield from ((i + before, j + after) for before, after in gap)
        if pair[0] < len(old):
            yield pair
        i, j = pair[0] + 1, pair[1] + 1


def _unique_lines(old: list[str], new: list[str]) -> list[Pair]:
    before, after = Counter(old), Counter(new)
    return [(i, j) for i, j in _repeated_lines(old, new) if before[old[i]] == after[new[j]] == 1]


def _repeated_lines(old: list[str], new: list[str]) -> list[Pair]:
    """The first occurrence of a line with the first, the second with the second, and so on."""
    places: dict[str, list[int]] = defaultdict(list)
    for j in reversed(range(len(new))):
        places[new[j]].append(j)
    return [(i, places[line].pop()) for i, line in enumerate(old) if line and places[line]]


def _longest_in_order(pairs: list[Pair]) -> list[Pair]:
    ends: list[int] = []
    lengths: list[int] = []
    for _, j in pairs:
        lengths.append(bisect.bisect_left(ends, j))
        ends[lengths[-1] : lengths[-1] + 1] = [j]
    series: list[Pair] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(series) - 1:
            series.append(pair)
    return series[::-1]


class _TooSlowError(Exception):
    pass


class _Matcher(SequenceMatcher[str]):
    """Gives up once it has taken too many steps."""

    def __init__(self, old: list[str], new: list[str], spare: int) -> None:
        super().__init__(lambda line: not line, old, new, autojunk=False)
        counts = Counter(filter(None, new))
        self._steps_up_to = [0, *accumulate(1 + counts[line] for line in old)]
        self._steps_left = spare + _STEPS_PER_LINE * (len(old) + len(new))

    def pairs(self) -> list[Pair]:
        return [(i + k, j + k) for i, j, size in self.get_matching_blocks() for k in range(size)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self._steps_left -= self._steps_up_to[-1 if ahi is None else ahi] - self._steps_up_to[alo]
        if self._steps_left < 0:
            raise _TooSlowError
        return super().find_longest_match(alo, ahi, blo, bhi)
