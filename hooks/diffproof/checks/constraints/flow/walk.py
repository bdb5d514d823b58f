"""The state of one walk.

Both arms of a branch run on the same memory, one after the other. `path` holds the paths on which
the current code runs, and each write is stored under it, so that nothing is copied or merged.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from diffproof.checks.constraints.flow.failure import Failure, Ordering, Problem
from diffproof.checks.constraints.flow.sources import (
    AMBIENT,
    CONSTANT,
    OPAQUE,
    Fact,
    Source,
    joined,
)
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Cell,
    Choice,
    Constant,
    Environment,
    Frame,
    Function,
    Instance,
    Move,
    Mutable,
    Number,
    Options,
    Origin,
    Outside,
    Symbolic,
    Unknown,
    Value,
    options_of,
)
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import (
    Conditional,
    Conflict,
    Constraint,
    Reason,
)
from diffproof.checks.constraints.solver.guards import (
    ALWAYS,
    NEVER,
    Atom,
    Guard,
    Guards,
    OverBudgetError,
)
from diffproof.checks.constraints.solver.terms import Limits, Symbol, Term, symbols
from diffproof.checks.constraints.solver.types import Type
from diffproof.git import paths

V = TypeVar("V", bound=Value)
Exceptional = type | Class | None
"""The class of an exception, or None where it is not known."""

_MOST_OPTIONS = 16
_MOST_STEPS = 12_000
_CONJUNCTIONS_PER_STEP = 12
_INTRICATE = 250
_SOURCES: dict[type[Value], Source] = {Constant: CONSTANT, Outside: AMBIENT}


@dataclass(eq=False)
class Catcher:
    """A `try` or `with` that is under way."""

    handled: list[Exceptional]
    raised: list[tuple[Guard, Exceptional]] = field(default_factory=list[tuple[Guard, Exceptional]])


@dataclass(eq=False, slots=True)
class Branch:
    """One visit to an `if` of the entry function."""

    before: Guard
    may_hold: Guard
    may_fail: Guard
    """Both judge by its arithmetic alone."""
    symbols: set[Symbol]
    after_unknown_code: bool


class Observer(Protocol):
    """One who infers annotations: is told what flows where, and asked in place of annotations."""

    def stored(self, walk: "Walk", cls: Class, name: str, value: Value) -> None: ...

    def attribute(self, walk: "Walk", cls: Class, name: str) -> Declared: ...

    def result(self, walk: "Walk", function: Function) -> Declared: ...

    def called(self, walk: "Walk", function: Function, arguments: dict[str, Value]) -> None: ...


class Summaries(Protocol):
    def result(self, function: Function, arguments: dict[str, Type]) -> Type: ...


class Walk(ABC):
    def __init__(self, program: Program, summaries: Summaries, path: str, node: ast.AST) -> None:
        self.program = program
        self.summaries = summaries
        self.observer: Observer | None = None
        self.guards = Guards()
        self.solver = Solver()
        self.path: Guard = ALWAYS
        self.frame: Frame = Frame(path, node)
        self.environment: Environment = Environment(path, program.scope_of(path, node), None)
        self.node: ast.AST = node
        self.clock = 0
        """Counts the expressions evaluated."""
        self.limit: int = _MOST_STEPS
        self.generosity = 1
        """Multiplies the budgets for calls."""
        self.is_test = paths.is_test(path)
        self.callee_steps = 0
        self.calls_skipped = 0
        self.unknown_calls = 0
        self.may_not_return: ast.AST | None = None
        """The last call of unknown code."""
        self.discarded: ast.expr | None = None
        """The last expression whose value was not wanted."""
        self.receiver: Instance | None = None
        """The `self` of an entry that anyone may call at any time."""
        self.cut_short = False
        self.epoch = 0
        self.muted: int = 0
        self.catchers: list[Catcher] = []
        self.catching: int = 0
        self.crashed: Guard = NEVER
        self.reached: Guard = ALWAYS
        self.believed: Guard = ALWAYS
        self.looping: int = 0
        self.failures: list[Failure] = []
        self.caught: set[ast.AST] = set()
        self.sheltered: dict[ast.AST, bool] = {}
        """For each function called, whether every call is under a handler for all exceptions."""
        self.entered: set[ast.AST] = set()
        self.facts: dict[Atom, Fact] = {}
        self.sources: dict[Symbol, Source] = {}
        self.may_be_nan: set[Symbol] = set()
        self.bounded: set[Symbol] = set()
        self.asked: list[Guard] = []
        self.orderings: list[Ordering] = []
        self.arithmetic: dict[ast.expr, tuple[Guard, list[Symbol]]] = {}
        """The entry's comparisons of numbers since its last branch."""
        self.branches: dict[ast.If | ast.match_case, list[Branch]] = {}
        self.written: list[tuple[Cell | Mutable, bool]] = []
        """Each change to memory, and whether it only added to a container."""
        self.globals: dict[Hashable, Value] = {}
        self.risked: Guard = NEVER
        """The paths on which the current statement has had its chance to raise."""

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, block: list[ast.stmt]) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def escape(self, value: Value) -> None: ...

    @property
    def spent(self) -> int:
        return self.clock + self.guards.steps // _CONJUNCTIONS_PER_STEP

    def within(self, steps: int, frame: Frame, action: Callable[[], Value]) -> Value | None:
        """Run in another frame. If the steps run out, the walk is back where it was, with None."""
        saved = self.frame, self.environment, self.node, self.looping, self.limit, self.believed
        control = self.path, self.catchers, self.catching, self.muted, self.crashed
        self.frame, self.limit, self.catchers = frame, self.spent + steps, list(self.catchers)
        most = self.guards.most_steps
        self.guards.most_steps = min(most, self.guards.steps + steps * _CONJUNCTIONS_PER_STEP)
        try:
            return action()
        except OverBudgetError:
            self.path, _, self.catching, self.muted, self.crashed = control
            return None
        finally:
            self.frame, self.environment, self.node, self.looping, self.limit, self.believed = saved
            self.catchers, self.guards.most_steps = control[1], most

    def is_intricate(self, since: int) -> bool:
        """Guards can grow exponentially. One that took this long to build is better dropped."""
        return self.guards.steps - since > _INTRICATE

    def tick(self) -> None:
        self.clock += 1
        if self.spent > self.limit:
            raise OverBudgetError

    def execute_arm(self, block: list[ast.stmt]) -> None:
        """One that ends in an unknown call may never end: `if user is None: abort(404)`."""
        self.execute(block)
        if block and isinstance(last := block[-1], ast.Expr):
            call = last.value.value if isinstance(last.value, ast.Await) else last.value
            if call is self.may_not_return:
                self.path = self.guards.both(self.path, self.fact())

    def made(self, value: V) -> V:
        value.origin = Origin(
            self.environment.path, self.node, self.frame, self.reached, self.clock
        )
        if isinstance(value, Mutable):
            value.born = self.clock
        return value

    def moved(self, value: Value, text: str) -> None:
        for _, one in options_of(value):
            if origin := one.origin:
                origin.moves = origin.moves or []
                move = Move(self.environment.path, self.node, text, self.path, self.clock)
                origin.moves.append(move)

    def options(self, value: Value) -> Options:
        """What the value is on the current paths, each with its share of them."""
        if not isinstance(value, Choice):
            return [(self.path, self.narrowed(value, self.path))]
        shares = ((self.guards.both(self.path, guard), one) for guard, one in value.options)
        return [(guard, self.narrowed(one, guard)) for guard, one in shares if guard != NEVER]

    def single(self, value: Value | None) -> Value | None:
        options = self.options(value) if value else []
        return options[0][1] if len(options) == 1 else None

    def narrowed(self, value: Value, paths: Guard) -> Value:
        if isinstance(value, Unknown) and value.narrowed:
            for guard, known in value.narrowed:
                if self.guards.implies(paths, guard):
                    return known
        return value

    def each(self, value: Value, action: Callable[[Value], Value]) -> Value:
        if not isinstance(value, Choice):
            return action(self.narrowed(value, self.path))
        node, after = self.node, NEVER
        results: Options = []
        for guard, one in self.options(value):
            self.path, self.node = guard, node
            result = action(one)
            results.append((self.path, result))
            after = self.guards.either(after, self.path)
        self.path, self.node = after, node
        return self.choice(results)

    def branch(self, guard: Guard, then: Callable[[], Value], other: Callable[[], Value]) -> Value:
        before, after, node = self.path, NEVER, self.node
        results: Options = []
        for condition, action in ((guard, then), (-guard, other)):
            self.path, self.node = self.guards.both(before, condition), node
            if self.path != NEVER:
                result = action()
                results.append((self.path, result))
                after = self.guards.either(after, self.path)
        self.path, self.node = after, node
        return self.choice(results)

    def choice(self, options: Options) -> Value:
        if len(options) == 1:
            return options[0][1]
        began = self.guards.steps
        merged: dict[Hashable, tuple[Guard, Value]] = {}
        for outer, value in options:
            for inner, one in options_of(value):
                if (guard := self.guards.both(outer, inner)) != NEVER:
                    key = _identity(one)
                    earlier, kept = merged.get(key, (NEVER, one))
                    if kept is not one and isinstance(one, Unknown):
                        kept = Unknown(self.source_of(kept, one))
                    merged[key] = self.guards.either(earlier, guard), kept
        if len(merged) == 1:
            return next(iter(merged.values()))[1]
        if 0 < len(merged) <= _MOST_OPTIONS and not self.is_intricate(began):
            return Choice(list(merged.values()))
        for _, one in merged.values():
            self.escape(one)
        return Unknown()

    def fact(self, source: Source = OPAQUE, fact: Fact | None = None) -> Guard:
        guard = self.guards.fresh()
        self.facts[len(self.guards.comparisons) - 1] = fact or Fact(source)
        return guard

    def ask(self, value: Symbolic, question: Hashable, fact: Fact | None = None) -> Guard:
        value.facts = value.facts or {}
        if question not in value.facts:
            value.facts[question] = self.fact(value.source, fact)
        self.asked.append(value.facts[question])
        return value.facts[question]

    def symbol(self, source: Source, *, integer: bool, limits: Limits) -> Symbol:
        symbol = Symbol(source.name, integer, limits)
        self.sources[symbol] = source
        return symbol

    def source_of(self, *values: Value) -> Source:
        return joined(self._sources(values))

    def source_of_terms(self, *terms: Term) -> Source:
        return joined(self.sources[symbol] for symbol in symbols(*terms))

    def require(self, constraint: Constraint, why: str) -> Conflict | None:
        reason = Reason(self.environment.path, getattr(self.node, "lineno", 1), why)
        return self.solver.add(Conditional(self.path, constraint), reason)

    def fail(
        self,
        problem: Problem,
        error: Exceptional,
        when: Guard = ALWAYS,
        asked: Iterable[Guard] = (),
        *,
        certain: bool = True,
    ) -> Unknown:
        """Unless it is `certain`, the paths go on, which keeps unlikely failures out of guards."""
        guard = self.guards.both(self.path, when)
        if guard != NEVER:
            caught = self.is_caught(error)
            if not caught and not self.muted:
                place = self.environment.path, self.node, self.frame
                guards = guard, self.path, self.reached, self.believed, self.crashed
                self.failures.append(Failure(problem, *place, *guards, tuple(asked), self.clock))
            else:
                self.caught.add(self.node)
            if certain or caught or guard == self.path:
                self.throw(error, guard)
        return Unknown()

    def reject(self, culprit: Value, text: str, error: type = TypeError) -> Unknown:
        """The operation cannot take this value."""
        return self.fail(self.problem(culprit, text, error), error)

    def problem(
        self, culprit: Value, text: str, error: type, other: Value | None = None
    ) -> Problem:
        return Problem("type", error.__name__, text, culprit, other=other)

    def throw(self, error: Exceptional, guard: Guard) -> None:
        if guard == NEVER:
            return
        if self.catchers:
            self.catchers[-1].raised.append((guard, error))
        else:
            self.crashed = self.guards.either(self.crashed, guard)
        self.path = self.guards.both(self.path, -guard)

    def risk(self, source: Source = OPAQUE, error: Exceptional = None) -> None:
        """The operation may raise. That only matters where something would catch it."""
        if self.catching and (error or self.risked != self.path):
            fact = Fact(source, "question" if source.free else "mishap")
            self.throw(error, self.guards.both(self.path, self.fact(fact=fact)))
            self.risked = NEVER if error else self.path

    def unknown(self, *operands: Value) -> Unknown:
        """The result of an operation that cannot be followed."""
        source = self.source_of(*operands).hidden()
        self.risk(source)
        return Unknown(source)

    def handles(self, error: type) -> bool:
        """Whether some handler names this very exception."""
        return any(error in catcher.handled for catcher in self.catchers)

    def is_caught(self, error: Exceptional) -> bool:
        handled = (one for catcher in self.catchers for one in catcher.handled)
        return any(catches(one, error) is not False for one in handled)

    @contextmanager
    def quietly(self) -> Generator[None]:
        self.muted += 1
        yield
        self.muted -= 1

    def _sources(self, values: Iterable[Value]) -> Iterable[Source]:
        for value in values:
            if isinstance(value, Symbolic):
                yield value.source
            elif isinstance(value, Choice):
                yield from self._sources(one for _, one in value.options)
            elif isinstance(value, Number):
                yield self.source_of_terms(value.term)
            else:
                yield _SOURCES.get(type(value), OPAQUE)


def catches(handled: Exceptional, error: Exceptional) -> bool | None:
    """None where it cannot be told."""
    if handled is BaseException or (handled is Exception and error is None):
        return True
    if handled is None or error is None:
        return None
    if isinstance(error, Class):
        return error.inherits(handled) or (False if error.is_readable else None)
    return isinstance(handled, type) and issubclass(error, handled)


def _identity(value: Value) -> Hashable:
    """Options that no finding could tell apart are kept as one."""
    if isinstance(value, Unknown) and not value.source.free and not value.variable:
        return Unknown
    if not isinstance(value, Constant):
        return value
    place = None if isinstance(value.value, int | float) else value.origin and value.origin.node
    return type(value.value), value.value, place
