"""The language of types."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(eq=False)
class Kind:
    """A class."""

    name: str
    has: Callable[[str], bool]
    """Whether its instances may have an attribute."""
    ancestors: "frozenset[Kind]" = frozenset()
    yields: "Kind | None" = None
    """What iteration gives, where no type argument says so."""

    def inherits(self, other: "Kind") -> bool:
        return self is other or other in self.ancestors


class Anything:
    """Fits everywhere, and takes everything."""


ANYTHING = Anything()


@dataclass(eq=False)
class Variable:
    name: str = ""


@dataclass(frozen=True)
class Applied:
    kind: Kind
    arguments: "tuple[Type, ...]" = ()
    fixed: bool = False
    """One argument for each position, as in a tuple."""


@dataclass(frozen=True)
class Union:
    members: "tuple[Type, ...]"


@dataclass(frozen=True)
class Record:
    """Anything that has at least these attributes. The type of `__iter__` is the element's."""

    fields: "tuple[tuple[str, Type], ...]"


@dataclass(eq=False)
class Signature:
    """Arguments past the parameters are checked against `rest`."""

    parameters: "tuple[Type, ...]"
    result: "Type"
    rest: "Type" = ANYTHING
    generic: tuple[Variable, ...] = ()

    def parameter(self, position: int) -> "Type":
        return self.parameters[position] if position < len(self.parameters) else self.rest


Type = Anything | Variable | Applied | Union | Record
NOTHING = Union(())


def members(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, Union) else (type_,)


def union(types: Iterable[Type]) -> Type:
    distinct = tuple(dict.fromkeys(member for one in types for member in members(one)))
    return distinct[0] if len(distinct) == 1 else Union(distinct)


def element(type_: Applied) -> Type:
    if type_.kind.yields:
        return Applied(type_.kind.yields)
    if type_.fixed:
        return union(type_.arguments)
    return type_.arguments[0] if type_.arguments else ANYTHING


def rewritten(type_: Type, rewrite: Callable[[Type], Type]) -> Type:
    """The type with each of its direct parts rewritten."""
    match type_:
        case Applied(kind, arguments, fixed) if arguments:
            return Applied(kind, tuple(map(rewrite, arguments)), fixed)
        case Union(alternatives):
            return union(map(rewrite, alternatives))
        case Record(fields):
            return Record(tuple((name, rewrite(one)) for name, one in fields))
        case _:
            return type_


def variables(type_: Type) -> list[Variable]:
    found: list[Variable] = []

    def visit(part: Type) -> Type:
        if isinstance(part, Variable):
            found.append(part)
        return rewritten(part, visit)

    visit(type_)
    return found
