"""A recorded call, and the edits that make another input of it.

An edit is `[operation, path, expression]`, and means the same on both sides. A path starts at an
argument, by position or keyword, and goes on through `["key", source]` and `["field", name]`.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
from collections import abc
from typing import Any, List

from diffproof_contract import UNKNOWN, Fit, all_fit, field_hint, fits
from diffproof_source import NAMES, fields_of, is_a, is_just, is_record

Edit = List[Any]
GONE: Any = object()
EARLIER: dict[str, Call] = {}
"""The calls whose arguments a later one may borrow, by id."""


def evaluated(expression: str, value: object = None) -> Any:
    return eval(_compiled(expression), {**NAMES, "value": value})


@functools.lru_cache(1000)
def _compiled(expression: str) -> Any:
    return compile(expression, "<variation>", "eval")


class Call:
    def __init__(self, function: Any, positional: abc.Sequence[Any], named: dict[str, Any]) -> None:
        self.function = function
        self.arguments: dict[Any, Any] = {**dict(enumerate(positional)), **named}
        self.is_nested = False
        """Changed code makes it, and so may make it at another moment on the other side."""
        self.parameters = dict(inspect.signature(function).parameters)
        self.names: dict[str, Any] = getattr(inspect.unwrap(function), "__globals__", {})

    def copy(self) -> Call:
        twin = copy.copy(self)
        twin.arguments = dict(self.arguments)
        return twin

    def make(self) -> Any:
        return self._passed_to(self.function)

    def binds(self) -> bool:
        try:
            self._passed_to(inspect.signature(self.function).bind)
        except TypeError:
            return False
        return True

    def is_ruled_out(self) -> bool:
        """Whether an annotation excludes one of the arguments."""
        hints = (getattr(self.parameter(slot), "annotation", UNKNOWN) for slot in self.arguments)
        pairs = zip(self.arguments.values(), hints)
        return any(fits(value, hint, self.names) is False for value, hint in pairs)

    def _passed_to(self, function: Any) -> Any:
        positional = [value for slot, value in self.arguments.items() if type(slot) is int]
        named = {slot: value for slot, value in self.arguments.items() if type(slot) is str}
        return function(*positional, **named)

    def parameter(self, slot: int | str) -> inspect.Parameter | None:
        every = list(self.parameters.values())
        if isinstance(slot, str):
            rest = (each for each in every if each.kind is each.VAR_KEYWORD)
            return self.parameters.get(slot) or next(rest, None)
        leading = [each for each in every if each.kind <= each.VAR_POSITIONAL]
        is_open = bool(leading) and leading[-1].kind is leading[-1].VAR_POSITIONAL
        return leading[min(slot, len(leading) - 1)] if slot < len(leading) or is_open else None

    def name_of(self, slot: int | str) -> str:
        parameter = self.parameter(slot)
        if isinstance(slot, int) and parameter and parameter.kind < parameter.VAR_POSITIONAL:
            return parameter.name
        return slot if isinstance(slot, str) else f"argument{slot + 1}"

    def at(self, path: list[Any]) -> Any:
        """For an argument that was left out, its default. GONE if there is nothing."""
        parameter = self.parameter(path[0])
        default = parameter.default if parameter and parameter.default is not UNKNOWN else GONE
        value = self.arguments.get(path[0], default)
        for step in path[1:]:
            value = _part(value, step)
        return value

    def fit_of(self, edit: Edit) -> Fit:
        """Whether the nearest annotation allows what the edit makes. It changes nothing."""
        operation, path, _ = edit
        if operation == "by_position" or (operation == "drop" and len(path) == 1):
            return True
        start = max((at for at, step in enumerate(path) if at and step[0] == "field"), default=0)
        if start:
            hint = field_hint(self.at(path[:start]), path[start][1])
        else:
            hint = getattr(self.parameter(path[0]), "annotation", UNKNOWN)
        old = self.at(path[: start + 1])
        new = _rebuilt(old, path[start + 1 :], self.value_for(edit))
        fit = fits(new, hint, self.names)
        # Where the tests pass a stand-in, or we misread the annotation, the type is all we know.
        is_misread = fit is False and type(new) is type(old)
        return None if is_misread and fits(old, hint, self.names) is False else fit

    def value_for(self, edit: Edit) -> Any:
        operation, path, expression = edit
        if operation == "borrow":
            return EARLIER[expression[0]].arguments[expression[1]]
        return GONE if operation == "drop" else evaluated(expression, self.at(path))

    def apply(self, edits: list[Edit]) -> Fit:
        """Only in a copy of the process, since it changes the fields of live objects."""
        answers: list[Fit] = []
        for edit in edits:
            answers.append(self.fit_of(edit))
            self._apply(edit)
        return all_fit(answers)

    def _apply(self, edit: Edit) -> None:
        operation, path, expression = edit
        if operation == "by_position":
            count = sum(type(slot) is int for slot in self.arguments)
            for slot, (name, default) in enumerate(expression, count):
                passed = self.arguments.pop(name, GONE)
                self.arguments[slot] = evaluated(default) if passed is GONE else passed
        elif operation == "drop" and len(path) == 1:
            del self.arguments[path[0]]
        else:
            self.arguments[path[0]] = _rebuilt(self.at(path[:1]), path[1:], self.value_for(edit))


def _part(value: Any, step: list[str]) -> Any:
    if step[0] == "field":
        return getattr(value, step[1]) if is_record(value) else fields_of(value)[step[1]]
    key = evaluated(step[1])
    return dict.get(value, key, GONE) if is_a(value, dict) else value[key]  # pyright: ignore


def _rebuilt(value: Any, path: list[Any], new: Any) -> Any:
    """Containers are copied, since they may be the module's own tables."""
    if not path:
        return new
    step = path[0]
    part = _rebuilt(_part(value, step), path[1:], new)
    if step[0] == "key":
        changed = list(value) if is_just(value, tuple) else copy.copy(value)
        if part is GONE:
            del changed[evaluated(step[1])]
        else:
            changed[evaluated(step[1])] = part
        return tuple(changed) if is_just(value, tuple) else changed
    if is_record(value):
        return value._replace(**{step[1]: part})
    if dataclasses.is_dataclass(value):  # So that what it derives from its fields follows them.
        made: Any = value
        if hasattr(value, "__post_init__") or made.__dataclass_params__.frozen:
            return dataclasses.replace(made, **{step[1]: part})
    setattr(value, step[1], part)
    return value
