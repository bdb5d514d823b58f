"""Sets of paths, as binary decision diagrams over the conditions that were met.

A guard is the number of a node, and `-guard` is its complement. Equal sets have equal numbers, so
the two halves of an `if` join to exactly the guard that stood before it.
"""

import bisect
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce

from diffproof.checks.constraints.solver.terms import (
    Less,
    Numeric,
    Symbol,
    Term,
    extent,
    is_integer,
    symbols,
)

Guard = int
Atom = int
Path = dict[Atom, bool]
ALWAYS, NEVER = 1, -1
_MOST_STEPS = 25_000


class OverBudgetError(Exception):
    pass


class Guards:
    def __init__(self) -> None:
        self.comparisons: list[Less | None] = []
        """What each atom stands for. None is a condition that arithmetic knows nothing of."""
        self.steps = 0
        self.most_steps = _MOST_STEPS
        self._nodes = {ALWAYS: (-1, ALWAYS, ALWAYS), NEVER: (-1, NEVER, NEVER)}
        self._numbers: dict[tuple[Atom, Guard, Guard], Guard] = {}
        self._conjunctions: dict[tuple[Guard, Guard], Guard] = {}
        self._compared: dict[Less, Guard] = {}
        self._thresholds: dict[Term, list[tuple[Numeric, bool, Guard]]] = {}

    def fresh(self, comparison: Less | None = None) -> Guard:
        self.comparisons.append(comparison)
        return self.of(len(self.comparisons) - 1)

    def of(self, atom: Atom) -> Guard:
        return self._node(atom, NEVER, ALWAYS)

    def allow_more(self) -> None:
        """Start a new budget."""
        self.most_steps = self.steps + _MOST_STEPS

    def both(self, a: Guard, b: Guard) -> Guard:
        if a == b or b == ALWAYS:
            return a
        if a == ALWAYS:
            return b
        if a == -b or a == NEVER or b == NEVER:
            return NEVER
        key = (a, b) if a < b else (b, a)
        found = self._conjunctions.get(key)
        if found is None:
            self.steps += 1
            if self.steps > self.most_steps:
                raise OverBudgetError
            (atom, a_low, a_high), (other, b_low, b_high) = self._nodes[a], self._nodes[b]
            if atom > other:
                b_low = b_high = b
            elif other > atom:
                atom, a_low, a_high = other, a, a
            low, high = self.both(a_low, b_low), self.both(a_high, b_high)
            found = self._conjunctions[key] = low if low == high else self._node(atom, low, high)
        return found

    def either(self, a: Guard, b: Guard) -> Guard:
        return -self.both(-a, -b)

    def all_of(self, guards: Iterable[Guard]) -> Guard:
        return reduce(self.both, guards, ALWAYS)

    def any_of(self, guards: Iterable[Guard]) -> Guard:
        return reduce(self.either, guards, NEVER)

    def implies(self, a: Guard, b: Guard) -> bool:
        return self.both(a, -b) == NEVER

    def splits(self, paths: Guard, condition: Guard) -> bool:
        return self.both(paths, condition) not in (NEVER, paths)

    def less(self, left: Term, right: Term) -> Guard:
        (least, most), (other_least, other_most) = extent(left), extent(right)
        if most < other_least:
            return ALWAYS
        if least >= other_most or left == right:
            return NEVER
        if isinstance(left, Numeric):
            return self._beyond(right, left, strictly=True)
        if isinstance(right, Numeric):
            return -self._beyond(left, right, strictly=False)
        opposite = self._compared.get(Less(right, left), NEVER)
        comparison = Less(left, right)
        if comparison not in self._compared:
            self._compared[comparison] = self.both(self.fresh(comparison), -opposite)
        return self._compared[comparison]

    def equal(self, left: Term, right: Term) -> Guard:
        return self.both(-self.less(left, right), -self.less(right, left))

    def split(self, guard: Guard) -> tuple[Atom, Guard, Guard]:
        """The newest atom, and what is left when it is false and when it is true."""
        return self._nodes[guard]

    def atoms(self, guard: Guard) -> list[Atom]:
        seen: set[Guard] = {ALWAYS}
        pending = [guard]
        while pending:
            if (node := abs(pending.pop())) not in seen:
                seen.add(node)
                pending += self._nodes[node][1:]
        return sorted({self._nodes[node][0] for node in seen - {ALWAYS}})

    def whatever(self, atoms: Collection[Atom], guard: Guard) -> Guard:
        """The paths on which the guard holds, however these atoms turn out."""
        done = {ALWAYS: ALWAYS, NEVER: NEVER}

        def visit(node: Guard) -> Guard:
            if node not in done:
                atom, low, high = self.split(node)
                low, high = visit(low), visit(high)
                done[node] = self.both(low, high) if atom in atoms else self._node(atom, low, high)
            return done[node]

        return visit(guard)

    def paths(self, guard: Guard) -> Iterator[Path]:
        if guard == ALWAYS:
            yield {}
        elif guard != NEVER:
            atom, low, high = self.split(guard)
            for outcome, rest in ((False, low), (True, high)):
                yield from (path | {atom: outcome} for path in self.paths(rest))

    def symbols(self, atoms: Iterable[Atom]) -> list[Symbol]:
        compared = (self.comparisons[atom] for atom in sorted(atoms))
        return symbols(*(side for one in compared if one for side in one))

    def follow(self, guard: Guard, values: Mapping[Symbol, Numeric], others: Path) -> Path | None:
        """The atoms that decide the guard in one run, or None if it does not hold there.

        `values` decide the comparisons. An atom that `others` does not name either is false.
        """
        path: Path = {}
        while abs(guard) != ALWAYS:
            atom, low, high = self.split(guard)
            comparison = self.comparisons[atom]
            path[atom] = comparison.holds(values) if comparison else others.get(atom, False)
            guard = high if path[atom] else low
        return path if guard == ALWAYS else None

    def _beyond(self, term: Term, limit: Numeric, *, strictly: bool) -> Guard:
        """Tied to the term's other thresholds, so that `n > 5` implies `n > 2` with no solver."""
        if is_integer(term):
            limit, strictly = math.floor(limit) + 1 if strictly else math.ceil(limit), False
        known = self._thresholds.setdefault(term, [])
        at = bisect.bisect_left(known, (limit, strictly))
        if at < len(known) and known[at][:2] == (limit, strictly):
            return known[at][2]
        guard = self.fresh(Less(limit, term)) if strictly else -self.fresh(Less(term, limit))
        guard = self.both(guard, known[at - 1][2]) if at else guard
        guard = self.either(guard, known[at][2]) if at < len(known) else guard
        known.insert(at, (limit, strictly, guard))
        return guard

    def _node(self, atom: Atom, low: Guard, high: Guard) -> Guard:
        node = (atom, low, high)
        number = low if low == high else self._numbers.get(node)
        if number is None:
            number, complement = len(self._nodes), (atom, -low, -high)
            self._nodes[number], self._nodes[-number] = node, complement
            self._numbers[node], self._numbers[complement] = number, -number
        return number
