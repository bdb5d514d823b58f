"""Arguments for a counterexample: what it names is as it says, and the rest is made up to fit."""

from __future__ import annotations

import ast
import contextlib
import datetime
import decimal
import enum
import inspect
import pathlib
import types
import typing
import uuid
from collections import abc
from typing import Any

NOTHING: Any = inspect.Parameter.empty
NUMBERS, TEXTS = (1, 2, 7), ("a", "1", "word")
VARIANTS = len(NUMBERS)
DEEPEST = 8
PLAIN: dict[object, object] = {
    bytes: b"a",
    type(None): None,
    datetime.date: datetime.date(2020, 1, 1),
    datetime.datetime: datetime.datetime(2020, 1, 1),
    datetime.timedelta: datetime.timedelta(1),
    pathlib.Path: pathlib.Path("a"),
    uuid.UUID: uuid.UUID(int=1),
}


class Shape:
    """What the counterexample says about one value."""

    def __init__(self) -> None:
        self.value: Any = NOTHING
        self.length: int | None = None
        self.attributes: dict[str, Shape] = {}
        self.items: dict[Any, Shape] = {}

    @property
    def is_free(self) -> bool:
        return self.value is NOTHING and self.length is None and not (self.attributes or self.items)

    def part(self, node: ast.expr) -> Shape:
        if isinstance(node, ast.Name):
            return self.attributes.setdefault(node.id, Shape())
        if isinstance(node, ast.Attribute):
            return self.part(node.value).attributes.setdefault(node.attr, Shape())
        if isinstance(node, ast.Subscript):
            index: Any = node.slice
            key = ast.literal_eval(index.value if type(index).__name__ == "Index" else index)
            return self.part(node.value).items.setdefault(key, Shape())
        raise ValueError("an input is neither a parameter nor a part of one")


def shape_of(inputs: dict[str, Any]) -> Shape:
    """With the parameters as its attributes."""
    whole = Shape()
    for name, value in inputs.items():
        node = ast.parse(name, mode="eval").body
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "len":
            whole.part(node.args[0]).length = int(value)
        else:
            whole.part(node).value = value
    return whole


def hints_of(owner: Any) -> dict[str, Any]:
    extras = {"include_extras": True} if hasattr(typing, "Annotated") else {}
    try:
        return typing.get_type_hints(owner, **extras)  # pyright: ignore[reportArgumentType]
    except Exception:  # A name that only type checkers see.
        return {}


