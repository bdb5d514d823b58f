"""An inferred annotation, before it is spelt for one file."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Named:
    """A class, perhaps with arguments. None is `Named("None")`."""

    name: str
    """Qualified within its module, such as `Outer.Inner`."""
    module: str = "builtins"
    """Where a class from outside the repository is imported from."""
    path: str | None = None
    """The file that defines a class of the repository."""
    arguments: "tuple[Hint, ...]" = ()
    variadic: bool = False
    """The arguments end with `...`, as in `tuple[int, ...]`."""


@dataclass(frozen=True)
class OneOf:
    members: "tuple[Hint, ...]"


@dataclass(frozen=True)
class Generic:
    """A type variable. Equal numbers within one function are the same variable."""

    number: int


Hint = Named | OneOf | Generic


@dataclass(frozen=True)
class Proposal:
    path: str
    line: int
    """Of the `def` keyword."""
    parameter: str | None
    """None for the return type."""
    hint: Hint


def parts(hint: Hint) -> Iterator[Named | Generic]:
    """Every class and type variable in a hint."""
    if not isinstance(hint, OneOf):
        yield hint
    if not isinstance(hint, Generic):
        for inner in hint.members if isinstance(hint, OneOf) else hint.arguments:
            yield from parts(inner)


def alternatives(hint: Hint) -> list[Named | Generic]:
    """The members of a union, flat and distinct, with None last."""
    if not isinstance(hint, OneOf):
        return [hint]
    flat = dict.fromkeys(part for member in hint.members for part in alternatives(member))
    return sorted(flat, key=lambda part: part == Named("None"))
