"""`container[key]`: read, written and deleted."""

import collections

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    mappings,
    natives,
    numbers,
    questions,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import class_of, defines, describe
from diffproof.checks.constraints.flow.memory import hand_over
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Instance,
    Mapping,
    Outside,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import Term, combine, extent


def get_item(walk: Walk, container: Value, key: Value) -> Value:
    key = numbers.as_number(walk, key)
    return walk.each(container, lambda one: walk.each(key, lambda k: _get(walk, one, k)))


def set_item(walk: Walk, container: Value, key: Value | None, value: Value | None) -> None:
    """With no value, the item is deleted. With no key, a slice is meant."""
    name = "__setitem__" if value else "__delitem__"

    def store(one: Value) -> None:
        given = [key or Unknown(), *filter(None, [value])]
        if walk.lacks(one, name):
            walk.reject(one, f"the items of {describe(one)} cannot be changed")
        elif isinstance(one, Mapping) and key:
            mappings.check_hashable(walk, key)
            if value is None:
                walk.risk()
            mappings.put(walk, one, key, value)
        elif isinstance(one, Collection):
            _store_in_sequence(walk, one, key, value)
        elif defines(one, name):
            walk.call_method(one, name, *given)
        else:
            hand_over(walk, one, *given)
            walk.risk()

    walk.each(container, store)


def get_slice(walk: Walk, container: Value, limits: list[Value | None]) -> Value:
    def cut(one: Value) -> Value:
        if not _is_subscriptable(walk, one):
            return Unknown()
        cls = class_of(one)
        if cls not in (list, tuple, *classes.TEXTS):
            if not isinstance(one, Unknown):
                walk.escape(one)
            return walk.unknown(one)
        for limit in filter(None, limits):
            walk.each(
                limit, lambda k: k if class_of(k) is classes.NoneType else _index(walk, one, k)
            )
        return _sliced(walk, one, [(limit and walk.single(limit)) or limit for limit in limits])

    return walk.each(container, cut)


def _get(walk: Walk, container: Value, key: Value) -> Value:
    if not _is_subscriptable(walk, container):
        return Unknown()
    match container:
        case Unknown():
            if container.source.free and walk.exceptions.handles(KeyError):
                absent = -mappings.has_key(walk, container, key)
                walk.throw(KeyError, walk.guards.both(walk.path, absent))
            walk.risk(walk.source_of(container, key).hidden())
            if container.any_element and class_of(key) is int:
                return container.any_element()
            if container.element.cls and isinstance(index := numbers.term_of(key), int):
                elements = Collection(list, iteration.elements(walk, container))
                return sequences.element_at(walk, elements, index)
            source = mappings.source_at(walk, container, key)
            # Iteration gives the same first element.
            identity = 0 if numbers.term_of(key) == 0 else ("item", questions.key_of(key))
            return inputs.part_of(walk, container, identity, lambda: Unknown(source))
        case Mapping():
            return mappings.get(walk, container, key, lambda: missing(walk, container, key))
        case Collection():
            return _element(walk, container, key)
        case Instance() if defines(container, "__getitem__"):
            return walk.call_method(container, "__getitem__", key)
        case Instance() if container.cls.flavour == "namedtuple":
            fields = Collection(tuple, iteration.elements(walk, container))
            fields.origin = container.origin
            return _element(walk, fields, key)
        case Outside("os.environ"):
            walk.risk()
            return natives.text(walk, str, walk.source_of(container))
        case _ if (size := natives.size_of_text(walk, container)) is not None:
            _index(walk, container, key)
            _check_range(walk, container, key, numbers.of_term(walk, size))
            items = iteration.elements(walk, container)
            return sequences.any_of(walk, items) if isinstance(key, Constant) else walk.unknown()
        case _:
            walk.escape(container)
            return walk.unknown(container)


def _is_subscriptable(walk: Walk, value: Value) -> bool:
    is_refused = walk.lacks(value, "__getitem__")
    if is_refused:
        walk.reject(value, f"{describe(value)} cannot be subscripted")
    return not is_refused


def _index(walk: Walk, container: Value, key: Value) -> None:
    is_exact = key.exact or class_of(key) is not float
    expected = signatures.parse("Index")
    if is_exact and not isinstance(key, Unknown) and walk.misfits(key, expected):
        words = f"{describe(container)} cannot be indexed with {describe(key)}"
        is_written_here = key.origin is not None and key.origin.frame is walk.frame
        if is_written_here and isinstance(key, Constant):
            walk.reject(container, words, other=key)
        else:
            walk.reject(key, words, other=container)


