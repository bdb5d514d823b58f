"""What a caller can see of a value, as a flat table that two processes can compare.

A key is a path such as `result['rows'][0].name`. Private attributes, addresses and the order of
dicts and sets are left out. `behavior/comparison.py` reads the table.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import hashlib
import io
import itertools
import re
import types
from collections import abc
from typing import Any

from diffproof_source import (
    DICTS,
    SCALARS,
    VALUE_TYPES,
    Writer,
    class_of,
    fields_of,
    is_a,
    is_just,
    plain_source,
    stored_in,
)

TEXT = "__str__()"
MOST_ITEMS = 25
DEEPEST = 6
DEEPEST_PROPERTY = 1
LONGEST_TEXT = 3000
# What moves when the code does: addresses, and the lines in a traceback or a warning.
INCIDENTAL = re.compile(r"(?<=\bat 0x)[0-9a-f]{6,}|(?<=\.py\", line )\d+|(?<=\.py:)\d+")
FRACTION = re.compile(r"\d+\.\d{9,}")
CODE = (types.FunctionType, types.MethodType, types.ModuleType, types.BuiltinFunctionType)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def shortened(text: str) -> str:
    """The dots mark a cut, beside which the rest of a secret is still recognised."""
    text = INCIDENTAL.sub("_", text)
    return f"{text[:LONGEST_TEXT]}...#{digest(text)}" if len(text) > LONGEST_TEXT else text


class Yielded(list):  # pyright: ignore[reportMissingTypeArgument]
    """What an iterator gave."""


SEQUENCES: tuple[Any, ...] = (Yielded, list, tuple, collections.deque)


class Reader:
    def __init__(self, is_own: abc.Callable[[type], bool], *, runs_code: bool) -> None:
        """With `runs_code` it also reads the properties and `str` of the project's objects."""
        self._is_own = is_own
        self._runs_code = runs_code
        self.computed: set[str] = set()
        """The paths that it has read by running code."""

    def table(self, name: str, value: object, room: int) -> dict[str, str]:
        """Nearest parts first, in about `room` rows."""
        rows: dict[str, str] = {}
        pending: collections.deque[tuple[str, Any, int, tuple[int, ...]]] = collections.deque()
        pending.append((name, value, 0, ()))
        while pending and len(rows) < 2 * room:
            path, part, depth, around = pending.popleft()
            if type(part) in SCALARS:
                rows[path] = _scalar(part)
            elif len(rows) >= room or depth > DEEPEST:
                rows.update(_summary(path, part))
            elif id(part) not in around:
                try:
                    rows[path], inner = self._read(path, part, depth)
                except Exception:  # It changed under us, or its own code failed.
                    continue
                if len(inner) == MOST_ITEMS and is_just(part, list, tuple):
                    rows.update(_summary(f"{path}[{MOST_ITEMS}:]", part[MOST_ITEMS:]))
                around = (*around, id(part))
                pending += [(path + step, each, depth + 1, around) for step, each in inner]
        return rows

    def _read(self, path: str, value: Any, depth: int) -> tuple[str, list[tuple[str, Any]]]:
        """Its own row, and its parts."""
        kind = class_of(value)
        if is_a(value, enum.Enum):
            return repr(value.value) if is_a(value, (int, str)) else f"member {value.name}", []
        if kind in VALUE_TYPES:
            return shortened(repr(value)), []
        if is_a(value, (str, bytes, int, float)):
            scalar: Any = next(base for base in kind.__mro__ if base in SCALARS)
            return shortened(scalar.__repr__(value)), []
        if kind in (set, frozenset):
            return shortened(plain_source(set(value)) or f"set of {len(value)}"), []
        if is_a(value, (io.StringIO, io.BytesIO)):
            return self._label(kind), [(".getvalue()", value.getvalue())]
        if is_a(value, (type, *CODE)) or kind.__module__ == "unittest.mock":
            return f"<?{kind.__name__}>", []
        may_ask = self._runs_code and self._is_own(kind)
        if is_a(value, DICTS) or (may_ask and is_a(value, abc.Mapping)):
            self.computed.update([] if is_a(value, dict) else [path])
            stored: Any = dict if is_a(value, dict) else kind
            return _mapping(dict(stored.items(value)))
        for sequence in SEQUENCES:
            if is_a(value, sequence):
                items = itertools.islice(sequence.__iter__(value), MOST_ITEMS)
                label = "iterator" if sequence is Yielded else sequence.__name__
                parts = [(f"[{at}]", item) for at, item in enumerate(items)]
                return f"{label} of {sequence.__len__(value)}", parts
        if not (self._is_own(kind) or kind is types.SimpleNamespace):
            return self._label(kind), _known_parts(value, kind)
        parts = sorted(self._fields(value).items(), key=lambda field: field[0])
        if may_ask and depth <= DEEPEST_PROPERTY:
            parts += (computed := self._computed(value, kind))
            self.computed.update(f"{path}.{name}" for name, _ in computed)
        return self._label(kind), [(f".{name}", part) for name, part in parts]

    def _fields(self, value: object) -> dict[str, Any]:
        return fields_of(value)

    def _label(self, kind: type) -> str:
        """With its bases. A question mark says that its name is no promise."""
        is_named = self._is_own(kind) and not kind.__name__.startswith("_")
        return f"<{'' if is_named else '?'}{_lineage(kind)}>"

    def _computed(self, value: Any, kind: type) -> list[tuple[str, Any]]:
        found: dict[str, Any] = {}
        for name in (
            name for owner in kind.__mro__ if self._is_own(owner) for name in _asks(owner)
        ):
            with contextlib.suppress(Exception):
                found[name] = str(value) if name == TEXT else getattr(value, name)
        return list(found.items())


