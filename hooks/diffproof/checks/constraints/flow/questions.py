"""On which paths a value is true, is None, equals another, or is an instance of a class."""

import ast
from collections.abc import Callable, Hashable

from diffproof.checks.constraints.flow import inputs, numbers, sequences
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import (
    Bound,
    Choice,
    ClassObject,
    Collection,
    Constant,
    Entry,
    Function,
    Instance,
    Mapping,
    Native,
    Number,
    Outside,
    Symbolic,
    Truth,
    Unknown,
    Value,
    topic,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard

_NEVER_EQUAL = (classes.NoneType, str, bytes, int, float, list, tuple, dict, set)


def where(walk: Walk, value: Value, question: Callable[[Value], Guard]) -> Guard:
    if not isinstance(value, Choice):
        return question(walk.narrowed(value, walk.path))
    guards, node, began = walk.guards, walk.node, walk.guards.steps
    found, after = NEVER, NEVER
    for guard, one in walk.options(value):
        walk.path, walk.node = guard, node
        answer = question(one)
        answer = walk.fact(AMBIENT) if walk.is_intricate(began) else answer
        found = guards.either(found, guards.both(walk.path, answer))
        after = guards.either(after, walk.path)
    walk.path, walk.node = after, node
    return found


def certainly(holds: bool) -> Guard:
    return ALWAYS if holds else NEVER


def as_value(walk: Walk, guard: Guard) -> Value:
    return walk.made(Constant(guard == ALWAYS) if guard in (ALWAYS, NEVER) else Truth(guard))


def truth(walk: Walk, value: Value) -> Guard:
    return where(walk, value, lambda one: _truth(walk, one))


def same(walk: Walk, left: Value, right: Value) -> Guard:
    return where(walk, left, lambda a: where(walk, right, lambda b: _same(walk, a, b)))


def equal(walk: Walk, left: Value, right: Value) -> Guard:
    left, right = numbers.as_number(walk, left), numbers.as_number(walk, right)
    return where(walk, left, lambda a: where(walk, right, lambda b: _equal(walk, a, b)))


def unknowable(walk: Walk, question: str, left: Value, right: Value) -> Guard:
    """The same answer each time for the same two values."""
    if not isinstance(left, Symbolic):
        left, right, question = right, left, f"reflected {question}"
    outside = [one for one in (left, right) if isinstance(one, Outside)]
    source = AMBIENT if outside else walk.source_of(left, right)
    if not isinstance(left, Symbolic):
        key = question, key_of(left), key_of(right)
        return ambient(walk, key) if outside else walk.fact(source)
    if outside and not left.source.ambient:
        source = left.source.hidden()
    return walk.ask(left, (question, key_of(right)), source)


def key_of(value: Value) -> Hashable:
    match value:
        case Constant():
            return ("constant", value.value)
        case Number(term):
            return term
        case Outside(name):
            return name
        case ClassObject(cls):
            return cls
        case _:
            return value


def ambient(walk: Walk, question: Hashable) -> Guard:
    platform = walk.memory.globals.setdefault("platform", Unknown(AMBIENT))
    return walk.ask(platform, question) if isinstance(platform, Unknown) else NEVER


def named_classes(walk: Walk, value: Value) -> list[type | Class | None]:
    """The classes of an `isinstance` or `except`. None is one that is not known."""
    match one := walk.single(value):
        case ClassObject(cls, True):
            return [cls]
        case Outside(name):
            return [classes.named(name)]
        case _:
            parts = sequences.in_order(walk, one)
            return [None] if parts is None else [c for p in parts for c in named_classes(walk, p)]


def is_instance(walk: Walk, value: Value, cls: type | Class | None) -> Guard:
    def question(one: Value) -> Guard:
        known = None if cls is None else _known_instance(walk, one, cls)
        if known is not None:
            return certainly(known)
        if not isinstance(one, Symbolic):
            return walk.fact(AMBIENT)
        one.tested = True
        if isinstance(one, Unknown) and cls is not None:
            return _narrow(walk, one, cls)
        return walk.ask(one, ("isinstance", cls), one.source.hidden()) if cls else walk.fact()

    return where(walk, value, question)


def _known_instance(walk: Walk, value: Value, cls: type | Class) -> bool | None:
    if isinstance(value, Instance):
        own = value.cls
        if own.inherits(cls):
            return True
        is_nominal = cls in classes.MODELLED if isinstance(cls, type) else _is_nominal(cls)
        is_subclass = isinstance(cls, Class) and cls.inherits(own) and not value.exact
        if not is_nominal or is_subclass or not own.is_readable:
            return None
        return None if not value.exact and walk.program.survey.may_also_be(own, cls) else False
    real = class_of(value)
    if real is None or (value.maybe_bytes and cls in classes.TEXTS):
        is_function = isinstance(value, Function | Bound)
        return False if is_function and cls in classes.MODELLED else None
    exact = value.exact if isinstance(value, Symbolic | Number) else True
    if isinstance(cls, Class):
        return False if _is_nominal(cls) and (exact or cls.is_readable) else None
    if not exact and (cls is not real and issubclass(cls, real)):
        return None
    return None if not exact and real is float and cls in (int, float) else issubclass(real, cls)


def _is_nominal(cls: Class) -> bool:
    return cls.flavour != "structural" and not cls.magical


def _narrow(walk: Walk, value: Unknown, cls: type | Class) -> Guard:
    value.facts = value.facts or {}
    question = ("isinstance", cls)
    if question not in value.facts:
        is_likely = not walk.frame.depth or cls in classes.MODELLED or isinstance(cls, Class)
        kind = "question" if is_likely or not value.source.free else "caution"
        guard = walk.fact(value.source, kind)
        guard = walk.guards.both(guard, -value.facts.get("none", NEVER))
        for other in _NEVER_EQUAL if cls in _NEVER_EQUAL else ():
            guard = walk.guards.both(guard, -value.facts.get(("isinstance", other), NEVER))
        value.facts[question] = guard
        is_final = cls in classes.MODELLED and cls is not classes.BY_NAME["date"]
        if is_final or (isinstance(cls, Class) and _is_nominal(cls)):
            known = inputs.declared_value(walk, Declared(cls), value.source.hidden())
            if isinstance(known, Collection | Mapping):
                walk.escape(known)  # It has another name, under which it may change.
            value.narrowed = [*(value.narrowed or ()), (guard, known)]
    return walk.ask(value, question)


def _truth(walk: Walk, value: Value) -> Guard:
    match value:
        case Unknown() if value.truth is not None:
            return value.truth
        case Unknown():
            not_none = -(value.facts or {}).get("none", NEVER)
            return walk.guards.both(_has_size(walk, value), not_none)
        case Constant():
            return certainly(bool(value.value))
        case Truth(guard):
            return guard
        case Number(term):
            return -walk.asked(walk.guards.equal(term, 0))
        case Collection():
            items = sequences.items_of(walk, value)
            size = value.size
            return sequences.any_present(walk, items) if size is None else _has_size(walk, value)
        case Mapping():
            return _has_entries(walk, value)
        case Native() if value.cls in classes.TEXTS:
            return _has_size(walk, value)
        case Native() if classes.has(value.cls, "__len__") or classes.has(value.cls, "__bool__"):
            return walk.ask(value, "true")
        case Instance():
            return _instance_truth(walk, value)
        case Outside("typing.TYPE_CHECKING"):
            return NEVER
        case Outside(name):
            return ambient(walk, name)
        case _:
            return ALWAYS


def _has_size(walk: Walk, value: Symbolic) -> Guard:
    return walk.asked(walk.guards.less(0, inputs.size_of(walk, value)))


def _has_entries(walk: Walk, mapping: Mapping) -> Guard:
    if mapping.shared and mapping.epoch != walk.memory.epoch:
        return walk.fact()
    found = NEVER
    for entry in mapping.entries:
        if isinstance(entry, Entry) and entry.value is None:
            found = walk.guards.both(found, walk.guards.either(-entry.guard, walk.fact()))
        else:
            present = ALWAYS if isinstance(entry, Entry) else _has_size(walk, entry.unseen)
            found = walk.guards.either(found, walk.guards.both(entry.guard, present))
    return found


def _instance_truth(walk: Walk, value: Instance) -> Guard:
    for name in ("__bool__", "__len__"):
        owner = value.cls.find(name)
        if isinstance(owner, Class) and value.built and not value.shared:
            return truth(walk, walk.call_method(value, name))
        if owner is not None or value.cls.magical:
            return walk.fact(value.source.hidden())
    return ALWAYS


def is_none(walk: Walk, value: Value) -> Guard:
    if isinstance(value, Outside):
        return ambient(walk, ("none", value.name))
    if not isinstance(value, Unknown):
        return certainly(isinstance(value, Constant) and value.value is None)
    value.facts = value.facts or {}
    if "none" not in value.facts:
        is_unexpected = value.source.free and not _is_expecting_none(walk)
        guard = walk.fact(value.source, "caution" if is_unexpected else "none")
        excluded = [known for known, _ in value.narrowed or ()]
        for other in excluded if value.size is None else [*excluded, _has_size(walk, value)]:
            guard = walk.guards.both(guard, -other)
        value.facts["none"] = guard
        value.narrowed = [*(value.narrowed or ()), (guard, walk.made(Constant(None)))]
    return walk.ask(value, "none")


def _is_expecting_none(walk: Walk) -> bool:
    """Whether the entry function itself speaks of None here."""
    if walk.frame.depth:
        return False
    spoken = (node.value for node in ast.walk(walk.node) if isinstance(node, ast.Constant))
    return isinstance(walk.node, ast.arg | ast.pattern) or None in spoken


def _same(walk: Walk, left: Value, right: Value) -> Guard:
    if left is right:
        return ALWAYS
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Constant) and one.value is None:
            return is_none(walk, other)
        if isinstance(one, Constant) and isinstance(one.value, bool):
            if class_of(other) is bool:
                return truth(walk, other) if one.value else -truth(walk, other)
            if isinstance(other, Unknown):
                agrees = _truth(walk, other) if one.value else -_truth(walk, other)
                return walk.guards.both(agrees, unknowable(walk, "is", other, one))
    if isinstance(left, Outside | ClassObject) and key_of(left) == key_of(right):
        return ALWAYS if left.exact else walk.fact()
    if _are_distinct(left, right):
        return NEVER
    return unknowable(walk, "is", left, right)