def _check_range(walk: Walk, container: Value, key: Value, length: Value) -> None:
    def check(size: Value) -> None:
        index, count = numbers.term_of(key), numbers.term_of(size)
        if index is None or count is None:
            walk.risk()
        else:
            numbers.check_index(walk, container if isinstance(key, Constant) else key, index, count)

    walk.each(length, check)


def _element(walk: Walk, collection: Collection, key: Value) -> Value:
    _index(walk, collection, key)
    if (index := numbers.term_of(key)) is None:  # It may be a slice.
        walk.escape(collection)
        return walk.unknown(collection)
    _check_range(walk, collection, key, sequences.length(walk, collection))
    return sequences.element_at(walk, collection, index)


def missing(walk: Walk, mapping: Mapping, key: Value) -> Value:
    if mapping.cls is collections.Counter:
        return numbers.of_term(walk, 0)
    if mapping.factory:
        value = walk.call(mapping.factory, Arguments())
        mappings.put(walk, mapping, key, value)
        return value
    if mapping.cls is collections.defaultdict or not mapping.exact:
        return walk.unknown()
    if isinstance(key, Constant) and mapping.has_constant_keys:
        spelt = f"key {key.value!r}" if len(repr(key.value)) < 40 else "such key"
        return walk.reject(mapping, f"the dict has no {spelt}", KeyError, key)
    walk.throw(KeyError, walk.path)
    return Unknown()


def _store_in_sequence(
    walk: Walk, target: Collection, key: Value | None, value: Value | None
) -> None:
    if key:
        walk.each(key, lambda one: _index(walk, target, one))
    position = key and walk.single(key)
    if position and numbers.term_of(position) is not None:
        _check_range(walk, target, position, sequences.length(walk, target))
    values, index = sequences.in_order(walk, target), numbers.term_of(position)
    if values is not None and isinstance(index, int) and -len(values) <= index < len(values):
        index %= len(values)
        values[index : index + 1] = [value] if value else []
        sequences.replace(walk, target, values)
        return
    size = sequences.size_of(walk, target)
    sequences.replace(walk, target, None)
    if value:
        walk.escape(value)
        if index is not None and size is not None:
            target.items[-1] = walk.path, Run(size, lambda _: Unknown())
    walk.risk()


def _sliced(walk: Walk, value: Value, limits: list[Value | None]) -> Value:
    start, stop, step = (numbers.term_of(limit) for limit in limits)
    is_known = all(limit is None or numbers.term_of(limit) is not None for limit in limits)
    whole = [term for term in (start, stop, step) if term is None or isinstance(term, int)]
    cut = slice(*whole) if is_known and len(whole) == 3 and step != 0 else None
    if cut and isinstance(value, Constant) and isinstance(value.value, str | bytes):
        return walk.made(Constant(value.value[cut]))
    is_measurable = is_known and step is None
    if not isinstance(value, Collection):
        size = natives.size_of_text(walk, value)
        size = _size_after(size, start, stop) if is_measurable else None
        text = natives.text(walk, class_of(value) or str, walk.source_of(value).hidden(), size)
        text.maybe_bytes = value.maybe_bytes
        return text
    if cut == slice(None):
        return sequences.copy(walk, value)
    items = sequences.items_of(walk, value)
    if cut and (values := sequences.in_order(walk, value)) is not None:
        return sequences.of_values(walk, value.cls, values[cut])
    size = sequences.size_of(walk, value)
    size = _size_after(size, start, stop) if is_measurable else None
    keeps_first = value.ordered and start in (None, 0) and step is None
    first = sequences.at_end(walk, items) if keeps_first else []

    def element(position: Term) -> Value:
        if first and position == 0:
            return walk.choice([*first, (-sequences.any_present(walk, items), Unknown())])
        return sequences.any_of(walk, items)

    run = Run(inputs.count(walk) if size is None else size, element)
    return sequences.of_items(walk, value.cls, [(ALWAYS, run)])


def _size_after(size: Term | None, start: Term | None, stop: Term | None) -> Term | None:
    if size is None:
        return None

    def clamped(limit: Term) -> Term | None:
        low, high = extent(limit)
        if low >= 0:
            return combine("min", limit, size)
        return combine("max", combine("+", size, limit), 0) if high < 0 else None

    begin, end = 0 if start is None else clamped(start), size if stop is None else clamped(stop)
    if begin is None or end is None:
        return None
    return end if begin == 0 else combine("max", combine("-", end, begin), 0)
