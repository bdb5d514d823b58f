"""What can be asked of types."""

from dataclasses import dataclass

from diffproof.checks.constraints.solver.types import Signature, Type


@dataclass(slots=True)
class Equal:
    left: Type
    right: Type


@dataclass(slots=True)
class Subtype:
    actual: Type
    expected: Type


@dataclass(slots=True)
class HasAttribute:
    owner: Type
    name: str


@dataclass(slots=True)
class CallableWith:
    callee: Signature
    arguments: tuple[Type, ...]
    result: Type


@dataclass(slots=True)
class Disjunction:
    options: "tuple[Constraint, ...]"


Constraint = Equal | Subtype | HasAttribute | CallableWith | Disjunction


@dataclass(slots=True)
class Conflict:
    argument: int | None = None
    """For a call, the position of the argument that did not fit."""
