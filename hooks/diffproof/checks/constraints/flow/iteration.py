"""What iterating over a value gives."""

import io
import types

from diffproof.checks.constraints.flow import inputs, mappings, natives, sequences
from diffproof.checks.constraints.flow.kinds import class_of, defines, describe
from diffproof.checks.constraints.flow.values import (
    Collection,
    Instance,
    Items,
    Lazy,
    Mapping,
    Native,
    Run,
    Unknown,
    Value,
    outside_runs,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver.guards import ALWAYS

_GENERATORS = (types.GeneratorType, types.AsyncGeneratorType)
_ELEMENTS: dict[type, type] = {
    **dict.fromkeys((str, io.TextIOWrapper, io.StringIO), str),
    **dict.fromkeys((io.BufferedRandom, io.BytesIO), bytes),
    **dict.fromkeys((bytes, bytearray, range), int),
}


def elements(walk: Walk, value: Value, *, partly: bool = False) -> Items:
    """`partly` says that the consumer may stop early, before a generator's later code has run."""
    items: Items = []

    def collect(one: Value) -> None:
        found = _elements(walk, one, partly)
        items.extend((walk.guards.both(walk.path, guard), item) for guard, item in found)

    walk.each(value, collect)
    return items


def is_ordered(walk: Walk, value: Value) -> bool:
    return all(one.ordered for _, one in walk.options(value) if isinstance(one, Collection))


def consume(walk: Walk, lazy: Lazy, *, partly: bool = False) -> Value:
    """All of its code runs at once. What the consumer would see in between is then forgotten."""
    run, lazy.run = lazy.run, None
    if run is None:
        walk.memory.epoch += 1
        return walk.unknown()
    node, before, written, began = walk.node, walk.path, len(walk.memory.written), walk.clock
    walk.exceptions.muted += partly
    result = run()
    walk.exceptions.muted -= partly
    walk.node = node
    if partly:
        walk.resume(before)
    if isinstance(result, Collection) and (partly or lazy.cls in _GENERATORS):
        changed = [place for place, _ in walk.memory.written[written:] if place is not result]
        yielded = outside_runs(result.items)
        if any(place.born < began for place in changed):
            walk.escape(*lazy.captured)
            result.items.append((ALWAYS, inputs.unknown_run(walk)))
        if _changes_after_yield(walk, written, result):
            walk.escape(*yielded)
    return result


def _changes_after_yield(walk: Walk, since: int, yields: Collection) -> bool:
    places = [place for place, _ in walk.memory.written[since:]]
    after = places[places.index(yields) :] if yields in places else []
    return any(place is not yields and place in places[: places.index(yields)] for place in after)


def _elements(walk: Walk, value: Value, partly: bool) -> Items:
    if isinstance(value, Collection):
        items = sequences.items_of(walk, value)
        if partly and not value.ordered and len(items) > 1:
            return [(guard, sequences.any_of(walk, items)) for guard, _ in items]
        return items
    if isinstance(value, Mapping):
        return mappings.view(walk, value, lambda key, _: key)
    if isinstance(value, Lazy) and value.cls is not types.CoroutineType:
        return elements(walk, consume(walk, value, partly=partly))
    is_asynchronous = isinstance(value, Instance) and value.cls.find("__aiter__")
    if not is_asynchronous and walk.lacks(value, "__iter__", "__getitem__"):
        walk.reject(value, f"{describe(value)} cannot be iterated over")
        return []
    if isinstance(value, Unknown):
        walk.risk()
        run = inputs.run_of(walk, value, value.element, inputs.size_of(walk, value))
        if any_element := value.any_element:
            run.element = lambda _: any_element()
        return [(ALWAYS, run)]
    if isinstance(value, Instance):
        return _of_instance(walk, value, partly)
    if element := _ELEMENTS.get(class_of(value) or object):
        return [(ALWAYS, _of_native(walk, value, element))]
    walk.risk()
    return [(ALWAYS, inputs.unknown_run(walk))]


def _of_native(walk: Walk, value: Value, element: type) -> Run:
    source = walk.source_of(value)
    is_text = class_of(value) in classes.TEXTS
    size = natives.size_of_text(walk, value)
    size = inputs.count(walk, source.part("@")) if size is None else size

    def make(_: object) -> Value:
        if value.maybe_bytes:
            return Unknown(source.hidden())
        made = inputs.declared_value(walk, Declared(element), source.hidden(), exact=True)
        if isinstance(made, Native):
            made.size, made.source = 1 if is_text else None, source.part("@[0]")
        return made

    return Run(size, make)


def _of_instance(walk: Walk, value: Instance, partly: bool) -> Items:
    if value.cls.find("__iter__") is tuple and value.cls.flavour == "namedtuple":
        return [(ALWAYS, walk.attribute(value, name)) for name in walk.program.fields(value.cls)]
    if defines(value, "__iter__"):
        iterator = walk.single(walk.call_method(value, "__iter__"))
        if isinstance(iterator, Lazy):
            return elements(walk, iterator, partly=partly)
    walk.escape(value)
    walk.memory.epoch += 1
    walk.risk()
    return [(ALWAYS, inputs.unknown_run(walk))]
