"""The inputs that lie next to a recorded one."""

from __future__ import annotations

import ast
import contextlib
import datetime
import decimal
import enum
import itertools
import typing
from collections import abc
from typing import Any, NamedTuple

from diffproof_calls import EARLIER, GONE, Call, Edit
from diffproof_checkpoint import Checkpoint
from diffproof_contract import resolved
from diffproof_source import (
    DICTS,
    class_of,
    fields_of,
    is_a,
    is_just,
    is_record,
    plain_source,
    stored_in,
)

DEEPEST, MOST_PLACES = 4, 40
MOST_CONSTANTS, MOST_BORROWED, MOST_SEEN, MOST_MEETING = 24, 20, 60, 5
NUMBERS = (int, float, decimal.Decimal)
SAMPLES = ("0", "1", "1.5", "''", "'a'", "b'a'", "True", "False", "[]", "{}")
RECEIVERS = ("self", "cls", "mcs")
LENDERS: dict[object, dict[object, tuple[str, Any]]] = {}
"""For a parameter, two objects of each build: the call that had it, and where."""


class Variation(NamedTuple):
    rank: int
    """The lowest is tried first."""
    edits: list[Edit]
    is_foreign: bool = False
    """It brings a type that no annotation, default or recorded call vouches for."""


class Variations:
    """Of the calls of one function. It learns from each."""

    def __init__(self, target: dict[str, Any]) -> None:
        self._target = target
        self._constants = [ast.literal_eval(text) for text in target["constants"][:MOST_CONSTANTS]]
        self._seen: dict[str, dict[str, type]] = {}
        """For each place in the arguments, the plain values that have stood there."""

    def learn(self, name: str, call: Call) -> None:
        for path, value in self._places(call):
            seen, text = self._seen.setdefault(shape_of(call, path), {}), plain_source(value)
            if text and len(text) < 200 and len(seen) < MOST_SEEN:
                seen[text] = type(value)
        is_unbuilt = self._target["name"].endswith(("__init__", "__new__"))
        for slot, value in call.arguments.items():
            lenders = LENDERS.setdefault(_role_of(call, slot), {})
            is_object = plain_source(value) is None and not (is_unbuilt and slot == 0)
            if is_object and len(lenders) < MOST_BORROWED and Checkpoint([value], 30).is_whole:
                EARLIER[name] = call
                build = _build_of(value)
                lenders.setdefault((build, (build, False) in lenders), (name, slot))

    def of(self, call: Call) -> list[Variation]:
        """Each must still be `vetted`, which takes longer."""
        found = [*self._solved(call), *self._respelt(call), *self._borrowed(call), *_meeting(call)]
        for path, value in self._places(call):
            deeper = len(path) > 2 or any(step[0] == "field" for step in path[1:])
            values = self._values_for(call, path, value)
            found += (Variation(rank + deeper, [["set", path, text]]) for rank, text in values)
            if len(path) > 1 and path[-1][0] == "key":
                found.append(Variation(2 + deeper, [["drop", path, ""]]))
        return found

    def vetted(self, call: Call, variations: list[Variation]) -> abc.Iterator[Variation]:
        """Those that change something, in a new way, and that no annotation rules out."""
        made: set[str] = set()
        for variation in variations:
            with contextlib.suppress(Exception):
                edits = variation.edits
                news = [call.value_for(edit) if edit[0] == "set" else edit for edit in edits]
                texts = [plain_source(new) or edit[2] for new, edit in zip(news, edits)]
                paths = [path for _, path, _ in edits]
                name = repr((paths, texts))
                is_new = name not in made and texts != [plain_source(call.at(p)) for p in paths]
                made.add(name)
                if is_new and all(call.fit_of(edit) is not False for edit in edits):
                    is_foreign = edits[0][0] == "set" and self._is_foreign(call, paths[0], news[0])
                    yield variation._replace(is_foreign=variation.is_foreign or is_foreign)

    def _is_foreign(self, call: Call, path: list[Any], new: object) -> bool:
        default = getattr(call.parameter(path[0]), "default", GONE) if len(path) == 1 else GONE
        seen = self._seen.get(shape_of(call, path), {}).values()
        return type(new) not in (class_of(call.at(path)), class_of(default), *seen)

    def _places(self, call: Call) -> list[tuple[list[Any], Any]]:
        """Nearest first. Of an object's fields, only those that the code mentions."""
        passed = set(map(call.name_of, call.arguments))
        omitted = [name for name in self._target["optional"] if name not in passed]
        places: list[tuple[list[Any], Any]] = [
            ([slot], call.at([slot])) for slot in (*call.arguments, *omitted)
        ]
        for path, value in places:
            if len(path) < DEEPEST and len(places) < MOST_PLACES and path[0] not in omitted:
                places += (([*path, step], part) for step, part in self._parts(value))
        is_method = next(iter(call.parameters), "") in RECEIVERS
        return [(p, v) for p, v in places if v is not GONE and not (is_method and p == [0])]

    def _parts(self, value: Any) -> list[tuple[list[str], Any]]:
        if is_just(value, list, tuple):
            ends = sorted({0, len(value) - 1}) if value else []
            return [(["key", str(at)], value[at]) for at in ends]
        if is_just(value, *DICTS):
            keyed = [(plain_source(key), part) for key, part in list(value.items())[:100]]
            keyed.sort(key=lambda item: item[0] not in self._target["constants"])
            return [(["key", key], part) for key, part in keyed[:5] if key]
        if is_a(value, (type, enum.Enum)) or type(value).__module__ == "unittest.mock":
            return []
        fields = dict(zip(value._fields, value)) if is_record(value) else fields_of(value)
        return [(["field", name], fields[name]) for name in self._target["words"] if name in fields]

    def _values_for(self, call: Call, path: list[Any], value: Any) -> abc.Iterator[tuple[int, str]]:
        yield 1, "None"
        yield from neighbours(value)
        for at, constant in enumerate(self._constants):
            rank = 1 if at < 6 else 3
            is_number = is_just(constant, *NUMBERS) and is_just(value, *NUMBERS)
            if is_number:
                made = "type(value)('{}')" if is_just(value, decimal.Decimal) else "{}"
                yield from ((rank, made.format(constant + step)) for step in (0, 1, -1))
            elif _are_alike(constant, value) or (value is None and len(path) == 1):
                yield rank, repr(constant)
                if is_just(value, str) and value and constant:
                    yield (
                        rank + 1,
                        repr(f"{value} {constant}" if " " in value else value + constant),
                    )
            elif is_just(value, dict) and is_just(constant, str) and constant not in value:
                yield 4, f"{{**value, {constant!r}: next(iter(value.values()), 1)}}"
        yield from ((3, text) for text in list(self._seen.get(shape_of(call, path), ()))[-6:])
        parameter = call.parameter(path[0])
        if len(path) == 1 and parameter and parameter.annotation is not parameter.empty:
            hint = resolved(parameter.annotation, call.names)
            options = (part for each in (hint, *typing.get_args(hint)) for part in _literals(each))
            yield from ((1, text) for text in options)
            yield from ((3, text) for text in SAMPLES if _is_allowed(call, path, text))
            if is_just(value, list) and _is_allowed(call, path, "iter(value)"):
                yield 2, "iter(value)"

    def _solved(self, call: Call) -> abc.Iterator[Variation]:
        slots = {call.name_of(slot): slot for slot in call.arguments}
        for solution in self._target["solutions"]:
            with contextlib.suppress(Exception):
                edits = [_edit_for(call, slots, *item) for item in solution.items()]
                yield Variation(0, edits)

    def _respelt(self, call: Call) -> abc.Iterator[Variation]:
        """The same call with a keyword left out, or with the keywords passed by position."""
        named = [slot for slot in call.arguments if type(slot) is str]
        yield from (
            Variation(2, [["drop", [name], ""]])
            for name in named
            if name in self._target["optional"]
        )
        following = self._target["old_order"][len(call.arguments) - len(named) :]
        for count, (name, _) in enumerate(following, 1):
            if name in named and all(n in named or default for n, default in following[:count]):
                yield Variation(0, [["by_position", [name], following[:count]]])

    def _borrowed(self, call: Call) -> abc.Iterator[Variation]:
        """With an object that another call had in that role, perhaps a call of another function."""
        is_unbuilt = self._target["name"].endswith(("__init__", "__new__"))
        for slot, value in list(call.arguments.items())[is_unbuilt:]:
            for name, other in LENDERS.get(_role_of(call, slot), {}).values():
                lent = EARLIER[name].arguments[other]
                if lent is not value:
                    edit = ["borrow", [slot], [name, other]]
                    yield Variation(
                        1 + (_build_of(lent) == _build_of(value)),
                        [edit],
                        not _are_alike(lent, value),
                    )


