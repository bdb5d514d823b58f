"""Methods of builtin values."""

import collections
import re

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    mappings,
    natives,
    numbers,
    operators,
    sequences,
    subscripts,
    text_methods,
)
from diffproof.checks.constraints.flow.kinds import class_of, describe
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Items,
    Mapping,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.solver.guards import ALWAYS

_VIEWS = {"keys": classes.DictKeys, "values": classes.DictValues, "items": classes.DictItems}


def call(walk: Walk, receiver: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(receiver, Unknown):
        return text_methods.of_unknown(walk, receiver, name, arguments)
    cls, result = class_of(receiver) or object, None
    if cls is re.Pattern and name == "sub":
        with_pattern = Arguments([receiver, *arguments.positional], arguments.named)
        result = natives.substituted(walk, with_pattern)
    elif isinstance(receiver, Collection) and not arguments.vague:
        result = _of_collection(walk, receiver, name, arguments)
    elif isinstance(receiver, Mapping) and not arguments.vague:
        result = _of_mapping(walk, receiver, name, arguments)
    elif cls in classes.TEXTS:
        result = text_methods.of_text(walk, receiver, name, arguments)
    elif overloads := signatures.of_method(cls, name):
        label = f"{describe(receiver).split()[-1]}.{name}"
        result = natives.apply(walk, label, overloads, arguments, receiver)
    full_name = f"{cls.__module__}.{cls.__name__}.{name}"
    return result or natives.unlisted(walk, full_name, receiver, *arguments.values)


def fill(walk: Walk, mapping: Mapping, arguments: Arguments) -> None:
    """As `dict.update` does."""

    def pair(item: Value) -> None:
        match sequences.in_order(walk, walk.single(item)):
            case [key, value]:
                mappings.put(walk, mapping, key, value)
            case _:
                walk.escape(item)
                mappings.blur(walk, mapping)

    def take(source: Value) -> None:
        if isinstance(source, Mapping):
            mappings.merge(walk, mapping, source)
        elif class_of(source) is None:
            walk.escape(source)
            walk.risk()
            mappings.blur(walk, mapping)
        else:
            Turns(walk).over(iteration.elements(walk, source), pair)

    for source in arguments.positional[:1]:
        walk.each(source, take)
    for name, value in arguments.named.items():
        mappings.put(walk, mapping, Constant(name), value)
    if arguments.vague:
        mappings.blur(walk, mapping)


def keyed(walk: Walk, items: Items, key: Value | None) -> None:
    """Compare the elements, or their keys, as sorting does."""
    if key and class_of(key) is classes.NoneType:
        key = None
    seen: list[tuple[int, Value]] = []

    def visit(item: Value) -> None:
        value = walk.call(key, Arguments([item])) if key else item
        for guard, earlier in seen[-1:]:
            walk.branch(
                guard, lambda earlier=earlier: operators.ordered(walk, value, earlier), Unknown
            )
        seen.append((walk.path, value))

    Turns(walk).over(items, visit)


def _none(walk: Walk) -> Value:
    return walk.made(Constant(None))


def _of_collection(walk: Walk, target: Collection, name: str, arguments: Arguments) -> Value | None:
    first = arguments.get(0)
    if name in ("append", "add") and first:
        if name == "add":
            mappings.check_hashable(walk, first)
        sequences.extend(walk, target, [(ALWAYS, first)])
    elif name in ("extend", "update") and first and len(arguments.values) == 1:
        sequences.extend(walk, target, iteration.elements(walk, first))
        target.ordered &= iteration.is_ordered(walk, first)
    elif name in ("appendleft", "insert") and arguments.positional:
        values, position = sequences.in_order(walk, target), numbers.term_of(first)
        at = 0 if name == "appendleft" else position
        if values is not None and isinstance(at, int):
            values.insert(at, arguments.positional[-1])
            walk.moved(arguments.positional[-1], f"is added to a {target.cls.__name__}")
            sequences.replace(walk, target, values)
        else:
            sequences.extend(walk, target, [(ALWAYS, arguments.positional[-1])])
            target.ordered = False
    elif name in ("pop", "popleft") and target.cls not in classes.SETS:
        return _popped(walk, target, numbers.term_of(first) if first else -(name == "pop"))
    elif name in ("sort", "reverse"):
        items = sequences.items_of(walk, target)
        if name == "sort":
            keyed(walk, items, arguments.named.get("key"))
        sequences.changing(walk, target, adding=True)
        target.items, target.ordered = sequences.shuffled(walk, target.items), False
    elif name == "clear":
        sequences.replace(walk, target, [])
    elif name in ("remove", "discard"):
        walk.risk()
        sequences.replace(walk, target, None)
    elif name == "copy":
        return sequences.copy(walk, target)
    elif name in ("index", "count"):
        walk.risk()
        present = sequences.any_present(walk, sequences.items_of(walk, target))
        return walk.branch(
            present,
            lambda: numbers.of_term(walk, inputs.count(walk)),
            lambda: numbers.of_term(walk, 0),
        )
    else:
        return None
    return _none(walk)


def _popped(walk: Walk, target: Collection, index: object) -> Value:
    values = sequences.in_order(walk, target)
    if not isinstance(index, int):
        sequences.replace(walk, target, None)
        return walk.unknown()
    if values is not None and -len(values) <= index < len(values):
        value = values.pop(index)
        sequences.replace(walk, target, values)
        return value
    length = sequences.length(walk, target)
    walk.each(length, lambda n: numbers.check_index(walk, target, index, numbers.term_of(n) or 0))
    value = sequences.element_at(walk, target, index)
    sequences.replace(walk, target, None)
    return value


def _of_mapping(walk: Walk, target: Mapping, name: str, arguments: Arguments) -> Value | None:
    key, default = arguments.get(0), arguments.get(1, "default")

    def pick(key: Value, value: Value) -> Value:
        if name in ("items", "most_common"):
            return sequences.pair(walk, key, value)
        return key if name == "keys" else value

    if name in _VIEWS:
        view = sequences.of_items(walk, _VIEWS[name], mappings.view(walk, target, pick))
        view.ordered = len(view.items) < 2 or target.has_constant_keys
        return view
    if name == "get" and key:
        return mappings.get(walk, target, key, lambda: default or _none(walk))
    if name == "pop" and key:
        value = mappings.get(
            walk, target, key, lambda: default or subscripts.missing(walk, target, key)
        )
        mappings.put(walk, target, key, None)
        return value
    if name == "setdefault" and key:

        def stored() -> Value:
            value = default or _none(walk)
            mappings.put(walk, target, key, value)
            return value

        return mappings.get(walk, target, key, stored)
    if name == "update" and target.cls is not collections.Counter:
        fill(walk, target, arguments)
        return _none(walk)
    if name == "copy":
        copy = mappings.empty(walk, target.cls)
        copy.factory, copy.exact = target.factory, target.exact
        mappings.merge(walk, copy, target)
        return copy
    if name == "most_common":
        items = mappings.view(walk, target, pick)
        present = sequences.any_present(walk, items)
        first: Items = [
            (present, sequences.any_of(walk, items)),
            (present, inputs.unknown_run(walk)),
        ]
        return sequences.of_items(walk, list, first)
    return None
