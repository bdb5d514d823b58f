"""Values of which only a type is known."""

from collections.abc import Callable, Hashable, Sequence

from diffproof.checks.constraints.flow.sources import OPAQUE, Source
from diffproof.checks.constraints.flow.values import (
    Collection,
    Constant,
    Instance,
    Mapping,
    Mutable,
    Native,
    Number,
    Options,
    Rest,
    Run,
    Symbolic,
    Truth,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import NO_LIMITS, Limits, Symbol, Term
from diffproof.checks.constraints.solver.types import Applied, Type, Union

_NOT_NEGATIVE = Limits(ge=0)
_MOST_OPTIONS = 8


def declared_value(walk: Walk, declared: Declared, source: Source, *, exact: bool = False) -> Value:
    source = source.hidden() if declared.vetted else source
    cls = declared.cls
    if declared.options or declared.literals:
        values = [declared_value(walk, one, source, exact=exact) for one in declared.options]
        values += [walk.made(Constant(one)) for one in declared.literals]
        return one_of(walk, values, source)
    if cls is None:
        unknown = Unknown(source)
        unknown.element = declared.argument(0)
        return unknown
    if cls is classes.NoneType:
        return walk.made(Constant(None))
    if cls is bool:
        return walk.made(Truth(walk.fact(source, "flag" if source.name else "question")))
    if cls is int or cls is float:
        limits = NO_LIMITS if declared.vetted else declared.limits
        return number(walk, cls, source, limits, exact=exact)
    value = _object(walk, declared, cls, source, exact)
    value.exact = exact
    walk.made(value)
    if isinstance(value, Mutable):
        value.born = 0  # It was there before any loop, though we only look at it now.
    return value


def typed_value(walk: Walk, type_: Type, source: Source) -> Value:
    return declared_value(walk, declared_as(walk, type_), source, exact=True)


def declared_as(walk: Walk, type_: Type) -> Declared:
    match type_:
        case Applied(kind, arguments, fixed):
            real = classes.class_of(kind)
            cls = real if real in classes.MODELLED else walk.program.classes.by_kind.get(kind)
            parts = tuple(declared_as(walk, one) for one in arguments)
            return Declared(cls, parts, fixed) if cls else ANY
        case Union(members):
            return Declared(options=tuple(declared_as(walk, one) for one in members))
        case _:
            return ANY


def one_of(walk: Walk, values: Sequence[Value], source: Source) -> Value:
    if len(values) > _MOST_OPTIONS:
        return Unknown(source.hidden())
    options: Options = []
    rest = ALWAYS
    for value in values[:-1]:
        chosen = walk.fact(source, "option" if source.name else "question")
        options.append((walk.guards.both(rest, chosen), value))
        rest = walk.guards.both(rest, -chosen)
    return walk.choice([*options, (rest, values[-1])])


def number(
    walk: Walk, cls: type, source: Source, limits: Limits = NO_LIMITS, *, exact: bool = True
) -> Number:
    if limits and limits.example(cls is int) is None:
        limits = NO_LIMITS  # Reported where it is declared. Here it would make all code dead.
    symbol = walk.symbol(source, integer=cls is int, limits=limits)
    if limits:
        walk.conditions.bounded.add(symbol)
    elif cls is float:
        walk.conditions.may_be_nan.add(symbol)
    return walk.made(Number(symbol, cls, exact))


def count(walk: Walk, source: Source = OPAQUE, lengths: Limits = NO_LIMITS) -> Symbol:
    is_stated = bool(lengths) and lengths.narrowed("ge", 0).example(True) is not None
    limits = lengths.narrowed("ge", 0) if is_stated else _NOT_NEGATIVE
    symbol = Symbol(source.name and f"len({source.name})", True, limits)
    walk.conditions.sources[symbol] = source
    if is_stated:
        walk.conditions.bounded.add(symbol)
    return symbol


def size_of(walk: Walk, value: Symbolic) -> Term:
    if value.size is None:
        value.size = count(walk, value.source)
    return value.size


def part_of(walk: Walk, owner: Symbolic, key: Hashable, make: Callable[[], Value]) -> Value:
    """The same part each time, for as long as nothing can have changed it."""
    if owner.parts is None or (isinstance(owner, Unknown) and _is_stale(walk, owner)):
        owner.parts = {}
    if isinstance(owner, Unknown):
        owner.epoch = walk.memory.epoch
    parts = owner.parts
    if key not in parts:
        parts[key] = make()
    return parts[key]


def run_of(
    walk: Walk, owner: Symbolic, element: Declared, size: Term, *, exact: bool = False
) -> Run:
    place = walk.node, walk.environment

    def make(position: Term) -> Value:
        # Other positions may be one and the same element, so nothing may be assumed of them.
        is_plain = isinstance(position, int) and position >= 0
        source = owner.source.part(f"@[{position}]") if is_plain else owner.source.hidden()
        now = walk.node, walk.environment
        walk.node, walk.environment = place
        value = declared_value(walk, element, source, exact=exact)
        walk.node, walk.environment = now
        return value

    return Run(size, lambda position: part_of(walk, owner, position, lambda: make(position)))


def unknown_run(walk: Walk, source: Source = OPAQUE) -> Run:
    return Run(count(walk, source), lambda _: Unknown(source))


def _is_stale(walk: Walk, owner: Unknown) -> bool:
    return owner.epoch != walk.memory.epoch and not owner.source.free


def _object(
    walk: Walk, declared: Declared, cls: type | Class, source: Source, exact: bool
) -> Symbolic:
    lengths = NO_LIMITS if declared.vetted else declared.lengths
    if isinstance(cls, Class):
        instance = Instance(cls, source)
        instance.shared = not source.free
        instance.tested = not exact and walk.program.survey.is_subclassed(cls)
        return instance
    if cls in classes.MAPPINGS:
        unseen = Unknown(source)
        unseen.size = count(walk, source, lengths) if lengths else None
        mapping = Mapping(cls, [Rest(ALWAYS, unseen, declared.argument(0), declared.argument(1))])
        mapping.source = source
        return mapping
    if cls in (*classes.SEQUENCES, *classes.SETS):
        collection = Collection(cls, [])
        collection.source = source
        for position, one in enumerate(declared.arguments if declared.fixed else ()):
            part = declared_value(walk, one, source.part(f"@[{position}]"), exact=exact)
            collection.items.append((ALWAYS, part))
        if not declared.fixed:
            size = count(walk, source, lengths)
            run = run_of(walk, collection, declared.argument(0), size, exact=exact)
            collection.items.append((ALWAYS, run))
        return collection
    native = Native(cls, source)
    native.size = count(walk, source, lengths) if lengths else None
    return native
