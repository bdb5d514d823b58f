# pyright: basic
"""Guards put to Z3: quantifier-free, and under a resource limit, which unlike time is repeatable.

Z3's Python interface has no type annotations, hence the looser checking of this file.
"""

import operator
from fractions import Fraction
from functools import cache
from typing import Any, Literal

import z3

from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard, Guards, Path
from diffproof.checks.constraints.solver.terms import Numeric, Operation, Symbol, Term

_RESOURCE_LIMIT = 300_000
_MOST_WISHES = 4
Answer = tuple[dict[Symbol, Numeric], Path] | Literal["impossible", "unknown"]


def solve(guards: Guards, guard: Guard, unknowns: list[Symbol]) -> Answer:
    context = z3.Context()  # Its own, since a used one answers differently.
    names = {
        symbol: (z3.Int if symbol.integer else z3.Real)(f"n{number}", context)
        for number, symbol in enumerate(unknowns)
    }
    flags = {
        atom: z3.Bool(f"b{atom}", context)
        for atom in guards.atoms(guard)
        if guards.comparisons[atom] is None
    }
    divisors: list[Any] = []

    @cache
    def number(term: Term, _: type) -> Any:
        if isinstance(term, Operation):
            left, right = (number(side, type(side)) for side in (term.left, term.right))
            if term.operator in ("/", "//", "%"):
                divisors.append(right != 0)
            return _operation(term.operator, left, right)
        if isinstance(term, Symbol):
            return names[term]
        if isinstance(term, int):
            return z3.IntVal(int(term), context)
        return z3.RealVal(Fraction(str(term)), context)

    @cache
    def formula(node: Guard) -> Any:
        if node in (ALWAYS, NEVER):
            return z3.BoolVal(node == ALWAYS, context)
        atom, low, high = guards.split(node)
        if less := guards.comparisons[atom]:
            test = number(less.left, type(less.left)) < number(less.right, type(less.right))
        else:
            test = flags[atom]
        return z3.If(test, formula(high), formula(low), context)

    solver = z3.SimpleSolver(context)
    solver.set("rlimit", _RESOURCE_LIMIT)
    solver.add(formula(guard))
    for symbol, name in names.items():
        for relation, limit in symbol.limits.stated():
            bound = number(limit, type(limit))
            if relation != "multiple_of":
                solver.add(getattr(operator, relation)(name, bound))
            elif limit:
                solver.add(_operation("%", name, bound) == 0)
    verdict = solver.check()
    if verdict != z3.sat:
        return "impossible" if verdict == z3.unsat else "unknown"
    model = solver.model()
    # To Z3, dividing by zero is no error. And small numbers make a counterexample easier to read.
    wishes = [z3.And(*divisors)] if divisors else []
    for symbol, name in list(names.items())[:_MOST_WISHES]:
        near = symbol.limits.example(symbol.integer) or 0
        wishes += [z3.And(near - reach <= name, name <= near + reach) for reach in (100, 3, 0)]
    granted: list[Any] = []
    for wish in wishes:
        if solver.check(*granted, wish) == z3.sat:
            granted, model = [*granted, wish], solver.model()
    values = {symbol: _python(model.eval(name, True)) for symbol, name in names.items()}
    return values, {atom: z3.is_true(model.eval(flag, True)) for atom, flag in flags.items()}


def _operation(name: str, left: Any, right: Any) -> Any:
    match name:
        case "+" | "-" | "*":
            return left + right if name == "+" else left - right if name == "-" else left * right
        case "/":
            return _real(left) / _real(right)
        case "//" if left.is_int() and right.is_int():
            # Z3 keeps the remainder positive, where Python rounds down.
            return z3.If(right > 0, left / right, -left / -right)
        case "//":
            return z3.ToInt(_real(left) / _real(right))
        case "%":
            return left - right * _operation("//", left, right)
        case "min" | "max":
            return z3.If(left < right, *((left, right) if name == "min" else (right, left)))
        case _ if left.is_int():
            return left
        case "trunc":
            return z3.If(left < 0, -z3.ToInt(-left), z3.ToInt(left))
        case _:
            up: Any = z3.ToInt(left + 0.5)
            return z3.If(z3.And(z3.ToReal(up) == left + 0.5, up % 2 == 1), up - 1, up)


def _real(number: Any) -> Any:
    return z3.ToReal(number) if number.is_int() else number


def _python(value: Any) -> Numeric:
    if z3.is_int_value(value):
        return value.as_long()
    return float((value.approx(20) if z3.is_algebraic_value(value) else value).as_fraction())