def _meeting(call: Call) -> abc.Iterator[Variation]:
    """With one argument equal to another of its type, or for dicts, with a key in common."""
    plain = [(slot, value, plain_source(value)) for slot, value in call.arguments.items()]
    for (slot, value, _), (_, other, text) in itertools.permutations(plain[:MOST_MEETING], 2):
        if not (text and _are_alike(value, other)) or is_just(value, bool):
            continue
        if is_just(value, dict) and value and other:
            text = f"{{**value, next(iter({text})): next(iter(value.values()))}}"
        yield Variation(3 if is_just(value, str) else 1, [["set", [slot], text]])


def _role_of(call: Call, slot: int | str) -> object:
    name = call.name_of(slot)
    return (name, class_of(call.arguments[slot])) if name in RECEIVERS else name


def _build_of(value: object) -> object:
    """Alike for objects that are likely to take the same branches."""
    parts = sorted(stored_in(value).items(), key=lambda item: str(item[0]))
    return type(value), *(part if is_just(part, bool) else class_of(part) for _, part in parts)


def neighbours(value: Any) -> list[tuple[int, str]]:
    """Expressions over `value`, each with its rank."""
    kind = class_of(value)
    if kind is bool:
        return [(1, "not value")]
    if kind in NUMBERS:
        near = ["value + 1", "value - 1", "-value", "type(value)(1)", "value * 1000 + 1"]
        # Ways of rounding differ on these.
        near += [f"type(value)('{tie}')" for tie in ("2.5", "0.25", "0.125") if kind is not int]
        other = "value + 0.5" if kind is int else "int(value)" if kind is float else "value / 3"
        return [(1, "type(value)(0)"), (1, other), *((2, text) for text in near)]
    if kind in (str, bytes):
        near = ["value[:-1]", "value[1:]", "value + value[-1:]", "value.swapcase()"]
        odd = ["' ' + value + ' '", "value + '\\n'", "value + 'é'"] if kind is str else []
        return [(1, "value[:0]"), *((2, text) for text in near), *((3, text) for text in odd)]
    if kind in (list, tuple):
        near = ["value[:1]", "value[::-1]", "value + value[:1]"]
        near += (f"value + type(value)([value[-1] {step}])" for step in ("+ 1", "- 1", "* 2"))
        other = "tuple(value)" if kind is list else "list(value)"
        return [(1, "value[:0]"), *((2, text) for text in near), (3, other)]
    if kind in (dict, set, frozenset):
        return [(1, "type(value)()")]
    if kind in (datetime.date, datetime.datetime, datetime.timedelta):
        steps = ("days=1", "days=-1", "days=31", "days=366", "microseconds=1")
        near = [(2, f"value + datetime.timedelta({step})") for step in steps]
        return [*near, (1, "value * 0"), (2, "-value")] if kind is datetime.timedelta else near
    if is_a(value, enum.Enum):
        return [(1, f"type(value)[{m.name!r}]") for m in list(kind)[:8] if m is not value]
    return []


