"""An operation that fails on some of the paths that were walked. Not yet a finding."""

import ast
from dataclasses import dataclass
from typing import Literal

from diffproof.checks.constraints.flow.values import Frame, Value
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import Guard
from diffproof.checks.constraints.solver.terms import Term

Nature = Literal["type", "bound", "guard", "division", "index"]


@dataclass(eq=False, repr=False, slots=True)
class Problem:
    nature: Nature
    raised: type | Class
    text: str
    culprit: Value | None = None
    terms: tuple[Term, ...] = ()
    outcome: str = ""
    """What a counterexample comes to, with a place for each term: `on_hand={}, below ge=0`."""
    guard_test: ast.expr | None = None
    other: Value | None = None
    """The second operand, which has its share in the failure."""

    @property
    def error(self) -> str:
        return self.raised.__name__ if isinstance(self.raised, type) else self.raised.name


@dataclass(eq=False, repr=False, slots=True)
class Ordering:
    """A `<` that the code itself tests."""

    left: Term
    right: Term
    guard: Guard
    frame: Frame
    clock: int


@dataclass(eq=False, repr=False, slots=True)
class Failure:
    problem: Problem
    path: str
    node: ast.AST
    frame: Frame
    guard: Guard
    path_guard: Guard
    """The paths on which the operation runs at all."""
    reached: Guard
    believed: Guard
    """The paths to the entry function's statement, which its author takes to be reachable."""
    crashed: Guard
    asked: tuple[Guard, ...]
    """The conditions that decide whether the operation itself fails."""
    clock: int
