"""The third layer: concrete values that put a run on one of a guard's paths."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from diffproof.checks.constraints.solver.guards import NEVER, Guard, Guards, Path
from diffproof.checks.constraints.solver.terms import Limits, Numeric, Symbol

_MOST_GUESSES = 24


class UndecidedError(Exception):
    """Z3 ran into its resource limit, or its answer does not hold in Python's arithmetic."""


@dataclass(frozen=True)
class Witness:
    values: Mapping[Symbol, Numeric]
    path: Path
    """The outcome of each condition that mattered."""


def witnesses(guards: Guards, guard: Guard) -> Iterator[Witness]:
    """Some witnesses, the cheap ones first. None at all means that no path is feasible."""
    if guard == NEVER:
        return
    unknowns = guards.symbols(guards.atoms(guard))
    for path in sorted(islice(guards.paths(guard), _MOST_GUESSES), key=len):
        values = _guess(guards, path, unknowns)
        if values is not None and (witness := _replayed(guards, guard, values, path)):
            yield witness
    if unknowns:
        from diffproof.checks.constraints.solver import smt  # Slow to import.

        answer = smt.solve(guards, guard, unknowns)
        if answer == "impossible":
            return
        if answer == "unknown" or not (witness := _replayed(guards, guard, *answer)):
            raise UndecidedError
        yield witness


def _guess(guards: Guards, path: Path, unknowns: list[Symbol]) -> dict[Symbol, Numeric] | None:
    """The values nearest to zero that the comparisons with constants leave."""
    limits: dict[Symbol, Limits] = {symbol: symbol.limits for symbol in unknowns}
    for atom, holds in path.items():
        match guards.comparisons[atom]:
            case (Symbol() as symbol, int() | float() as limit):
                limits[symbol] = limits[symbol].narrowed("lt" if holds else "ge", limit)
            case (int() | float() as limit, Symbol() as symbol):
                limits[symbol] = limits[symbol].narrowed("gt" if holds else "le", limit)
            case _:
                pass
    examples = {symbol: limits[symbol].example(symbol.integer) for symbol in unknowns}
    values = {symbol: value for symbol, value in examples.items() if value is not None}
    return values if len(values) == len(unknowns) else None


def _replayed(
    guards: Guards, guard: Guard, values: Mapping[Symbol, Numeric], others: Path
) -> Witness | None:
    try:
        path = guards.follow(guard, values, others)
    except (ArithmeticError, ValueError):
        return None
    if path is None or any(symbol.limits.broken_by(value) for symbol, value in values.items()):
        return None
    return Witness(values, path)
