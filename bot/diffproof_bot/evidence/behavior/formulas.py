"""The unknowns of a function's conditions, each of which stands for a part of a parameter."""

from diffproof.checks.constraints.solver.guards import Atom, Guard, Guards
from diffproof.checks.constraints.solver.terms import Limits, Symbol
from diffproof.checks.constraints.solver.witness import Witness


class Formulas:
    """What the conditions of both sides share. A place is the source of a part, as in `row[0]`."""

    def __init__(self) -> None:
        self.guards = Guards()
        self.kinds: dict[str, type] = {}
        """For some places, the type that an annotation or a default gives them."""
        self._symbols: dict[str, Symbol] = {}
        self._opaque: dict[object, Guard] = {}
        self._choices: dict[str, dict[str, Guard]] = {}
        self._meanings: dict[Atom, tuple[str, str]] = {}

    def solution(self, witness: Witness) -> dict[str, str]:
        """The source of a value for each place that the witness depends on."""
        found = {s.name: repr(witness.values[s]) for s in self.guards.symbols(witness.path)}
        for atom, holds in witness.path.items():
            place, source = self._meanings.get(atom, ("", ""))
            if place and (holds or source == "True"):
                found[place] = source if holds else "False"
        return dict(sorted(found.items()))

    def symbol(self, place: str) -> Symbol:
        if place not in self._symbols:
            limits = Limits(ge=0) if place.startswith("len(") else Limits()
            self._symbols[place] = Symbol(place, self.kinds.get(place) is not float, limits)
        return self._symbols[place]

    def is_numeric(self, place: str) -> bool:
        return place in self._symbols or self.kinds.get(place) in (int, float)

    def opaque(self, key: object) -> Guard:
        if key not in self._opaque:
            self._opaque[key] = self.guards.fresh()
        return self._opaque[key]

    def choice(self, place: str, source: str) -> Guard:
        """That the place has this value, which rules out its other choices."""
        known = self._choices.setdefault(place, {})
        if source not in known:
            self._meanings[len(self.guards.comparisons)] = place, source
            others = -self.guards.any_of(known.values())
            known[source] = self.guards.both(self.guards.fresh(), others)
        return known[source]
