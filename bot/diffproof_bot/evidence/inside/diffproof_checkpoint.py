"""Putting objects back as they were, so that one process can try many inputs on them.

A copy of the process for each input would be exact, and costs ten times as much. What this misses,
such as a module's variables, can at worst make a suspect that the fresh runs then clear.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import io
import logging
import types
from collections import abc
from typing import Any

from diffproof_source import SCALARS, class_of, is_a, slots_of

MOST_OBJECTS = 600
NATIVE = ("builtins", "_io", "_csv", "itertools", "sqlite3")
SHARED = (type, types.ModuleType, types.FunctionType, logging.Logger)
CONTAINERS: tuple[Any, ...] = (
    collections.OrderedDict,
    dict,
    list,
    set,
    collections.deque,
    bytearray,
)


class Checkpoint:
    def __init__(self, values: abc.Iterable[object], most: int = MOST_OBJECTS) -> None:
        self.is_whole = True
        """False if a value, or one of its own parts, gets used up."""
        self._steps: list[abc.Callable[[], object]] = []
        pending, known = [(value, 0) for value in values], {id(None)}
        for value, depth in pending:
            if id(value) not in known and len(known) < most and not is_a(value, SHARED):
                known.add(id(value))
                if (
                    depth < 2
                    and is_a(value, (abc.Iterator, abc.AsyncIterator))
                    and not _is_a_buffer(value)
                ):
                    self.is_whole = False
                with contextlib.suppress(Exception):
                    parts = self._save(value)
                    pending += ((part, depth + 1) for part in parts if type(part) not in SCALARS)
        self.size = len(known)

    def restore(self) -> None:
        for step in self._steps:
            with contextlib.suppress(Exception):
                step()

    def _save(self, value: Any) -> list[Any]:
        """Returns its parts."""
        parts: list[Any] = list(value) if is_a(value, tuple) else []
        if kind := next((kind for kind in CONTAINERS if is_a(value, kind)), None):
            parts = self._save_items(value, kind)
        if _is_a_buffer(value):
            self._steps.append(functools.partial(_refill, value, value.getvalue(), value.tell()))
        for slot in slots_of(class_of(value)):
            with contextlib.suppress(AttributeError):
                parts.append(slot.__get__(value))
                self._steps.append(functools.partial(slot.__set__, value, parts[-1]))
        with contextlib.suppress(AttributeError):
            parts += self._save_items(object.__getattribute__(value, "__dict__"), dict)
        return parts

    def _save_items(self, value: Any, kind: Any) -> list[Any]:
        is_mapping = kind in CONTAINERS[:2]
        items = list(kind.items(value) if is_mapping else kind.__iter__(value))
        fill = getattr(kind, "extend", None) or kind.update
        self._steps += functools.partial(kind.clear, value), functools.partial(fill, value, items)
        return [part for _, part in items] if is_mapping else items.copy()


def _is_a_buffer(value: object) -> bool:
    return is_a(value, (io.BytesIO, io.StringIO))


def _refill(buffer: Any, content: object, position: int) -> None:
    buffer.seek(0)
    buffer.truncate()
    buffer.write(content)
    buffer.seek(position)
