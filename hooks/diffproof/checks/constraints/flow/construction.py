"""Calls of the repository's own classes."""

from diffproof.checks.constraints.flow import (
    bounds,
    inputs,
    mappings,
    memory,
    numbers,
    sequences,
    statics,
    validators,
)
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import (
    Arguments,
    ClassObject,
    Collection,
    Constant,
    Instance,
    Rest,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.program.fields import Field
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import combine

_SCALARS = (int, float, str, bool)


def construct(walk: Walk, maker: ClassObject, arguments: Arguments) -> Value:
    cls = maker.cls
    may_be_subclass = not maker.exact and cls.flavour == "plain"
    if cls.magical or cls.flavour in ("enum", "structural") or may_be_subclass:
        memory.hand_over(walk, *arguments.values)
        return walk.unknown(*arguments.values)
    instance = walk.made(Instance(cls))
    instance.built, instance.exact = maker.exact, maker.exact
    instance.shared = not cls.is_readable
    initialiser = cls.find("__init__")
    is_generated = cls.flavour != "plain" and (
        not isinstance(initialiser, Class)
        or (cls.flavour == "dataclass" and initialiser.flavour == "plain")
    )
    if is_generated and cls.has_plain_constructor:
        _fill(walk, instance, arguments)
    elif isinstance(initialiser, Class) and cls.flavour != "pydantic" and not is_generated:
        walk.call(walk.attribute(instance, "__init__"), arguments)
    elif initialiser is not object or is_generated:
        memory.hand_over(walk, instance, *arguments.values)
        walk.risk()
    return instance


def _fill(walk: Walk, instance: Instance, arguments: Arguments) -> None:
    cls = instance.cls
    is_model = cls.flavour == "pydantic"
    fields = {
        name: field
        for name, field in walk.program.fields(cls).items()
        if field.owner.flavour != "plain" and not (is_model and name.startswith("_"))
    }
    is_regular = all(field.plain for field in fields.values())
    in_order = [name for name, field in fields.items() if field.is_positional and is_regular]
    given = dict(zip(in_order, arguments.positional, strict=False)) | arguments.named
    is_complete = is_regular and not arguments.vague and instance.exact
    unexpected = next((name for name in given if name not in fields), None)
    if unexpected and is_complete and not is_model:
        culprit, words = walk.single(given[unexpected]), f"has no field `{unexpected}`"
        walk.reject(culprit if culprit and culprit.origin else instance, f"`{cls.name}()` {words}")
        return
    if not is_complete:
        walk.escape(*arguments.values)
    node = walk.node
    for name, field in fields.items():
        if name in given and field.plain:
            value = _validated(walk, instance, field, given[name])
        else:
            value = _default(walk, field) if is_complete else _unseen(walk, field)
        walk.node = node
        walk.moved(value, f"is stored in the field `{name}`")
        memory.write(walk, instance.cells, name, value, instance.born)
    if is_model:
        walk.risk()
    validators.run(walk, instance)


def _validated(walk: Walk, instance: Instance, field: Field, value: Value) -> Value:
    cls, declared = instance.cls, field.declared
    if not field.rewritten:
        bounds.check(walk, cls.name, field.name, declared, value)
    wanted = [option.cls for option in declared.alternatives]

    def coerced(one: Value) -> Value:
        own, term = _class(one), numbers.term_of(one)
        is_plain = not field.rewritten and not declared.vetted
        if is_plain and own is classes.NoneType and all(option in _SCALARS for option in wanted):
            words = f"the field `{cls.name}.{field.name}` cannot take None"
            return walk.reject(one, words, ValueError)
        if is_plain and own is int and wanted == [float] and term is not None:
            return numbers.of_term(walk, combine("/", term, 1))
        if not is_plain or own is None or own not in wanted or own in classes.MAPPINGS:
            walk.escape(one)
            return _unseen(walk, field)
        return _copied(walk, one, declared, field) if isinstance(one, Collection) else one

    return walk.each(value, coerced) if cls.flavour == "pydantic" else value


def _copied(walk: Walk, given: Collection, declared: Declared, field: Field) -> Value:
    values = sequences.in_order(walk, given)
    wanted = declared.argument(0).cls
    kept = values is not None and all(_class(one) is wanted for one in values)
    return sequences.of_values(walk, given.cls, values or ()) if kept else _unseen(walk, field)


def _class(value: Value) -> type | Class | None:
    return value.cls if isinstance(value, Instance) else class_of(value)


def _unseen(walk: Walk, field: Field) -> Value:
    value = inputs.declared_value(walk, field.stored, AMBIENT)
    walk.escape(value)
    return value


def _default(walk: Walk, field: Field) -> Value:
    """pydantic does not validate a default."""
    owner = field.owner
    if field.factory:
        factory = statics.expression(walk, owner.path, owner.scope, field.factory)
        return walk.call(factory, Arguments(vague=isinstance(factory, Unknown)))
    value = field.default and statics.expression(walk, owner.path, owner.scope, field.default)
    is_kept = not field.declared.vetted and not field.rewritten
    if is_kept and field.default and isinstance(value, Constant):
        return walk.constant_from(value.value, owner.path, field.default)
    return _unseen(walk, field)


def as_dict(walk: Walk, instance: Instance, *, deep: bool) -> Value:
    """`deep` says that containers and records among the fields are converted too."""
    mapping = mappings.empty(walk)
    for name in walk.program.fields(instance.cls):
        value = walk.attribute(instance, name)
        is_scalar = all(
            class_of(one) in (*_SCALARS, classes.NoneType) for _, one in walk.options(value)
        )
        mappings.put(walk, mapping, Constant(name), value if is_scalar or not deep else Unknown())
    if instance.cls.flavour == "pydantic" or not instance.exact:
        mapping.entries.insert(0, Rest(ALWAYS, Unknown()))  # Computed fields, or a subclass's.
    return mapping


def replaced(walk: Walk, instance: Instance, changes: Arguments) -> Value:
    """A copy, built anew with some fields changed."""
    fields = walk.program.fields(instance.cls)
    kept = {name: walk.attribute(instance, name) for name, field in fields.items() if field.plain}
    whole = Arguments([], kept | changes.named, changes.vague)
    return construct(walk, ClassObject(instance.cls, instance.exact), whole)
