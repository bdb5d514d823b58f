"""Finding known values in a text: in any case, escaped, or cut short.

The work grows with the text and with the values, and not with their product.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, quote_plus

from diffproof.masking import Span, is_ordinary, looks_generated

SHORTEST = 4

# Values are recognised by their slices of this length.
_SLICE = 8
_LONG_PART = 24
_SHORTEST_AT_A_CUT = 3
_ELLIPSIS = re.compile(r"\.\.\.|…|\[\d+ chars\]")
# Once pytest has skipped what two strings share, a line of its diff starts or ends within them.
_SKIPPED = re.compile(r"identical (?:leading|trailing) characters")
_DIFF_LINE = re.compile(r"(?m)^E?[ \t]*[-+] (.*)")
_ENDS_IN_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9a-f]{2})\Z")


class KnownSecrets:
    def __init__(
        self, values: Iterable[str], is_public: Callable[[str], bool] = lambda value: False
    ) -> None:
        """`is_public` can take a value back, and is asked only about those that a text holds."""
        self._is_public = is_public
        self._values: dict[str, str] = {}
        """By each of its spellings."""
        self._lengths: dict[str, set[int]] = defaultdict(set)
        """Of the spellings, by their start."""
        self._slices: dict[str, str] = {}
        """The shortest spelling that holds each."""
        self._starts: dict[str, str] = {}
        self._ends: dict[str, str] = {}
        for value in values:
            self._values |= dict.fromkeys(
                _spellings(value) if len(value) >= SHORTEST else (), value
            )
        for spelling in sorted(self._values, key=lambda text: (-len(text), text)):
            self._lengths[spelling[:SHORTEST]].add(len(spelling))
            for start in range(len(spelling) - _SLICE + 1):
                self._slices[spelling[start : start + _SLICE]] = spelling
            for length in range(_SHORTEST_AT_A_CUT, min(_SLICE, len(spelling))):
                self._starts[spelling[:length]] = self._ends[spelling[-length:]] = spelling

    def whole(self, text: str) -> list[Span]:
        """For source code, where nothing is cut short."""
        return list(self._whole(_folded(text))) if self._values else []

    def spans(self, text: str) -> list[Span]:
        """Parts of values too."""
        if not self._values:
            return []
        folded = _folded(text)
        cuts = [found.span() for found in _ELLIPSIS.finditer(text)]
        lines = [m.span(1) for m in _DIFF_LINE.finditer(text)] if _SKIPPED.search(text) else []
        starts = {end for _, end in cuts} | {start for start, _ in lines}
        ends = {start for start, _ in cuts} | {end for _, end in lines}
        parts = (*self._parts(text, folded, starts, ends), *self._stubs(folded, starts, ends))
        telling = (part for part in parts if not is_ordinary(text[part.start : part.end]))
        return [*self._whole(folded), *telling]

    def _whole(self, folded: str) -> Iterator[Span]:
        for start in range(len(folded) - SHORTEST + 1):
            for length in self._lengths.get(folded[start : start + SHORTEST], ()):
                spelling = folded[start : start + length]
                if spelling in self._values and self._counts(spelling):
                    # A short word or number is in many longer ones.
                    is_distinct = length >= 12 or not (spelling.isalpha() or spelling.isdigit())
                    if is_distinct or _stands_apart(folded, start, start + length):
                        yield Span(start, start + len(spelling))

    def _parts(self, text: str, folded: str, starts: set[int], ends: set[int]) -> Iterator[Span]:
        """Ordinary text shares words with a value, so those count only at a cut, or in bulk."""
        for start, end, holders in self._runs(folded):
            part = folded[start:end]
            is_most = len(part) >= _LONG_PART or any(
                len(part) >= max(12, 0.7 * len(holder)) and part in holder for holder in holders
            )
            is_cut = any(at in starts or at in ends for at in range(start, end + 1))
            if (
                is_cut
                or looks_generated(text[start:end])
                or (is_most and not self._is_public(part))
            ):
                yield Span(start, end)

    def _runs(self, folded: str) -> list[tuple[int, int, set[str]]]:
        """Of overlapping slices, each with the spellings that they come from."""
        runs: list[tuple[int, int, set[str]]] = []
        for at in range(len(folded) - _SLICE + 1):
            if (spelling := self._slices.get(folded[at : at + _SLICE])) and self._counts(spelling):
                start, _, holders = runs.pop() if runs and at < runs[-1][1] else (at, 0, set[str]())
                holders.add(spelling)
                runs.append((start, at + _SLICE, holders))
        return runs

    def _stubs(self, folded: str, starts: set[int], ends: set[int]) -> Iterator[Span]:
        """What is left of a value beside a cut may be shorter than a slice."""
        for length in range(_SHORTEST_AT_A_CUT, _SLICE):
            for end in ends:
                start = max(0, end - length)
                spelling = self._starts.get(folded[start:end])
                if spelling and self._counts(spelling) and _is_edge(folded, start):
                    yield Span(start, end)
            for start in starts:
                end = min(start + length, len(folded))
                spelling = self._ends.get(folded[start:end])
                if spelling and self._counts(spelling) and _is_edge(folded, end):
                    yield Span(start, end)

    def _counts(self, spelling: str) -> bool:
        return not self._is_public(self._values[spelling])


def _spellings(value: str) -> set[str]:
    spellings = {value, value.upper(), value.lower(), " ".join(value.split())}
    if not re.fullmatch(r"[A-Za-z0-9_.-]*", value):
        for text in spellings.copy():
            raw = text.encode(errors="replace")
            spellings |= {quote(raw), quote(raw, safe=""), quote_plus(raw), *_escaped(text)}
        spellings |= {again for text in spellings for again in _escaped(text)}
    return {_folded(text) for text in spellings if len(text) >= SHORTEST}


def _escaped(text: str) -> set[str]:
    # With a double quote in it, a repr escapes the single ones.
    reprs = (repr(text), ascii(text), repr(text.encode(errors="replace"))[1:])
    mixed = repr(f'"{text}')[1:]
    dumps = (json.dumps(text), json.dumps(text, ensure_ascii=False))
    return {quoted[1:-1] for quoted in (*reprs, mixed, *dumps)}


def _folded(text: str) -> str:
    """In lower case, with every character in its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")  # noqa: RUF001


def _stands_apart(folded: str, start: int, end: int) -> bool:
    return _is_edge(folded, start) and _is_edge(folded, end)


def _is_edge(folded: str, at: int) -> bool:
    """Whether no word and no number goes on across this place."""
    pair = folded[at - 1 : at + 1] if at else ""
    is_inside = len(pair) == 2 and (pair.isalpha() or pair.isdigit())
    return not is_inside or bool(_ENDS_IN_ESCAPE.search(folded, max(0, at - 3), at))