class PrivateReader(Reader):
    """For telling whether two inputs are the same, and never for comparing what comes of them."""

    def _fields(self, value: object) -> dict[str, Any]:
        return stored_in(value)


@functools.lru_cache(None)
def _lineage(kind: type) -> str:
    return "|".join(each.__name__ for each in kind.__mro__[:-1])


@functools.lru_cache(None)
def _asks(kind: type) -> list[str]:
    """The public properties that a class defines, and whether it has a text."""
    members = vars(kind).items()
    names = [name for name, each in members if is_a(each, (property, functools.cached_property))]
    return sorted(n for n in names if not n.startswith("_")) + [TEXT] * ("__str__" in vars(kind))


def _known_parts(value: Any, kind: type) -> list[tuple[str, Any]]:
    """Of a library's object, which is opaque unless it is a web response or an array."""
    if kind.__module__ == "numpy" and hasattr(kind, "tolist") and value.size < 10_000:
        return [(".tolist()", value.tolist())]
    if not any(base.__name__.endswith(("Response", "ResponseBase")) for base in kind.__mro__):
        return []
    found: list[tuple[str, Any]] = []
    for name in ("status_code", "url", "content", "body", "data"):
        with contextlib.suppress(Exception):
            if name == "status_code" or not _is_streamed(value):
                found.append((f".{name}", getattr(value, name)))
    return found


def _is_streamed(response: object) -> bool:
    """To read its body would use it up."""
    return any(getattr(response, flag, False) for flag in ("streaming", "is_streamed"))


def _mapping(items: dict[Any, Any]) -> tuple[str, list[tuple[str, Any]]]:
    keyed = {
        repr(key) if type(key) is str else plain_source(key): part for key, part in items.items()
    }
    keys = sorted(key for key in keyed if key)
    parts = [(f"[{key}]", keyed[key]) for key in keys[: 4 * MOST_ITEMS] if len(key) < 200]
    return shortened(f"dict of {len(items)}: {', '.join(keys)}"), parts


def _scalar(value: object) -> str:
    text = Writer().write(value) if is_just(value, int, float) else repr(value)
    return shortened(text) if len(text) > 8 else text


def _summary(path: str, value: Any) -> dict[str, str]:
    """One row for a whole sequence of plain data, where there is no room for more."""
    text = plain_source(value) if is_just(value, list, tuple) else None
    if text is None or "{" in text:
        return {}
    rounded = FRACTION.sub(lambda number: f"{float(number[0]):.6g}", INCIDENTAL.sub("_", text))
    return {f"{path}#": digest(re.sub(r"(?<=\d)\.0\b", "", rounded))}
