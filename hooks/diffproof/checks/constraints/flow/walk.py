"""The state of one walk.

Both arms of a branch run on the same memory, one after the other. `path` holds the paths on which
the current code runs, and each write is stored under it, so that nothing is copied or merged.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable
from contextlib import contextmanager
from typing import Protocol, TypeVar

from diffproof.checks.constraints.flow.failure import Failure, Problem
from diffproof.checks.constraints.flow.kinds import type_of
from diffproof.checks.constraints.flow.sources import (
    AMBIENT,
    CONSTANT,
    OPAQUE,
    Fact,
    FactKind,
    Source,
    joined,
)
from diffproof.checks.constraints.flow.state import (
    Budget,
    Conditions,
    EntryPoint,
    Exceptional,
    Exceptions,
    Memory,
    Observations,
)
from diffproof.checks.constraints.flow.values import (
    Arguments,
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
from diffproof.checks.constraints.library.signatures import Overloads
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.program.names import Literal
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import (
    Conflict,
    Constraint,
    Disjunction,
    HasAttribute,
    Subtype,
)
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard, Guards, OverBudgetError
from diffproof.checks.constraints.solver.terms import Limits, Symbol, Term, symbols
from diffproof.checks.constraints.solver.types import ANYTHING, Applied, Type
from diffproof.git import paths

V = TypeVar("V", bound=Value)

_MOST_OPTIONS = 16
_CONJUNCTIONS_PER_STEP = 12
_INTRICATE = 250
_SOURCES: dict[type[Value], Source] = {Constant: CONSTANT, Outside: AMBIENT}


class Summaries(Protocol):
    def result(self, function: Function, arguments: dict[str, Type]) -> Type: ...


class Walk(ABC):
    """Where a walk stands, and the steps that all of `flow/` is built from.

    Those modules reach each other through the abstract methods, which `Walker` supplies.
    """

    def __init__(self, program: Program, summaries: Summaries, path: str, node: ast.AST) -> None:
        self.program = program
        self.summaries = summaries
        self.guards = Guards()
        # Where the walk stands.
        self.path: Guard = ALWAYS
        """The paths on which the current code runs."""
        self.frame: Frame = Frame(path, node)
        self.environment: Environment = Environment(path, program.scope_of(path, node), None)
        self.node: ast.AST = node
        self.clock = 0
        """Counts the expressions evaluated."""
        # What it carries along.
        self.entry = EntryPoint(is_test=paths.is_test(path))
        self.budget = Budget()
        self.memory = Memory()
        self.conditions = Conditions()
        self.exceptions = Exceptions()
        self.seen = Observations()

    @abstractmethod
    def evaluate(self, node: ast.expr, /) -> Value: ...

    @abstractmethod
    def execute(self, block: list[ast.stmt], /) -> None: ...

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments, /) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str, /) -> Value: ...

    @abstractmethod
    def escape(self, /, *values: Value) -> None: ...

    @abstractmethod
    def call_function(
        self, function: Function, arguments: Arguments, /, *, overridable: bool
    ) -> Value: ...

    @abstractmethod
    def returned(
        self, function: Function, bound: dict[str, Value], result: Value, *, overridable: bool
    ) -> Value: ...

    @abstractmethod
    def skip(self, function: Function, arguments: Arguments, *, has_result: bool) -> Value: ...

    @abstractmethod
    def attribute_type(self, instance: Instance, name: str, /) -> Declared: ...

    @abstractmethod
    def write_attribute(self, instance: Instance, name: str, value: Value, /) -> None: ...

    def violates(self, constraint: Constraint) -> bool:
        """No value's type holds a variable, so each constraint is decided by itself."""
        return Solver().add(constraint) is not None

    def overload(self, overloads: Overloads, types: tuple[Type, ...]) -> Type | Conflict:
        return overloads.result(types)

    @property
    def spent(self) -> int:
        return self.clock + self.guards.steps // _CONJUNCTIONS_PER_STEP

    def within(self, steps: int, frame: Frame, action: Callable[[], Value]) -> Value | None:
        """Run in another frame. If the steps run out, the walk is back where it was, with None."""
        guards, budget, exceptions = self.guards, self.budget, self.exceptions
        place = self.frame, self.environment, self.node, self.entry.believed
        limits = budget.limit, guards.most_steps
        before = self.path, exceptions.muted, exceptions.crashed, list(exceptions.catchers)
        self.frame, budget.limit = frame, self.spent + steps
        guards.most_steps = min(guards.most_steps, guards.steps + steps * _CONJUNCTIONS_PER_STEP)
        try:
            return action()
        except OverBudgetError:
            self.path, exceptions.muted, exceptions.crashed, exceptions.catchers = before
            return None
        finally:
            self.frame, self.environment, self.node, self.entry.believed = place
            budget.limit, guards.most_steps = limits

    def is_intricate(self, since: int) -> bool:
        """Guards can grow exponentially. One that took this long to build is better dropped."""
        return self.guards.steps - since > _INTRICATE

    def tick(self) -> None:
        self.clock += 1
        if self.spent > self.budget.limit:
            raise OverBudgetError

    def restrict(self, guard: Guard) -> Guard:
        """Go on only where the guard holds, and give the paths that are left behind."""
        left = self.guards.both(self.path, -guard)
        self.path = self.guards.both(self.path, guard)
        return left

    def rejoin(self, *paths: Guard) -> None:
        for guard in paths:
            self.path = self.guards.either(self.path, guard)

    def call_method(self, receiver: Value, name: str, *values: Value) -> Value:
        return self.call(self.attribute(receiver, name), Arguments(list(values)))

    def execute_arm(self, block: list[ast.stmt]) -> None:
        """One that ends in an unknown call may never end: `if user is None: abort(404)`."""
        self.execute(block)
        if block and isinstance(last := block[-1], ast.Expr):
            call = last.value.value if isinstance(last.value, ast.Await) else last.value
            if call is self.exceptions.may_not_return:
                self.path = self.guards.both(self.path, self.fact())

    def made(self, value: V) -> V:
        value.origin = Origin(
            self.environment.path, self.node, self.frame, self.entry.reached, self.clock
        )
        if isinstance(value, Mutable):
            value.born = self.clock
        return value

    def constant_from(
        self, value: Literal, path: str, node: ast.AST, *, is_default: bool = False
    ) -> Constant:
        """One that is written elsewhere, and begins a new journey each time it is read."""
        copy = Constant(value)
        copy.origin = Origin(
            path, node, self.frame, self.entry.reached, self.clock, None, is_default
        )
        return copy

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
        for guard, known in value.narrowed or ():
            if self.guards.implies(paths, guard):
                return known
        return value

    def each(self, value: Value, action: Callable[[Value], Value | None]) -> Value:
        """Act on each option under its own paths. One for which nothing is given stays as it is."""
        if not isinstance(value, Choice):
            value = self.narrowed(value, self.path) if value.narrowed else value
            return action(value) or value
        node, after = self.node, NEVER
        results: Options = []
        for guard, one in self.options(value):
            self.path, self.node = guard, node
            result = action(one) or one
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
        self.escape(*(one for _, one in merged.values()))
        return Unknown()

    def fact(self, source: Source = OPAQUE, kind: FactKind = "question") -> Guard:
        guard = self.guards.fresh()
        self.conditions.facts[len(self.guards.comparisons) - 1] = Fact(source, kind)
        return guard

    def ask(
        self,
        value: Symbolic,
        question: Hashable,
        source: Source | None = None,
        kind: FactKind = "question",
    ) -> Guard:
        value.facts = value.facts or {}
        if question not in value.facts:
            value.facts[question] = self.fact(source or value.source, kind)
        return self.asked(value.facts[question])

    def asked(self, guard: Guard) -> Guard:
        """Note that the code itself tests it."""
        self.conditions.asked.append(guard)
        return guard

    def symbol(self, source: Source, *, integer: bool, limits: Limits) -> Symbol:
        symbol = Symbol(source.name, integer, limits)
        self.conditions.sources[symbol] = source
        return symbol

    def source_of(self, *values: Value) -> Source:
        return joined(self._sources(values))

    def source_of_terms(self, *terms: Term) -> Source:
        return joined(self.conditions.sources[symbol] for symbol in symbols(*terms))

    def lacks(self, value: Value, *names: str) -> bool:
        """Whether it is sure to have none of these attributes."""
        type_ = type_of(value)
        if type_ is ANYTHING or self.path == NEVER:
            return False
        if isinstance(type_, Applied):  # Nearly all are, and need no solver.
            return not any(map(type_.kind.has, names))
        return self.violates(Disjunction(tuple(HasAttribute(type_, name) for name in names)))

    def misfits(self, value: Value, expected: Type) -> bool:
        type_ = type_of(value)
        is_open = type_ is not ANYTHING and self.path != NEVER
        return is_open and self.violates(Subtype(type_, expected))

    def fail(
        self,
        problem: Problem,
        when: Guard = ALWAYS,
        asked: Iterable[Guard] | None = None,
        *,
        certain: bool = True,
    ) -> Unknown:
        """Unless it is `certain`, the paths go on, which keeps unlikely failures out of guards."""
        guard = self.guards.both(self.path, when)
        if guard != NEVER:
            caught, entry = self.exceptions.is_caught(problem.raised), self.entry
            if not caught and not self.exceptions.muted:
                place = self.environment.path, self.node, self.frame
                guards = guard, self.path, entry.reached, entry.believed, self.exceptions.crashed
                asked = (when,) if asked is None else tuple(asked)
                self.seen.failures.append(Failure(problem, *place, *guards, asked, self.clock))
            else:
                self.seen.caught.add(self.node)
            if certain or caught or guard == self.path:
                self.throw(problem.raised, guard)
        return Unknown()

    def reject(
        self, culprit: Value, text: str, error: type = TypeError, other: Value | None = None
    ) -> Unknown:
        """The operation cannot take this value."""
        return self.fail(Problem("type", error, text, culprit, other=other))

    def throw(self, error: Exceptional, guard: Guard) -> None:
        if guard == NEVER:
            return
        if self.exceptions.catchers:
            self.exceptions.catchers[-1].raised.append((guard, error))
        else:
            self.exceptions.crashed = self.guards.either(self.exceptions.crashed, guard)
        self.path = self.guards.both(self.path, -guard)

    def resume(self, paths: Guard) -> None:
        """Go on along earlier paths, whatever was raised on them since."""
        self.path = paths
        self.exceptions.crashed = self.guards.both(self.exceptions.crashed, -paths)

    def risk(self, source: Source = OPAQUE, error: Exceptional = None) -> None:
        """The operation may raise. That only matters where something would catch it."""
        exceptions = self.exceptions
        if not exceptions.catchers or not exceptions.is_under_except():
            return
        if error or exceptions.risked != self.path:
            raises = self.fact(source, "question" if source.free else "mishap")
            self.throw(error, self.guards.both(self.path, raises))
            exceptions.risked = NEVER if error else self.path

    def unknown(self, *operands: Value) -> Unknown:
        """The result of an operation that cannot be followed."""
        source = self.source_of(*operands).hidden()
        self.risk(source)
        return Unknown(source)

    @contextmanager
    def quietly(self) -> Generator[None]:
        self.exceptions.muted += 1
        yield
        self.exceptions.muted -= 1

    def _sources(self, values: Iterable[Value]) -> list[Source]:
        sources: list[Source] = []
        for value in values:
            if isinstance(value, Symbolic):
                sources.append(value.source)
            elif isinstance(value, Choice):
                sources += self._sources(one for _, one in value.options)
            elif isinstance(value, Number):
                sources.append(self.source_of_terms(value.term))
            else:
                sources.append(_SOURCES.get(type(value), OPAQUE))
        return sources


def _identity(value: Value) -> Hashable:
    """Options that no finding could tell apart are kept as one."""
    if isinstance(value, Unknown) and not value.source.free and not value.variable:
        return Unknown
    if not isinstance(value, Constant):
        return value
    place = None if isinstance(value.value, int | float) else value.origin and value.origin.node
    return type(value.value), value.value, place
