"""Arithmetic over numbers that are not known yet."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Numeric = int | float
Operator = Literal["+", "-", "*", "/", "//", "%", "min", "max", "trunc", "round"]

_PYTHON: dict[Operator, Callable[[Any, Any], Numeric]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right,
    "//": lambda left, right: left // right,
    "%": operator.mod,
    "min": min,
    "max": max,
    "trunc": lambda number, _: math.trunc(number),
    "round": lambda number, _: round(number),
}


@dataclass(frozen=True)
class Limits:
    ge: Numeric | None = None
    gt: Numeric | None = None
    le: Numeric | None = None
    lt: Numeric | None = None
    multiple_of: Numeric | None = None

    def __bool__(self) -> bool:
        return self is not NO_LIMITS and any(self.stated())

    def stated(self) -> Iterator[tuple[str, Numeric]]:
        return ((name, limit) for name, limit in vars(self).items() if limit is not None)

    def broken_by(self, number: Numeric) -> str | None:
        """The name of the first limit that a number breaks."""
        return next(
            (name for name, limit in self.stated() if not _keeps(number, name, limit)), None
        )

    def narrowed(self, name: str, limit: Numeric) -> "Limits":
        old: Numeric | None = getattr(self, name)
        tighter = max if name in ("ge", "gt") else min
        return replace(self, **{name: limit if old is None else tighter(old, limit)})

    def extent(self, integer: bool) -> tuple[Numeric, Numeric]:
        """No admitted number lies outside these two."""
        lows: list[Numeric] = [-math.inf]
        highs: list[Numeric] = [math.inf]
        if self.ge is not None:
            lows.append(math.ceil(self.ge) if integer else self.ge)
        if self.gt is not None:
            lows.append(math.floor(self.gt) + 1 if integer else math.nextafter(self.gt, math.inf))
        if self.le is not None:
            highs.append(math.floor(self.le) if integer else self.le)
        if self.lt is not None:
            highs.append(math.ceil(self.lt) - 1 if integer else math.nextafter(self.lt, -math.inf))
        return max(lows), min(highs)

    def example(self, integer: bool) -> Numeric | None:
        """An admitted number near zero, or None if there is none."""
        low, high = self.extent(integer)
        step = abs(_decimal(self.multiple_of or 1))
        step = Fraction(step.numerator) if integer else step
        nearest = min(max(0, low), high)
        steps = math.floor(_decimal(nearest) / step)
        tried: list[Numeric] = [
            int(n * step) if integer else float(n * step) for n in (steps, steps + 1, steps - 1)
        ]
        tried += [] if integer else [round(low / 2 + high / 2, 6), low / 2 + high / 2, nearest]
        return next((n for n in tried if low <= n <= high and not self.broken_by(n)), None)


NO_LIMITS = Limits()


class Symbol:
    """A number that is not known."""

    __slots__ = ("extent", "integer", "limits", "name")

    def __init__(self, name: str, integer: bool, limits: Limits = NO_LIMITS) -> None:
        self.name, self.integer, self.limits = name, integer, limits
        self.extent = _extent(limits, integer)


_extent = lru_cache(maxsize=1024)(Limits.extent)


class Operation(NamedTuple):
    operator: Operator
    left: "Term"
    right: "Term"
    size: int


Term = int | float | Symbol | Operation


class Less(NamedTuple):
    left: Term
    right: Term

    def holds(self, values: Mapping[Symbol, Numeric]) -> bool:
        return evaluate(self.left, values) < evaluate(self.right, values)


def combine(name: Operator, left: Term, right: Term = 0) -> Term:
    if isinstance(left, Numeric) and isinstance(right, Numeric):
        return _PYTHON[name](left, right)
    if type(right) is int and (name, right) in (("+", 0), ("-", 0), ("*", 1)):
        return left
    if type(left) is int and (name, left) in (("+", 0), ("*", 1)):
        return right
    sizes = (term.size if isinstance(term, Operation) else 1 for term in (left, right))
    return Operation(name, left, right, sum(sizes))


def evaluate(term: Term, values: Mapping[Symbol, Numeric]) -> Numeric:
    """In Python's own arithmetic."""
    if isinstance(term, Operation):
        return _PYTHON[term.operator](evaluate(term.left, values), evaluate(term.right, values))
    return values[term] if isinstance(term, Symbol) else term


def symbols(*terms: Term) -> list[Symbol]:
    found: dict[Symbol, None] = {}
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        if isinstance(term, Operation):
            pending += (term.right, term.left)
        elif isinstance(term, Symbol):
            found[term] = None
    return list(found)


def is_integer(term: Term) -> bool:
    if isinstance(term, Operation):
        both = term.operator != "/" and is_integer(term.left) and is_integer(term.right)
        return both or term.operator in ("trunc", "round")
    return term.integer if isinstance(term, Symbol) else isinstance(term, int)


def extent(term: Term) -> tuple[Numeric, Numeric]:
    """An interval that holds every value of the term."""
    if isinstance(term, Symbol):
        return term.extent
    if not isinstance(term, Operation):
        return term, term
    (a, b), (c, d) = extent(term.left), extent(term.right)
    match term.operator:
        case "+" | "min" | "max":
            return _PYTHON[term.operator](a, c), _PYTHON[term.operator](b, d)
        case "-":
            return a - d, b - c
        case "%" if c > 0:
            return 0, d - 1 if is_integer(term) else d
        case "*" | "/" | "//" | "trunc" | "round" if all(map(math.isfinite, (a, b, c, d))):
            if c > 0 or term.operator not in ("/", "//"):
                corners = [_PYTHON[term.operator](x, y) for x in (a, b) for y in (c, d)]
                return min(corners), max(corners)
        case "*" | "/" | "//" if a >= 0 and c >= 0:
            return 0, math.inf
        case _:
            pass
    return -math.inf, math.inf


def _decimal(number: Numeric) -> Fraction:
    """0.1 as it was written, which no float is."""
    return Fraction(str(number))


def _keeps(number: Numeric, name: str, limit: Numeric) -> bool:
    if name == "multiple_of":
        return not limit or _decimal(number) % _decimal(limit) == 0
    return getattr(operator, name)(number, limit)
