"""Whether a failure is sure enough to report.

It is, if it is *inevitable*: no run that reaches its statement avoids it. Or if it is *provoked*:
some inputs bring it about, however the conditions that inputs do not decide turn out.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from diffproof.checks.constraints.atoms import Atoms
from diffproof.checks.constraints.flow.failure import Failure
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Atom, Guard
from diffproof.checks.constraints.solver.terms import Symbol, combine, is_integer, symbols
from diffproof.checks.constraints.solver.witness import Witness, witnesses
from diffproof.semantic.scopes import defaults
from diffproof.semantic.syntax_tree import Function

_MOST_WITNESSES = 12
_MEANT_TO_RAISE = re.compile("(?i)assert|raise|fail|error|abort")


@dataclass(frozen=True)
class Verdict:
    witness: Witness
    inevitable: bool


def judge(walk: Walk, failure: Failure) -> Verdict | None:
    return _Trial(walk, failure).verdict()


def is_feasible(walk: Walk, failure: Failure) -> bool:
    return next(witnesses(walk.guards, failure.guard), None) is not None


class _Trial:
    def __init__(self, walk: Walk, failure: Failure) -> None:
        self._walk = walk
        self._guards = walk.guards
        self._conditions = walk.conditions
        self._atoms = Atoms(walk)
        self._failure = failure
        self._entry = failure.frame.stack()[0]
        self._nature = failure.problem.nature
        self._culprit = culprit = failure.problem.culprit
        self._origin = culprit.origin if culprit else None
        self._is_none = culprit is not None and class_of(culprit) is classes.NoneType
        self._asked = self._atoms.within(*failure.asked)
        # A run that crashes earlier does not avoid the failure in any useful sense.
        self._doomed = walk.guards.either(failure.guard, failure.crashed)

    def verdict(self) -> Verdict | None:
        if self._is_left_to_pyright() or (self._nature == "guard" and not self._is_refusal()):
            return None
        if self._is_inevitable():
            witness = next(witnesses(self._guards, self._failure.guard), None)
            return witness and Verdict(witness, inevitable=True)
        for allowed, condition in self._premises():
            if witness := self._provoked(allowed, condition):
                return Verdict(witness, inevitable=False)
        return None

    def _is_left_to_pyright(self) -> bool:
        """A value that is only declared, and misused on the spot. The declaration may be wrong."""
        culprit, origin = self._culprit, self._origin
        is_on_the_spot = origin is not None and origin.frame is self._failure.frame
        if not (self._nature == "type" and culprit and origin and is_on_the_spot):
            return False
        if not self._is_none:
            return not culprit.exact and not origin.moves
        is_parameter = origin.is_default and isinstance(origin.node, ast.Constant)
        return is_parameter or not (origin.is_literal or origin.moves)

    def _is_refusal(self) -> bool:
        """Other exceptions are how a function says "not found" or "redirect", on purpose."""
        raised = self._failure.problem.raised
        outer = self._walk.program.scope_of(self._entry.path, self._entry.node).parent
        is_callback = outer is not None and isinstance(outer.node, Function)
        if is_callback or _MEANT_TO_RAISE.search(self._failure.frame.name):
            return False
        if self._compares_numbers():
            return raised not in (SystemExit, StopIteration)
        if isinstance(raised, Class):
            return raised.inherits(ValueError) or raised.inherits(TypeError)
        return raised in (ValueError, TypeError, AssertionError)

    def _compares_numbers(self) -> bool:
        return any(one.frame is self._failure.frame for one in self._conditions.orderings)

    def _is_inevitable(self) -> bool:
        failure = self._failure
        is_arithmetic = all(self._atoms.kind(atom) == "comparison" for atom in self._asked)
        if not is_arithmetic and self._asked & self._atoms.within(failure.guard):
            return False  # The caller's own conditions may be there to make the guard raise.
        if self._always(failure.believed, self._doomed):
            return True
        other = None if self._is_none else failure.problem.other
        origins = filter(None, (self._origin, other and other.origin))
        oldest = min(origins, key=lambda origin: origin.clock, default=None)
        if self._nature != "type" or oldest is None:
            return False
        return self._always(oldest.reached, failure.guard)

    def _always(self, believed: Guard, fails: Guard) -> bool:
        return (
            self._guards.implies(believed, fails)
            and self._guards.both(believed, self._failure.guard) != NEVER
            and not any(map(self._atoms.is_ambient, self._atoms.within(believed)))
        )

    def _premises(self) -> Iterator[tuple[set[Symbol], Guard]]:
        """Symbols with no declared bounds that may take part, and on what condition.

        One may, at the very edge of a comparison that the path makes: that is an off-by-one.
        """
        yield set(), ALWAYS
        failure, guards, bounded = self._failure, self._guards, self._conditions.bounded
        unbounded = set(self._atoms.symbols(self._asked)) - bounded
        are_inputs = all(self._conditions.sources[one].free for one in unbounded)
        for ordering in self._conditions.orderings if unbounded and are_inputs else ():
            left, right, holds = ordering.left, ordering.right, ordering.guard
            is_own = self._nature == "guard" and ordering.frame.node is failure.frame.node
            is_earlier = holds not in (ALWAYS, NEVER) and ordering.clock < failure.clock
            if is_own or not is_earlier or set(symbols(left, right)) - bounded != unbounded:
                continue
            if guards.implies(failure.path_guard, -holds):
                edge = guards.equal(left, right)
            elif guards.implies(failure.path_guard, holds) and all(map(is_integer, (left, right))):
                edge = guards.equal(combine("+", left, 1), right)
            else:
                continue
            # `if i < len(xs): xs[i]` is not to be faulted for i=-1 and an empty list.
            for symbol in symbols(left, right) if len(unbounded) > 1 else ():
                edge = guards.both(edge, guards.less(0, symbol))
            yield unbounded, edge

    def _provoked(self, allowed: set[Symbol], condition: Guard) -> Witness | None:
        guards, guard = self._guards, self._failure.guard
        believed = self._believed()
        assumed = guards.all_of([condition, *believed.values(), *self._ordinary()])
        fails = guards.either(-assumed, self._doomed)
        involved = self._atoms.within(fails, guard)
        free = set(filter(self._is_free, involved)) - self._withheld(involved, allowed)
        sure = guards.whatever(involved - free, fails)
        candidates = witnesses(guards, guards.all_of((sure, guard, assumed)))
        # A call that may raise is likely to, if it is given a default of None.
        is_default = self._origin is not None and self._origin.is_default
        doubted = [atom for atom in believed if is_default or self._atoms.kind(atom) != "mishap"]
        for witness in islice(candidates, _MOST_WITNESSES):
            chosen = [atom for atom in witness.path if atom in free]
            is_unlikely = self._atoms.overlap(chosen, doubted) or self._breaks_contract(chosen)
            if not is_unlikely and self._atoms.are_independent(chosen, witness):
                return witness
        return None

    def _believed(self) -> dict[Atom, Guard]:
        """The conditions that inputs do not decide, and that all paths to the statement share."""
        guards, atoms, believed = self._guards, self._atoms, self._failure.believed
        # A `try` can surely run to its end, unless it is a test's.
        involved = () if self._walk.entry.is_test else sorted(atoms.within(self._failure.guard))
        found = {atom: -guards.of(atom) for atom in involved if atoms.kind(atom) == "mishap"}
        for atom in sorted(atoms.within(believed)):
            if not self._is_free(atom) and not atoms.is_ambient(atom):
                for literal in (guards.of(atom), -guards.of(atom)):
                    if guards.implies(believed, literal):
                        found[atom] = literal
        return found

    def _ordinary(self) -> Iterator[Guard]:
        """What is assumed of a run, since a failure that needs otherwise is no news."""
        guards, atoms = self._guards, self._atoms
        involved = sorted(atoms.within(self._failure.guard))
        yield from (-guards.of(atom) for atom in involved if atoms.kind(atom) == "caution")
        asked = atoms.symbols(self._asked)
        for symbol in atoms.symbols(involved) if self._nature != "type" else ():
            # That an input may be empty is no finding, just as a bare `xs[0]` is none.
            is_input = self._conditions.sources[symbol].free
            if is_input and atoms.is_length(symbol) and symbol not in asked:
                yield guards.less(0, symbol)

    def _withheld(self, involved: set[Atom], allowed: set[Symbol]) -> set[Atom]:
        """For a failure over values, inputs may do only what their declarations speak of."""
        if self._nature == "type":
            return set()
        atoms, asked = self._atoms, self._asked
        is_bare = not asked and self._nature in ("index", "division")
        on_the_way = set[Atom]() if is_bare else atoms.within(self._failure.reached) - asked

        def is_declared(atom: Atom) -> bool:
            if atoms.kind(atom) == "comparison":
                return set(atoms.symbols([atom])) <= self._conditions.bounded | allowed
            # An `assert x is not None` is there for the type checker.
            is_fair = self._nature != "guard" or (atom not in asked and self._compares_numbers())
            return atoms.kind(atom) in ("flag", "option") and is_fair

        return {atom for atom in involved - on_the_way if not is_declared(atom)}

    def _breaks_contract(self, chosen: list[Atom]) -> bool:
        """Whether it leaves out one optional argument, and passes another that needs it."""
        entry, origin = self._entry.node, self._origin
        given = defaults(entry.args).values() if isinstance(entry, Function) else ()
        if origin is None or origin.node not in given:
            return False
        lengths = (any(map(self._atoms.is_length, self._atoms.symbols([atom]))) for atom in chosen)
        return sum(not is_length for is_length in lengths) > 1

    def _is_free(self, atom: Atom) -> bool:
        return self._atoms.is_free(atom, self._failure.clock)