def shape_of(call: Call, path: list[Any]) -> str:
    """The path without its positions, which is alike in all calls."""
    steps = ("" if step[1].isdigit() else step[1] for step in path[1:])
    return ".".join([call.name_of(path[0]), *steps])


def _are_alike(first: object, second: object) -> bool:
    return type(first) is type(second)


def _literals(hint: Any) -> list[str]:
    is_literal = typing.get_origin(hint) is typing.Literal
    return list(filter(None, map(plain_source, typing.get_args(hint)))) if is_literal else []


def _is_allowed(call: Call, path: list[Any], text: str) -> bool:
    return call.fit_of(["set", path, text]) is True


def _edit_for(call: Call, slots: dict[str, Any], place: str, text: str) -> Edit:
    """`place` is a part of a parameter, or its length."""
    node: Any = ast.parse(place, mode="eval").body
    is_length = isinstance(node, ast.Call)
    node = node.args[0] if is_length else node
    path: list[Any] = []
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            path.insert(0, ["field", node.attr])
        else:
            index = node.slice.value if type(node.slice).__name__ == "Index" else node.slice
            path.insert(0, ["key", repr(ast.literal_eval(index))])
        node = node.value
    path.insert(0, slots.get(node.id, node.id))
    if is_length and int(text) <= 10_000:
        return ["set", path, f"(value * {int(text)})[:{int(text)}]"]
    if is_length:
        raise ValueError("too long")
    is_decimal = type(call.at(path)) is decimal.Decimal
    return ["set", path, f"Decimal('{text}')" if is_decimal else text]
