"""The full type of a value that a walk has seen, and the hint that a type comes to."""

import types

from diffproof.assist.infer.proposal import Generic, Hint, Named, OneOf
from diffproof.checks.constraints.flow import inputs, mappings, sequences
from diffproof.checks.constraints.flow.kinds import TEXT, class_of
from diffproof.checks.constraints.flow.values import (
    Collection,
    Instance,
    Items,
    Mapping,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Classes
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    NOTHING,
    Applied,
    Kind,
    Type,
    Variable,
    element,
    members,
    union,
)

NONE = classes.plain(classes.NoneType)
ITERATOR = Kind("Iterator", lambda name: classes.has(types.GeneratorType, name))
ITERABLE = Kind("Iterable", lambda name: name == "__iter__")
SEQUENCE = Kind("Sequence", lambda name: classes.has(tuple, name))
_DEEPEST = 3
_MOST_MEMBERS = 3
_MODULES = {"pathlib": ("Path",), "io": ("StringIO", "BytesIO")}


def full_type(walk: Walk, value: Value, depth: int = 0) -> Type:
    return union(_of_one(walk, option, depth) for _, option in walk.options(value))


def element_type(walk: Walk, items: Items, depth: int = 0) -> Type:
    """What is known. The later turns of a loop add elements that are not, but are likely alike."""
    values = (
        item.element(inputs.count(walk)) if isinstance(item, Run) else item for _, item in items
    )
    found = union(full_type(walk, value, depth + 1) for value in values)
    known = union(member for member in members(found) if member != ANYTHING)
    is_sure = all(
        isinstance(item, Run) or ANYTHING not in members(full_type(walk, item, depth + 1))
        for _, item in items
    )
    return known if is_sure and known != NOTHING else found


def _of_one(walk: Walk, value: Value, depth: int) -> Type:
    cls = class_of(value)
    match value:
        case Unknown():
            return classes.plain(bool) if value.truth is not None else value.variable or ANYTHING
        case Instance():
            return Applied(value.cls.kind)
        case _ if cls is None or cls not in classes.MODELLED or cls in classes.FILES:
            return ANYTHING
        case Collection() if depth < _DEEPEST and cls is not range:
            items = sequences.items_of(walk, value)
            if cls is tuple and (parts := sequences.listed(walk, items)):
                columns = tuple(full_type(walk, part, depth + 1) for part in parts)
                return Applied(classes.kind_of(cls), columns, fixed=True)
            return Applied(classes.kind_of(cls), (element_type(walk, items, depth),))
        case Mapping() if depth < _DEEPEST:
            keys = element_type(walk, mappings.view(walk, value, lambda key, _: key), depth)
            values = element_type(walk, mappings.view(walk, value, lambda _, value: value), depth)
            arguments = (keys,) if cls.__name__ == "Counter" else (keys, values)
            return Applied(classes.kind_of(cls), arguments)
        case _:
            return classes.plain(cls)


def simplified(type_: Type) -> Type:
    """One member for each class, and none that another member covers."""
    by_kind: dict[Kind, list[Applied]] = {}
    others: list[Type] = []
    for member in members(type_):
        if isinstance(member, Applied):
            kind = classes.kind_of(str) if member == TEXT else member.kind
            by_kind.setdefault(kind, []).append(member)
        else:
            others.append(member)
    integer, real, boolean = map(classes.kind_of, (int, float, bool))

    def is_covered(kind: Kind) -> bool:
        above = kind.ancestors - {integer} if kind is boolean else kind.ancestors
        return not above.isdisjoint(by_kind) or (kind is integer and real in by_kind)

    merged = [_merged(kind, each) for kind, each in by_kind.items() if not is_covered(kind)]
    return union([*others, *sorted(merged, key=lambda member: member == NONE)])


def _merged(kind: Kind, each: list[Applied]) -> Applied:
    if any(not type_.arguments for type_ in each):
        return Applied(kind)
    fixed = all(type_.fixed and len(type_.arguments) == len(each[0].arguments) for type_ in each)
    rows = [(element(type_),) if type_.fixed and not fixed else type_.arguments for type_ in each]
    columns = zip(*rows, strict=False)
    return Applied(kind, tuple(simplified(union(column)) for column in columns), fixed)


def hint_of(type_: Type, known: Classes, generic: dict[Variable, int]) -> Hint | None:
    """None if it says nothing, or nothing that a reader would want."""
    parts = members(type_)
    if len(parts) != 1:
        hints = [hint_of(part, known, generic) for part in parts]
        is_short = 0 < len(parts) <= _MOST_MEMBERS + (NONE in parts)
        return OneOf(tuple(filter(None, hints))) if is_short and all(hints) else None
    if isinstance(type_, Variable):
        return Generic(generic[type_]) if type_ in generic else None
    if not isinstance(type_, Applied):
        return None
    kind = type_.kind
    if own := known.by_kind.get(kind):
        return Named(own.scope.qualified_name, path=own.path)
    hints = [hint_of(inner, known, generic) for inner in type_.arguments]
    arguments = tuple(filter(None, hints)) if all(hints) else ()
    cls = classes.class_of(kind)
    if cls is None:
        return Named(kind.name, "collections.abc", arguments=arguments) if arguments else None
    module = next((name for name, own in _MODULES.items() if kind.name in own), cls.__module__)
    variadic = cls is tuple and bool(arguments) and not type_.fixed
    return Named(kind.name, module, arguments=arguments, variadic=variadic)
