"""The parts of a walk's state, each with one job."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass

from diffproof.checks.constraints.flow.failure import Failure, Ordering
from diffproof.checks.constraints.flow.sources import Fact, Source
from diffproof.checks.constraints.flow.values import Cell, Instance, Mutable, Value
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Atom, Guard
from diffproof.checks.constraints.solver.terms import Symbol

Exceptional = type | Class | None
"""The class of an exception, or None where it is not known."""

_MOST_STEPS = 12_000


class EntryPoint:
    """The function or module at which the walk began, and how far into it the walk has come."""

    def __init__(self, *, is_test: bool) -> None:
        self.is_test = is_test
        self.receiver: Instance | None = None
        """Its `self`, if anyone may call it at any time."""
        self.reached: Guard = ALWAYS
        """The paths to its current statement."""
        self.believed: Guard = ALWAYS
        """The paths that its author takes to be possible: in a loop, those to the loop."""


class Budget:
    """The steps that the walk may take. `budget.py` shares them out among calls."""

    def __init__(self) -> None:
        self.limit: int = _MOST_STEPS
        """The count of steps at which the current call is given up."""
        self.generosity = 1
        """Multiplies the allowances for calls."""
        self.callee_steps = 0
        self.discarded: ast.expr | None = None
        """The last expression whose value was not wanted, and which is worth less for that."""


class Memory:
    """What outlives a function's variables, and what has changed."""

    def __init__(self) -> None:
        self.globals: dict[Hashable, Value] = {}
        self.written: list[tuple[Cell | Mutable, bool]] = []
        """Each change, and whether it only added to a container."""
        self.epoch = 0
        """Counts the times that unknown code may have changed the values that it can reach."""


class Conditions:
    """What the atoms and symbols in the walk's guards stand for."""

    def __init__(self) -> None:
        self.facts: dict[Atom, Fact] = {}
        self.sources: dict[Symbol, Source] = {}
        self.bounded: set[Symbol] = set()
        """The numbers that have declared bounds."""
        self.may_be_nan: set[Symbol] = set()
        self.asked: list[Guard] = []
        """The conditions that the code itself has tested, in order."""
        self.orderings: list[Ordering] = []


class Catcher:
    """A `try` or `with` that is under way."""

    def __init__(self, handled: list[Exceptional], *, is_except: bool = False) -> None:
        self.handled = handled
        self.is_except = is_except
        """Only an `except` makes it worth following what unknown code may raise."""
        self.raised: list[tuple[Guard, Exceptional]] = []


class Exceptions:
    """Where an exception would go if it were raised now, and where earlier ones went."""

    def __init__(self) -> None:
        self.catchers: list[Catcher] = []
        self.muted: int = 0
        """While this is above zero, failures are not recorded."""
        self.crashed: Guard = NEVER
        """The paths on which an exception has left the entry."""
        self.risked: Guard = NEVER
        """The paths on which the current statement has had its chance to raise."""
        self.may_not_return: ast.AST | None = None
        """The last call of unknown code."""

    def is_under_except(self) -> bool:
        return any(catcher.is_except for catcher in self.catchers)

    def handles(self, error: type) -> bool:
        """Whether some handler names this very exception."""
        return any(error in catcher.handled for catcher in self.catchers)

    def is_caught(self, error: Exceptional) -> bool:
        return bool(self.catchers) and any(
            catches(handled, error) is not False
            for catcher in self.catchers
            for handled in catcher.handled
        )


@dataclass(eq=False, repr=False, slots=True)
class Branch:
    """One visit to an `if` of the entry function."""

    before: Guard
    may_hold: Guard
    may_fail: Guard
    """Both judge by its arithmetic alone."""
    symbols: set[Symbol]
    after_unknown_code: bool


class Observations:
    """What the walk has seen, for those who judge it afterwards."""

    def __init__(self) -> None:
        self.failures: list[Failure] = []
        self.caught: set[ast.AST] = set()
        """The operations that failed under a handler."""
        self.entered: set[ast.AST] = set()
        """The functions that were followed to their end."""
        self.sheltered: dict[ast.AST, bool] = {}
        """For each function called, whether every call is under a handler for all exceptions."""
        self.branches: dict[ast.If | ast.match_case, list[Branch]] = {}
        self.arithmetic: dict[ast.expr, tuple[Guard, list[Symbol]]] = {}
        """The entry's comparisons of numbers since its last branch."""
        self.unknown_calls = 0
        self.calls_skipped = 0
        self.cut_short = False


def catches(handled: Exceptional, error: Exceptional) -> bool | None:
    """None where it cannot be told."""
    if handled is BaseException or (handled is Exception and error is None):
        return True
    if handled is None or error is None:
        return None
    if isinstance(error, Class):
        return error.inherits(handled) or (False if error.is_readable else None)
    return isinstance(handled, type) and issubclass(error, handled)
