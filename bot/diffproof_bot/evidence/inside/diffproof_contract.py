"""Whether an annotation allows a value. The answer is None where that cannot be told."""

from __future__ import annotations

import inspect
import sys
import types
import typing
from collections import abc
from typing import Any, Optional

from diffproof_source import is_a

UNKNOWN: Any = inspect.Parameter.empty
PROMOTIONS: dict[object, tuple[type, ...]] = {float: (int, float), complex: (int, float, complex)}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
Fit = Optional[bool]


class Names(dict):  # pyright: ignore[reportMissingTypeArgument]
    """A module's names, and for those that only a type checker sees, a likely meaning."""

    def __init__(self, known: dict[str, Any]) -> None:
        self.known = known

    def __missing__(self, name: str) -> Any:
        for names in (self.known, vars(sys.modules["builtins"]), vars(typing)):
            if name in names:
                return names[name]
        return {"t": typing, "typing": typing}.get(name, Unresolved)


class Unresolved:
    """Stands for a type that cannot be had. No value that we make up is taken to be one."""

    def __class_getitem__(cls, _: object) -> type:
        return cls


def resolved(hint: Any, names: dict[str, Any]) -> Any:
    for _ in range(3):  # A quoted annotation may be quoted once more by `from __future__`.
        text = getattr(hint, "__forward_arg__", hint)
        if not isinstance(text, str):
            break
        try:
            hint = eval(text, {}, Names(names))
        except Exception:
            return Unresolved
    return hint


def field_hint(owner: object, name: str) -> Any:
    for kind in type(owner).__mro__:
        constructor = inspect.unwrap(vars(kind).get("__init__", len))
        for hints in (
            vars(kind).get("__annotations__"),
            getattr(constructor, "__annotations__", 0),
        ):
            if isinstance(hints, dict) and name in hints:
                return resolved(hints[name], vars(sys.modules.get(kind.__module__, typing)))
    return UNKNOWN


def fits(value: Any, hint: Any, names: dict[str, Any]) -> Fit:
    hint = resolved(hint, names)
    origin: Any = typing.get_origin(hint)
    parts = typing.get_args(hint)
    if hint in (UNKNOWN, Any, object) or isinstance(hint, typing.TypeVar):
        bound = getattr(hint, "__bound__", None)
        return fits(value, bound, names) if bound else None
    if hasattr(hint, "__metadata__"):  # `Annotated` may narrow it in ways that we cannot read.
        return fits(value, parts[0], names) and None
    if hasattr(hint, "__supertype__"):
        return fits(value, hint.__supertype__, names) and None
    if hasattr(hint, "__value__") and origin is None:
        return fits(value, hint.__value__, names)
    if origin in UNIONS:
        options = [fits(value, part, names) for part in parts]
        return True if True in options else None if None in options else False
    if origin is typing.Literal:
        return any(type(value) is type(part) and value == part for part in parts)
    kind = type(None) if hint is None else origin or hint
    if not isinstance(kind, type):
        return None
    if hasattr(kind, "__total__"):
        return _fits_a_typed_dict(value, kind)
    try:
        if not is_a(value, PROMOTIONS.get(kind, kind)):
            return False
    except TypeError:  # A protocol.
        return None if type(value).__module__ != "builtins" else False
    return all_fit(fits(item, part, names) for item, part in _items(value, kind, parts))


def _fits_a_typed_dict(value: Any, kind: Any) -> Fit:
    hints, names = kind.__annotations__, vars(sys.modules.get(kind.__module__, typing))
    required = set(getattr(kind, "__required_keys__", hints))
    if not (is_a(value, dict) and required <= set(value) <= set(hints)):
        return False
    return all_fit(fits(part, hints[key], names) for key, part in value.items())


def _items(value: Any, kind: type, parts: tuple[Any, ...]) -> list[tuple[Any, Any]]:
    """Each with the annotation that it must fit."""
    if is_a(value, dict) and issubclass(kind, abc.Mapping):
        hints = parts if len(parts) == 2 else (UNKNOWN, UNKNOWN)
        return [pair for item in list(value.items())[:100] for pair in zip(item, hints)]
    if kind is tuple and parts and parts[-1] is not ...:
        return list(zip(value, parts)) if len(value) == len(parts) else [(None, Unresolved)]
    if type(value) in (list, tuple, set, frozenset, dict) or (parts and type(value) is str):
        return [(item, parts[0] if parts else UNKNOWN) for item in list(value)[:100]]
    return []


def all_fit(answers: abc.Iterable[Fit]) -> Fit:
    found = set(answers)
    return False if False in found else None if None in found else True
