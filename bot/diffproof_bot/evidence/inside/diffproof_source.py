"""Values as source text, for a person to read and for a test to be written with."""

from __future__ import annotations

import collections
import contextlib
import datetime
import decimal
import enum
import fractions
import functools
import inspect
import math
import pathlib
import uuid
from typing import Any

SCALARS = (type(None), bool, int, float, complex, str, bytes)
# Their `repr` says all about them. With each stands the import that it needs.
VALUE_TYPES: dict[type, str] = {
    datetime.date: "import datetime",
    datetime.datetime: "import datetime",
    datetime.time: "import datetime",
    datetime.timedelta: "import datetime",
    decimal.Decimal: "from decimal import Decimal",
    fractions.Fraction: "from fractions import Fraction",
    pathlib.PosixPath: "from pathlib import PosixPath",
    uuid.UUID: "from uuid import UUID",
    bytearray: "",
    range: "",
}
DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}
PLAIN = {*SCALARS, *VALUE_TYPES, *DICTS, *BRACKETS}
NAMES = {"datetime": datetime, **{kind.__name__: kind for kind in list(VALUE_TYPES)[4:]}}
"""What the source of plain data may refer to."""
MOST_VALUES = 2000
DEEPEST = 12


def fields_of(value: object) -> dict[str, Any]:
    """The public ones."""
    return {name: part for name, part in stored_in(value).items() if str(name)[:1] not in ("_", "")}


def stored_in(value: object) -> dict[str, Any]:
    """The attributes that an object stores. It runs none of the object's code."""
    found: dict[str, Any] = {}
    for slot in slots_of(type(value)):
        with contextlib.suppress(AttributeError):
            found[slot.__name__] = slot.__get__(value)
    with contextlib.suppress(AttributeError, TypeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return found


@functools.lru_cache(None)
def slots_of(kind: type) -> list[Any]:
    owners = (owner for owner in kind.__mro__ if "__slots__" in vars(owner))
    return [m for owner in owners for m in vars(owner).values() if inspect.ismemberdescriptor(m)]


def is_a(value: object, kinds: Any) -> bool:
    """Unlike `isinstance`, it does not wake a lazy object, nor believe a mock."""
    return issubclass(type(value), kinds)


def class_of(value: object) -> Any:
    return type(value)


def is_just(value: object, *kinds: type) -> bool:
    """One of these, and no subclass."""
    return type(value) in kinds


class Writer:
    """Writes values, and notes what it takes to run the text."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.is_runnable = True
        self.is_plain = True
        """It has met nothing but built-in data."""
        self._room = MOST_VALUES

    def write(self, value: Any, depth: int = 0) -> str:
        kind = class_of(value)
        self._room -= 1
        if self._room < 0 or depth > DEEPEST:
            self.is_plain = self.is_runnable = False
            return "..."
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if kind is int and value.bit_length() > 4000:
            return hex(value)
        if kind in SCALARS or kind in VALUE_TYPES:
            self.imports.update(filter(None, [VALUE_TYPES.get(kind)]))
            return repr(value)
        if kind in DICTS:
            parts = self._each([part for item in value.items() for part in item], depth)
            return f"{{{', '.join(map('{}: {}'.format, parts[::2], parts[1::2]))}}}"
        if kind in BRACKETS:
            return self._collection(kind, self._each(list(value), depth))
        self.is_plain = False
        return self._instance(value, kind, depth)

    def _each(self, values: list[Any], depth: int) -> list[str]:
        return [self.write(value, depth + 1) for value in values[: max(self._room, 0) + 2]]

    def _collection(self, kind: type, parts: list[str]) -> str:
        opening, closing = BRACKETS[kind]
        if opening == "{" and not parts:
            return f"{kind.__name__}()"
        inner = ", ".join(sorted(parts) if opening == "{" else parts)
        text = opening + inner + "," * (kind is tuple and len(parts) == 1) + closing
        return f"frozenset({text})" if kind is frozenset else text

    def _instance(self, value: Any, kind: Any, depth: int) -> str:
        if is_a(value, type):
            return self._class(value)
        if is_a(value, enum.Enum):
            return f"{self._class(kind)}.{value.name}"
        fields = dict(zip(kind._fields, value)) if is_record(value) else fields_of(value)
        if depth < 3 and _parameters_of(kind) == set(fields):
            parts = (f"{name}={self.write(part, depth + 1)}" for name, part in fields.items())
            return f"{self._class(kind)}({', '.join(parts)})"
        self.is_runnable = False
        return f"<{kind.__name__}>"

    def _class(self, kind: type) -> str:
        if "<" in kind.__qualname__:
            self.is_runnable = False
            return kind.__name__
        if kind.__module__ != "builtins":
            self.imports.add(f"from {kind.__module__} import {kind.__qualname__.split('.')[0]}")
        return kind.__qualname__


def is_record(value: object) -> bool:
    return is_a(value, tuple) and hasattr(type(value), "_fields")


@functools.lru_cache(None)
def _parameters_of(kind: Any) -> set[str] | None:
    """Where they are just an object's fields, as in a dataclass, it can be written as a call."""
    try:
        names = set(inspect.signature(kind).parameters)
    except (TypeError, ValueError):
        return None
    return names if len(names) <= 8 and kind.__module__ != "builtins" else None


def plain_source(value: object) -> str | None:
    """None unless it is built-in data throughout."""
    writer = Writer()
    if type(value) not in PLAIN:
        return None
    text = writer.write(value, depth=3)
    return text if writer.is_plain else None
