"""The conditions that a walk met: what each asks about, and who decides it."""

from collections import defaultdict
from collections.abc import Iterable

from diffproof.checks.constraints.flow.sources import Source, Subject
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import Atom, Guard
from diffproof.checks.constraints.solver.terms import Symbol
from diffproof.checks.constraints.solver.witness import Witness

_Question = Atom | Symbol


class Atoms:
    def __init__(self, walk: Walk) -> None:
        self._guards, self._conditions = walk.guards, walk.conditions
        self.symbols = walk.guards.symbols

    def within(self, *guards: Guard) -> set[Atom]:
        return {atom for guard in guards for atom in self._guards.atoms(guard)}

    def kind(self, atom: Atom) -> str:
        return self._conditions.facts[atom].kind if atom in self._conditions.facts else "comparison"

    def subjects(self, atoms: Iterable[Atom]) -> set[Subject]:
        return {one for atom in atoms for source in self._sources(atom) for one in source.subjects}

    def is_ambient(self, atom: Atom) -> bool:
        return any(source.ambient for source in self._sources(atom))

    def is_length(self, symbol: Symbol) -> bool:
        """One with no declared bounds."""
        return symbol.limits.ge is not None and symbol not in self._conditions.bounded

    def is_free(self, atom: Atom, clock: int) -> bool:
        """Whether the entry's caller decides it, and no unknown code has had a say by then."""

        def is_input(source: Source, *, is_declared: bool) -> bool:
            subjects = source.subjects if is_declared else _with_owners(source.subjects)
            return source.free and all(one.vetted_at >= clock for one in subjects)

        conditions = self._conditions
        if fact := conditions.facts.get(atom):
            return is_input(fact.source, is_declared=fact.kind == "flag")
        own = self.symbols([atom])
        return all(
            is_input(conditions.sources[one], is_declared=one in conditions.bounded) for one in own
        )

    def overlap(self, some: Iterable[Atom], others: Iterable[Atom]) -> bool:
        """Whether they ask about the same input, or about one and a part of it."""
        ours, theirs = self.subjects(some), self.subjects(others)
        return bool(ours & _with_owners(theirs) or theirs & _with_owners(ours))

    def are_independent(self, chosen: list[Atom], witness: Witness) -> bool:
        """No two conditions that arithmetic cannot relate may be about the same input."""
        asked: dict[Subject, set[_Question]] = defaultdict(set)
        for atom in chosen:
            kind = self.kind(atom)
            for symbol in self.symbols([atom]):
                for subject in self._conditions.sources[symbol].subjects:
                    asked[subject].add(symbol)
            if kind in ("question", "member") or (kind in ("none", "equal") and witness.path[atom]):
                for subject in self.subjects([atom]):
                    asked[subject].add(atom)
        members = self.subjects(atom for atom in chosen if self.kind(atom) == "member")
        for owner in filter(None, (one.parent for one in members)):
            if any(isinstance(one, Symbol) and not one.name for one in asked.get(owner, ())):
                return False  # `"." in name` and `name.endswith(".py")`
        return all(len(each) < 2 or self._go_together(each, witness) for each in asked.values())

    def _go_together(self, questions: set[_Question], witness: Witness) -> bool:
        """That an input is not empty goes with any one other answer, short of its being zero."""
        lengths = [one for one in questions if isinstance(one, Symbol) and one.name[:4] == "len("]
        if len(lengths) != 1 or len(questions) > 2:
            return False
        [other], length = questions - set(lengths), witness.values[lengths[0]]
        if isinstance(other, Symbol):
            return length == 1 and witness.values[other] != 0
        if self.kind(other) in ("none", "equal"):
            return True  # The guards themselves relate these.
        return length == 1 or (length == 0 and not witness.path[other])

    def _sources(self, atom: Atom) -> list[Source]:
        if fact := self._conditions.facts.get(atom):
            return [fact.source]
        return [self._conditions.sources[one] for one in self.symbols([atom])]


def _with_owners(subjects: Iterable[Subject]) -> set[Subject]:
    return {one for subject in subjects for one in subject.lineage()}
