"""What can be asked of types."""

from dataclasses import dataclass

from diffproof.checks.constraints.solver.types import Signature, Type


@dataclass(eq=False, repr=False)
class Equal:
    left: Type
    right: Type


@dataclass(eq=False, repr=False)
class Subtype:
    actual: Type
    expected: Type


@dataclass(eq=False, repr=False)
class HasAttribute:
    owner: Type
    name: str


@dataclass(eq=False, repr=False)
class CallableWith:
    callee: Signature
    arguments: tuple[Type, ...]
    result: Type


@dataclass(eq=False, repr=False)
class Disjunction:
    options: "tuple[Constraint, ...]"


Constraint = Equal | Subtype | HasAttribute | CallableWith | Disjunction


@dataclass(eq=False, repr=False)
class Conflict:
    argument: int | None = None
    """For a call, the position of the argument that did not fit."""
