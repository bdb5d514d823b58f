"""Whether a failure is sure enough to report.

It is, if it is *inevitable*: no run that reaches its statement avoids it. Or if it is *provoked*:
some inputs bring it about, however the conditions that inputs do not decide turn out.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from diffproof.checks.constraints.flow.failure import Failure
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.sources import Source, Subject
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Atom, Guard
from diffproof.checks.constraints.solver.terms import Symbol, combine, is_integer, symbols
from diffproof.checks.constraints.solver.witness import Witness, witnesses
from diffproof.source.scopes import defaults
from diffproof.source.syntax_tree import Function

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
        self._failure = failure
        self._nature = failure.problem.nature
        self._doomed = walk.guards.either(failure.guard, failure.crashed)

    def verdict(self) -> Verdict | None:
        failure = self._failure
        if self._nature == "guard" and not self._is_refusal():
            return None
        if self._is_pyrights():
            return None
        if self._is_inevitable():
            witness = next(witnesses(self._guards, failure.guard), None)
            return witness and Verdict(witness, inevitable=True)
        for allowed, condition in self._premises():
            if witness := self._provoked(allowed, condition):
                return Verdict(witness, inevitable=False)
        return None

    def _is_pyrights(self) -> bool:
        """A value that is only declared, and misused on the spot. The declaration may be wrong."""
        culprit = self._failure.problem.culprit if self._nature == "type" else None
        origin = culprit.origin if culprit else None
        if culprit is None or origin is None or origin.frame is not self._failure.frame:
            return False
        if class_of(culprit) is not classes.NoneType:
            return not culprit.exact and not origin.moves
        is_parameter = origin.is_default and isinstance(origin.node, ast.Constant)
        return is_parameter or not (origin.is_literal or origin.moves)

    def _is_refusal(self) -> bool:
        """Other exceptions are how a function says "not found" or "redirect", on purpose."""
        raised, frame = self._failure.problem.raised, self._failure.frame
        entry = frame.stack()[0]
        outer = self._walk.program.scope_of(entry.path, entry.node).parent
        is_callback = outer is not None and isinstance(outer.node, Function)
        if is_callback or _MEANT_TO_RAISE.search(frame.name):
            return False
        if any(one.frame is frame for one in self._walk.orderings):
            return raised is not SystemExit and raised is not StopIteration
        if isinstance(raised, Class):
            return raised.inherits(ValueError) or raised.inherits(TypeError)
        return raised in (ValueError, TypeError, AssertionError)

    def _is_inevitable(self) -> bool:
        failure, problem = self._failure, self._failure.problem
        if self._nature == "guard":  # Its caller's own conditions may be there to make it raise.
            asked = self._atoms(failure.asked)
            if any(not self._guards.comparisons[atom] for atom in asked):
                return not asked & set(self._guards.atoms(failure.guard)) and self._always(
                    failure.believed, self._doomed
                )
        if self._always(failure.believed, self._doomed):
            return True
        is_none = problem.culprit is not None and class_of(problem.culprit) is classes.NoneType
        operands = [problem.culprit] if is_none else filter(None, (problem.culprit, problem.other))
        origins = [one.origin for one in operands if one and one.origin]
        oldest = min(origins, key=lambda origin: origin.clock, default=None)
        return (
            self._nature == "type"
            and oldest is not None
            and self._always(oldest.reached, failure.guard)
        )

    def _always(self, believed: Guard, fails: Guard) -> bool:
        guards = self._guards
        if (
            not guards.implies(believed, fails)
            or guards.both(believed, self._failure.guard) == NEVER
        ):
            return False
        return not any(
            source.ambient for atom in guards.atoms(believed) for source in self._sources(atom)
        )

    def _premises(self) -> Iterator[tuple[set[Symbol], Guard]]:
        """Symbols with no declared bounds that may take part, and on what condition.

        One may, at the very edge of a comparison that the path makes: that is an off-by-one.
        """
        yield set(), ALWAYS
        failure, guards = self._failure, self._guards
        involved = {one for atom in self._atoms(failure.asked) for one in self._symbols(atom)}
        unbounded = involved - self._walk.bounded
        for ordering in self._walk.orderings if unbounded else ():
            left, right = ordering.left, ordering.right
            is_own = self._nature == "guard" and ordering.frame is failure.frame
            if is_own or set(symbols(left, right)) - self._walk.bounded != unbounded:
                continue
            if ordering.guard in (ALWAYS, NEVER) or ordering.clock >= failure.clock:
                continue
            is_whole = is_integer(left) and is_integer(right)
            if guards.implies(failure.path_guard, -ordering.guard):
                edge = guards.equal(left, right)
            elif guards.implies(failure.path_guard, ordering.guard) and is_whole:
                edge = guards.equal(combine("+", left, 1), right)
            else:
                continue
            # `if i < len(xs): xs[i]` is not to be faulted for i=-1 and an empty list.
            for symbol in symbols(left, right) if len(unbounded) > 1 else ():
                edge = guards.both(edge, guards.less(0, symbol))
            yield unbounded, edge

    def _provoked(self, allowed: set[Symbol], condition: Guard) -> Witness | None:
        guards, failure = self._guards, self._failure
        atoms = guards.atoms(failure.guard)
        believed = self._believed()
        assumed = condition
        for literal in believed.values():
            assumed = guards.both(assumed, literal)
        for atom in atoms:
            if self._kind(atom) == "caution" and (
                self._is_free(atom) or not self._subjects([atom])
            ):
                assumed = guards.both(assumed, -guards.of(atom))
        if self._nature != "type":
            # That an input may be empty is no finding, just as a bare `xs[0]` is none.
            asked = {one for atom in self._atoms(failure.asked) for one in self._symbols(atom)}
            for symbol in dict.fromkeys(one for atom in atoms for one in self._symbols(atom)):
                if (
                    self._is_length(symbol)
                    and symbol not in asked
                    and self._walk.sources[symbol].free
                ):
                    assumed = guards.both(assumed, guards.less(0, symbol))
        fails = guards.either(-assumed, self._doomed)
        chosen = set(guards.atoms(fails)) | set(atoms)
        free = {atom for atom in chosen if self._is_free(atom)} - self._withheld(chosen, allowed)
        sure = guards.whatever(chosen - free, fails)
        target = guards.both(guards.both(sure, failure.guard), assumed)
        for witness in islice(witnesses(guards, target), _MOST_WITNESSES):
            if self._is_consistent(witness, free, believed):
                return witness
        return None

    def _believed(self) -> dict[Atom, Guard]:
        """The conditions that inputs do not decide, and that all paths to the statement share."""
        guards, believed = self._guards, self._failure.believed
        # Unless the statement is itself in a handler, a `try` can surely run to its end.
        mishaps = (
            atom for atom in guards.atoms(self._failure.guard) if self._kind(atom) == "mishap"
        )
        found = {} if self._walk.is_test else {atom: -guards.of(atom) for atom in mishaps}
        for atom in guards.atoms(believed):
            if not self._is_free(atom) and not any(one.ambient for one in self._sources(atom)):
                for literal in (guards.of(atom), -guards.of(atom)):
                    if guards.implies(believed, literal):
                        found[atom] = literal
        return found

    def _withheld(self, atoms: set[Atom], allowed: set[Symbol]) -> set[Atom]:
        """For a failure over values, inputs may do only what their declarations speak of."""
        walk, failure = self._walk, self._failure
        if self._nature == "type":
            return set()
        asked = self._atoms(failure.asked)
        is_bare = not asked and self._nature in ("index", "division")
        on_the_way = set[Atom]() if is_bare else set(self._guards.atoms(failure.reached)) - asked
        is_numeric = any(one.frame is failure.frame for one in walk.orderings)

        def is_declared(atom: Atom) -> bool:
            if atom in walk.facts:
                is_choice = walk.facts[atom].kind in ("flag", "option")
                # An `assert x is not None` is there for the type checker.
                return is_choice and (self._nature != "guard" or (atom not in asked and is_numeric))
            return all(one in walk.bounded or one in allowed for one in self._symbols(atom))

        return {atom for atom in atoms if not is_declared(atom) and atom not in on_the_way}

    def _is_consistent(self, witness: Witness, free: set[Atom], believed: Iterable[Atom]) -> bool:
        """No two conditions that arithmetic cannot relate may be about the same input."""
        chosen = [atom for atom in witness.path if atom in free]
        if self._is_entrys_default() and sum(not self._is_filling(atom) for atom in chosen) > 1:
            return False  # One optional argument that another one needs: a documented contract.
        inquired = self._subjects(chosen)
        seen = self._subjects(
            atom for atom in believed if self._kind(atom) != "mishap" or self._passes_none()
        )
        if inquired & _with_owners(seen) or seen & _with_owners(inquired):
            return False
        questions: dict[Subject, set[Atom | Symbol]] = defaultdict(set)
        for atom in chosen:
            fact = self._walk.facts.get(atom)
            if fact is None:
                for symbol in self._symbols(atom):
                    for subject in self._walk.sources[symbol].subjects:
                        questions[subject].add(symbol)
            elif fact.kind in ("question", "member") or (
                fact.kind in ("none", "equal") and witness.path[atom]
            ):
                for subject in fact.source.subjects:
                    questions[subject].add(atom)
        members = self._subjects(atom for atom in chosen if self._kind(atom) == "member")
        for owner in filter(None, (one.parent for one in members)):
            if any(isinstance(one, Symbol) and not one.name for one in questions.get(owner, ())):
                return False  # `"." in name` and `name.endswith(".py")`
        return all(self._are_compatible(each, witness) for each in questions.values())

    def _is_entrys_default(self) -> bool:
        origin = self._failure.problem.culprit and self._failure.problem.culprit.origin
        entry = self._failure.frame.stack()[0].node
        is_own = (
            isinstance(entry, Function) and origin and origin.node in defaults(entry.args).values()
        )
        return bool(is_own)

    def _is_filling(self, atom: Atom) -> bool:
        return any(map(self._is_length, self._symbols(atom)))

    def _passes_none(self) -> bool:
        """Then a call that may raise is likely to."""
        culprit = self._failure.problem.culprit
        return culprit is not None and culprit.origin is not None and culprit.origin.is_default

    def _are_compatible(self, questions: set[Atom | Symbol], witness: Witness) -> bool:
        """That an input is not empty goes with any one other answer, short of its being zero."""
        lengths = [
            one for one in questions if isinstance(one, Symbol) and one.name.startswith("len(")
        ]
        others = questions - set(lengths)
        if len(questions) < 2 or len(lengths) != 1 or len(others) > 1:
            return len(questions) < 2
        other = next(iter(others))
        if not isinstance(other, Symbol) and self._kind(other) not in ("question", "member"):
            return True  # The guards themselves relate these.
        if not isinstance(other, Symbol) and not witness.path[other]:
            return witness.values[lengths[0]] <= 1
        is_zero = isinstance(other, Symbol) and witness.values[other] == 0
        return witness.values[lengths[0]] == 1 and not is_zero

    def _subjects(self, atoms: Iterable[Atom]) -> set[Subject]:
        return {one for atom in atoms for source in self._sources(atom) for one in source.subjects}

    def _is_free(self, atom: Atom) -> bool:
        def is_input(source: Source, *, bounded: bool) -> bool:
            subjects = (
                source.subjects
                if bounded
                else (one for s in source.subjects for one in s.lineage())
            )
            return source.free and all(one.vetted_at >= self._failure.clock for one in subjects)

        walk = self._walk
        if fact := walk.facts.get(atom):
            return is_input(fact.source, bounded=fact.kind == "flag")
        return all(
            is_input(walk.sources[one], bounded=one in walk.bounded) for one in self._symbols(atom)
        )

    def _kind(self, atom: Atom) -> str:
        return self._walk.facts[atom].kind if atom in self._walk.facts else "comparison"

    def _is_length(self, symbol: Symbol) -> bool:
        return symbol.limits.ge is not None and symbol not in self._walk.bounded

    def _atoms(self, guards: Iterable[Guard]) -> set[Atom]:
        return {atom for guard in guards for atom in self._guards.atoms(guard)}

    def _symbols(self, atom: Atom) -> list[Symbol]:
        comparison = self._guards.comparisons[atom]
        return symbols(*comparison) if comparison else []

    def _sources(self, atom: Atom) -> list[Source]:
        fact = self._walk.facts.get(atom)
        return [fact.source] if fact else [self._walk.sources[one] for one in self._symbols(atom)]


def _with_owners(subjects: set[Subject]) -> set[Subject]:
    return {one for subject in subjects for one in subject.lineage()}