def _are_distinct(left: Value, right: Value) -> bool:
    if isinstance(left, Instance) and isinstance(right, Instance):
        return left.built and right.built
    if isinstance(left, ClassObject) and isinstance(right, ClassObject):
        return left.exact and right.exact
    if isinstance(left, Outside) and isinstance(right, Outside):
        return all(classes.named(one.name) in classes.MODELLED for one in (left, right))
    kinds = {class_of(one) or type(one) for one in (left, right)}
    return len(kinds) == 2 and kinds.isdisjoint((Unknown, Outside)) and kinds != {int, float}


def _equal(walk: Walk, left: Value, right: Value) -> Guard:
    if left is right:
        return ALWAYS
    if isinstance(left, Constant) and isinstance(right, Constant):
        return certainly(left.value == right.value)
    if isinstance(left, Constant) or (isinstance(right, Unknown) and isinstance(left, Number)):
        left, right = right, left
    if isinstance(right, Constant) and right.value is None:
        return is_none(walk, left)
    a, b = numbers.term_of(left), numbers.term_of(right)
    a = numbers.compared_as(walk, left) if isinstance(left, Unknown) and b is not None else a
    if a is not None and b is not None:
        return walk.asked(walk.guards.equal(a, b))
    ours, theirs = class_of(left), class_of(right)
    guessed = any(one.maybe_bytes for one in (left, right))
    if ours is not theirs and ours in _NEVER_EQUAL and theirs in _NEVER_EQUAL and not guessed:
        return NEVER
    if isinstance(left, Unknown | Native) and isinstance(right, Constant):
        return _equals_text(walk, left, right)
    first, second = sequences.in_order(walk, left), sequences.in_order(walk, right)
    if first is not None and second is not None and ours is theirs:
        found = certainly(len(first) == len(second))
        for pair in zip(first, second, strict=False):
            walk.tick()
            found = walk.guards.both(found, equal(walk, *pair)) if ours is tuple else walk.fact()
        return found
    if all(_is_equal_only_to_itself(one) for one in (left, right)):
        return _same(walk, left, right)
    if isinstance(left, Instance):  # Its answer says something of its fields, but not what.
        return walk.ask(left, ("==", right), walk.source_of(left, right).hidden())
    return unknowable(walk, "==", left, right)


def _is_equal_only_to_itself(value: Value) -> bool:
    if isinstance(value, Instance):
        return value.cls.flavour in ("plain", "enum") and value.cls.find("__eq__") is object
    return isinstance(value, Constant | ClassObject | Outside)


def _equals_text(walk: Walk, value: Symbolic, text: Constant) -> Guard:
    value.facts = value.facts or {}
    question = ("equals", text.value)
    if question not in value.facts:
        is_filled = _has_size(walk, value)
        if not text.value and isinstance(value, Native) and value.cls in classes.TEXTS:
            return -is_filled
        guard = walk.fact(value.source, "equal")
        guard = walk.guards.both(guard, is_filled if text.value else -is_filled)
        size = inputs.size_of(walk, value)
        if isinstance(text.value, str | bytes) and numbers.is_bounded(walk, size):
            guard = walk.guards.both(guard, walk.guards.equal(size, len(text.value)))
        for key, other in value.facts.items():
            if topic(key) in ("equals", "none"):
                guard = walk.guards.both(guard, -other)
        value.facts[question] = guard
    return walk.ask(value, question)
