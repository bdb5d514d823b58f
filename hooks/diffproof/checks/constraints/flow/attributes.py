"""`owner.name`: read, written and looked for."""

from diffproof.checks.constraints.flow import inputs, instances, memory, natives, questions, statics
from diffproof.checks.constraints.flow.kinds import class_of, describe, is_sure
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    ClassObject,
    Instance,
    ModuleObject,
    NativeMethod,
    Outside,
    Super,
    Symbolic,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.names import only
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard

_WITHOUT_A_DICT = (classes.NoneType, str, bytes, int, float, list, tuple, dict, set)


def get(walk: Walk, owner: Value, name: str) -> Value:
    return walk.each(owner, lambda one: _get(walk, one, name))


def put(walk: Walk, owner: Value, name: str, value: Value) -> None:
    def store(one: Value) -> None:
        if isinstance(one, Instance):
            instances.store(walk, one, name, value)
        elif class_of(one) in _WITHOUT_A_DICT and one.exact:
            walk.reject(one, f"`{name}` cannot be set on {describe(one)}", AttributeError)
        else:
            if isinstance(one, Symbolic) and not isinstance(one, Unknown):
                one.tested = True  # It now has more than its class has.
            memory.hand_over(walk, value, *([one] if isinstance(one, Unknown) else []))
            walk.risk()

    walk.each(owner, store)


def has(walk: Walk, owner: Value, name: str) -> Guard:
    def question(one: Value) -> Guard:
        cls = class_of(one)
        if cls and name in dir(cls) and not one.maybe_bytes:
            return ALWAYS
        if cls and cls in _WITHOUT_A_DICT and is_sure(one):
            return questions.certainly(classes.has(cls, name))
        if isinstance(one, Instance) and one.cls.is_readable:
            supplier = one.cls.find(name)
            role = statics.member(walk, supplier, name)[0] if isinstance(supplier, Class) else None
            if role and role != "descriptor":
                return ALWAYS
            if one.built and not one.shared and not one.cls.is_dynamic and supplier is None:
                cell = one.cells.get(name)
                return walk.guards.any_of(guard for guard, _ in cell.writes) if cell else NEVER
        if not isinstance(one, Symbolic):
            return questions.ambient(walk, (questions.key_of(one), name))
        one.tested = True
        is_input = isinstance(one, Unknown) and one.source.free
        return walk.ask(one, ("hasattr", name)) if is_input else walk.fact(one.source.hidden())

    return questions.where(walk, owner, question)


def _get(walk: Walk, owner: Value, name: str) -> Value:
    match owner:
        case Unknown():
            walk.risk()
            return inputs.part_of(
                walk, owner, name, lambda: Unknown(owner.source.part(f"@.{name}"))
            )
        case Instance():
            return instances.of_instance(walk, owner, name)
        case Outside():
            return Outside(f"{owner.name}.{name}")
        case ModuleObject(location):
            target = only(walk.program.index.member(location, name))
            return statics.named(walk, target, (location, name))
        case ClassObject():
            return instances.of_class(walk, owner, name)
        case Super(receiver, after):
            return instances.inherited(walk, receiver, after, name)
        case _:
            return _of_native(walk, owner, name)


def _of_native(walk: Walk, owner: Value, name: str) -> Value:
    cls = class_of(owner)
    if cls is None:
        if name == "__name__":
            return natives.text(walk, str, OPAQUE)
        walk.escape(owner)
        return walk.unknown()
    if walk.lacks(owner, name):
        return walk.reject(owner, f"{describe(owner)} has no attribute `{name}`", AttributeError)
    if callable(getattr(cls, name, None)) and name != "__class__":
        return NativeMethod(owner, name)
    if isinstance(owner, Symbolic) and (type_ := signatures.of_attribute(cls, name)):
        source = owner.source.hidden()
        return inputs.part_of(walk, owner, name, lambda: inputs.typed_value(walk, type_, source))
    walk.escape(owner)
    return walk.unknown(owner)
