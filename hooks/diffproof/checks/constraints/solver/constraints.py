"""What can be asked of types."""

from dataclasses import dataclass

from diffproof.checks.constraints.solver.guards import ALWAYS, Guard
from diffproof.checks.constraints.solver.types import Kind, Type


@dataclass(slots=True)
class Reason:
    path: str
    line: int
    text: str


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
    callee: Type
    arguments: tuple[Type, ...]
    result: Type


@dataclass(slots=True)
class InstanceOf:
    subject: Type
    kind: Kind


@dataclass(slots=True)
class Conditional:
    """Need hold only on the paths of the guard."""

    guard: Guard
    then: "Constraint"


@dataclass(slots=True)
class Disjunction:
    options: "tuple[Constraint, ...]"


Constraint = Equal | Subtype | HasAttribute | CallableWith | InstanceOf | Conditional | Disjunction


@dataclass(slots=True)
class Conflict:
    actual: Type
    expected: Type
    reason: Reason | None = None
    guard: Guard = ALWAYS
    """The paths on which it arises."""
    argument: int | None = None
    """For a call, the position of the argument that did not fit."""