class Maker:
    def __init__(self, variant: int) -> None:
        self.variant = variant
        self.made_up = False

    def arguments(
        self, function: Any, shape: Shape, depth: int = 0
    ) -> tuple[list[Any], dict[str, Any], set[str]]:
        """Positional and keyword arguments, and the shape's names that they take care of."""
        is_class = inspect.isclass(function)
        hints = (
            {**hints_of(function), **hints_of(function.__init__)}
            if is_class
            else hints_of(function)
        )
        fields: dict[str, Any] = getattr(function, "model_fields", {}) if is_class else {}
        by_alias = {field.alias or name: name for name, field in fields.items()}
        positional: list[Any] = []
        keywords: dict[str, Any] = {}
        taken: set[str] = set()
        for word, parameter in inspect.signature(function).parameters.items():
            name = by_alias.get(word, word)
            part = shape.attributes.get(name, Shape())
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if part.is_free and parameter.default is not NOTHING:
                self.made_up = True
                if parameter.kind is parameter.POSITIONAL_ONLY:
                    positional.append(parameter.default)
                continue
            bounds = fields[name].metadata if name in fields else ()
            value = self.value(hints.get(name, parameter.annotation), part, depth, bounds)
            taken.add(name)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                keywords[word] = value
        return positional, keywords, taken

    def value(self, kind: Any, shape: Shape, depth: int, bounds: abc.Iterable[Any] = ()) -> Any:
        if shape.value is not NOTHING:
            return decimal.Decimal(str(shape.value)) if kind is decimal.Decimal else shape.value
        if depth > DEEPEST:
            raise ValueError("its arguments are nested too deeply")
        origin: Any = typing.get_origin(kind)
        parts = typing.get_args(kind)
        if hasattr(kind, "__metadata__"):
            inner = (b for one in kind.__metadata__ for b in (one, *getattr(one, "metadata", ())))
            return self.value(parts[0], shape, depth, [*bounds, *inner])
        if hasattr(kind, "__supertype__"):
            return self.value(kind.__supertype__, shape, depth, bounds)
        if origin is typing.Union or origin is getattr(types, "UnionType", NOTHING):
            options = [one for one in parts if one is not type(None)]
            return self.value(self.one_of(options), shape, depth, bounds)
        self.made_up = self.made_up or shape.is_free
        if origin is typing.Literal:
            return self.one_of(parts)
        kind = origin or kind
        if kind in (NOTHING, Any, object) or not inspect.isclass(kind):
            return self.unannotated(shape, depth)
        return self.instance(kind, parts, shape, depth + 1, list(bounds))

    def instance(
        self, kind: Any, parts: tuple[Any, ...], shape: Shape, depth: int, bounds: list[Any]
    ) -> Any:
        length = bound(bounds, "min_length") if shape.length is None else shape.length
        if kind in (int, float, decimal.Decimal):
            return kind(self.number(bounds))
        if kind in (str, bytes) and length is not None:
            return "a" * length if kind is str else b"a" * length
        if kind in (str, bool):
            return self.one_of(TEXTS if kind is str else (True, False))
        if isinstance(kind, enum.EnumMeta):
            return self.one_of(list(kind.__members__.values()))
        if kind in PLAIN:
            return PLAIN[kind]
        if kind is typing.get_origin(typing.Callable[[], None]):
            result = self.value(parts[-1] if parts else NOTHING, Shape(), depth)
            return lambda *_, **__: result  # pyright: ignore[reportUnknownLambdaType, reportUnknownVariableType]
        if hasattr(kind, "__total__"):  # A TypedDict.
            fields = hints_of(kind).items()
            return {
                key: self.value(one, shape.items.get(key, Shape()), depth) for key, one in fields
            }
        if kind.__module__ in ("builtins", "collections", "collections.abc", "_collections_abc"):
            return self.container(kind, parts, shape, depth, length)
        positional, keywords, taken = self.arguments(kind, shape, depth)
        made = kind(*positional, **keywords)
        for name in shape.attributes.keys() - taken:
            declared: Any = hints_of(kind).get(name) or getattr(made, name, NOTHING).__class__
            value = self.value(
                NOTHING if declared is type else declared, shape.attributes[name], depth
            )
            object.__setattr__(made, name, value)
        if shape.length is not None and len(made) != shape.length:
            raise ValueError(f"a {kind.__name__} of that length could not be made")
        return made

    def container(
        self, kind: Any, parts: tuple[Any, ...], shape: Shape, depth: int, length: int | None
    ) -> Any:
        def element(position: int, key: Any) -> Any:
            declared = parts[position] if position < len(parts) else NOTHING
            return self.value(declared, shape.items.get(key, Shape()), depth)

        if issubclass(kind, abc.Mapping):
            made = {key: element(1, key) for key in shape.items}
            for number in range(len(made), max(len(made), 1) if length is None else length):
                made[number if parts[:1] == (int,) else f"key{number}"] = element(1, NOTHING)
            return made
        is_fixed = kind is tuple and bool(parts) and parts[-1] is not ...
        if length is None:
            needed = (key + 1 if key >= 0 else -key for key in shape.items)
            length = len(parts) if is_fixed else int(max([1, *needed]))
        values = [
            element(index if is_fixed else 0, index if index in shape.items else index - length)
            for index in range(length)
        ]
        make = typing.cast(Any, kind)
        if issubclass(kind, abc.Set) and length > 1:
            values = [f"item{n}" if parts[:1] == (str,) else n for n in range(length)]
        with contextlib.suppress(TypeError):  # An abstract class.
            return make(values)
        return iter(values) if issubclass(kind, abc.Iterator) else values

    def unannotated(self, shape: Shape, depth: int) -> Any:
        if shape.attributes:
            parts = shape.attributes.items()
            return types.SimpleNamespace(**{n: self.value(NOTHING, one, depth) for n, one in parts})
        if shape.is_free:
            return self.one_of(NUMBERS)
        is_mapping = any(not isinstance(key, int) for key in shape.items)
        return self.container(dict if is_mapping else list, (), shape, depth, shape.length)

    def number(self, bounds: list[Any]) -> Any:
        number = self.one_of(NUMBERS)
        for name, step, clamp in (("ge", 0, max), ("gt", 1, max), ("le", 0, min), ("lt", -1, min)):
            if (limit := bound(bounds, name)) is not None:
                number = clamp(number, limit + step)
        return number

    def one_of(self, options: abc.Sequence[Any]) -> Any:
        return options[self.variant % len(options)]


def bound(bounds: list[Any], name: str) -> Any:
    found = (getattr(one, name, None) for one in bounds)
    return next((one for one in found if one is not None), None)
