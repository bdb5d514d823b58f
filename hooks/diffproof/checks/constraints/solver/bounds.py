"""The second layer: subtyping, with lower and upper bounds on variables, propagated as they arrive.

In the check, a solver lasts for one question. Only `infer` keeps one from walk to walk.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from diffproof.checks.constraints.solver.constraints import (
    CallableWith,
    Conflict,
    Constraint,
    Disjunction,
    Equal,
    HasAttribute,
    Subtype,
)
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    NOTHING,
    Anything,
    Applied,
    Record,
    Type,
    Union,
    Variable,
    element,
    rewritten,
    union,
    variables,
)
from diffproof.checks.constraints.solver.unification import Substitution, instantiate

_DEEPEST = 4
_Bounds = defaultdict[Variable, dict[Type, None]]


class Solver:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []
        self._substitution = Substitution(self._undo)
        self._lower = _Bounds(dict)
        self._upper = _Bounds(dict)

    def add(self, constraint: Constraint) -> Conflict | None:
        """A constraint that conflicts with the earlier ones leaves no trace."""
        conflict = self._attempt(constraint)
        self._undo.clear()
        return conflict

    def solution(self, type_: Type, within: tuple[Variable, ...] = (), depth: int = 0) -> Type:
        """The least type that the lower bounds allow. `NOTHING` where no value has arrived."""
        type_ = self._substitution.head(type_)
        if isinstance(type_, Variable):
            if type_ in within:
                return ANYTHING if depth else NOTHING
            bounds = self._lower[type_]
            return union(self.solution(one, (*within, type_), depth) for one in bounds)
        if depth >= _DEEPEST:
            return ANYTHING
        inner = depth + (not isinstance(type_, Union))
        return rewritten(type_, lambda part: self.solution(part, within, inner))

    def _attempt(self, constraint: Constraint, *, keep: bool = True) -> Conflict | None:
        mark = len(self._undo)
        conflict = self._solve(constraint)
        while (conflict or not keep) and len(self._undo) > mark:
            self._undo.pop()()
        return conflict

    def _solve(self, constraint: Constraint) -> Conflict | None:
        match constraint:
            case HasAttribute(owner, name):
                return self._subtype(owner, Record(((name, ANYTHING),)))
            case Subtype(actual, expected):
                return self._subtype(actual, expected)
            case Equal(left, right):
                return self._equal(left, right)
            case CallableWith():
                return self._call(constraint)
            case Disjunction(options):
                return self._any(options)

    def _equal(self, left: Type, right: Type) -> Conflict | None:
        bound: list[Variable] = []
        if not self._substitution.unify(left, right, bound):
            return Conflict()
        inherited = [(lower, one) for one in bound for lower in self._lower[one]]
        return self._every([*inherited, *((one, up) for one in bound for up in self._upper[one])])

    def _any(self, options: tuple[Constraint, ...]) -> Conflict | None:
        """Commit to an option only when no other is left, or nothing could rule it out."""
        conflicts = [self._attempt(option, keep=False) for option in options]
        possible = [one for one, conflict in zip(options, conflicts, strict=True) if not conflict]
        if not possible:
            return max(filter(None, conflicts), key=lambda conflict: conflict.argument or 0)
        first = possible[0]
        if len(possible) == 1 or (isinstance(first, CallableWith) and _is_settled(first)):
            return self._solve(first)
        calls = [one for one in possible if isinstance(one, CallableWith)]
        results = {call.callee.result for call in calls}
        agreed = results.pop() if len(results) == 1 else ANYTHING
        return self._every((ANYTHING if variables(agreed) else agreed, c.result) for c in calls)

    def _call(self, call: CallableWith) -> Conflict | None:
        signature = instantiate(call.callee)
        for position, argument in enumerate(call.arguments):
            if self._subtype(argument, signature.parameter(position)):
                return Conflict(position)
        return self._subtype(signature.result, call.result)

    def _subtype(self, actual: Type, expected: Type) -> Conflict | None:
        actual, expected = self._substitution.head(actual), self._substitution.head(expected)
        match actual, expected:
            case _ if actual == expected or isinstance(expected, Anything):
                return None
            case Union(alternatives), _:
                return self._every((one, expected) for one in alternatives)
            case (Variable(), _) | (_, Variable()):
                return self._bound(actual, expected)
            case Anything(), _:
                return self._every((ANYTHING, one) for one in variables(expected))
            case _, Union(alternatives):
                fits = any(not self._attempt(Subtype(actual, one)) for one in alternatives)
                return None if fits else Conflict()
            case Applied(), Applied() if actual.kind.inherits(expected.kind):
                return self._arguments(actual, expected)
            case Applied(), Record(fields) if all(actual.kind.has(name) for name, _ in fields):
                return self._every(
                    (element(actual) if name == "__iter__" else ANYTHING, one)
                    for name, one in fields
                )
            case Record(own), Record(fields) if dict(fields).keys() <= dict(own).keys():
                return self._every((dict(own)[name], one) for name, one in fields)
            case _:
                return Conflict()

    def _arguments(self, actual: Applied, expected: Applied) -> Conflict | None:
        """A generic's own variables are found by unification; they take the argument's type."""
        own = (element(actual),) if actual.fixed and not expected.fixed else actual.arguments
        for position, wanted in enumerate(expected.arguments):
            given = own[position] if position < len(own) else ANYTHING
            is_open = isinstance(self._substitution.head(wanted), Variable)
            if conflict := self._equal(wanted, given) if is_open else self._subtype(given, wanted):
                return conflict
        return None

    def _bound(self, actual: Type, expected: Type) -> Conflict | None:
        """Each pair is recorded once, which is what brings a cycle to its fixpoint."""
        pending: list[tuple[Type, Type]] = []
        if isinstance(actual, Variable) and self._record(self._upper[actual], expected):
            pending += [(lower, expected) for lower in self._lower[actual]]
        elif isinstance(expected, Variable) and not isinstance(actual, Variable):
            is_new = self._record(self._lower[expected], actual)
            pending += [(actual, upper) for upper in self._upper[expected] if is_new]
        return self._every(pending)

    def _record(self, bounds: dict[Type, None], bound: Type) -> bool:
        if bound in bounds:
            return False
        bounds[bound] = None
        self._undo.append(lambda: bounds.pop(bound))
        return True

    def _every(self, pairs: Iterable[tuple[Type, Type]]) -> Conflict | None:
        return next(filter(None, (self._subtype(*pair) for pair in pairs)), None)


def _is_settled(call: CallableWith) -> bool:
    return all(isinstance(argument, Applied) for argument in call.arguments)
