"""Arithmetic, and comparisons of numbers."""

import ast

from diffproof.checks.constraints.flow import inputs
from diffproof.checks.constraints.flow.failure import Ordering, Problem
from diffproof.checks.constraints.flow.values import Constant, Number, Truth, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program.names import folded, is_modest
from diffproof.checks.constraints.solver import terms
from diffproof.checks.constraints.solver.guards import Guard
from diffproof.checks.constraints.solver.terms import NO_LIMITS, Numeric, Operation, Symbol, Term

_LARGEST_TERM = 24
OPERATORS: dict[type[ast.operator], terms.Operator] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
}


def term_of(value: Value | None) -> Term | None:
    if isinstance(value, Number):
        return value.term
    if isinstance(value, Constant) and isinstance(value.value, Numeric) and is_modest(value.value):
        return value.value + 0  # True counts as 1.
    return None


def as_number(walk: Walk, value: Value) -> Value:
    """A bool counts as 0 or 1."""
    if isinstance(value, Truth):
        return walk.choice([(value.guard, of_term(walk, 1)), (-value.guard, of_term(walk, 0))])
    return value


def of_term(walk: Walk, term: Term, *, exact: bool = True) -> Value:
    if isinstance(term, Numeric) and is_modest(term):
        return walk.made(Constant(term))
    cls = int if terms.is_integer(term) else float
    if isinstance(term, Numeric) or (isinstance(term, Operation) and term.size > _LARGEST_TERM):
        return inputs.number(walk, cls, walk.source_of_terms(term).hidden(), exact=exact)
    return walk.made(Number(term, cls, exact))


def compared_as(walk: Walk, value: Unknown) -> Symbol:
    """What stands for a value of unknown class while it is compared with numbers."""
    if value.number is None:
        value.number = walk.symbol(value.source, integer=False, limits=NO_LIMITS)
    return value.number


def less(walk: Walk, left: Term, right: Term) -> Guard:
    """As the code itself asks it."""
    guard = walk.asked(walk.guards.less(left, right))
    walk.conditions.orderings.append(Ordering(left, right, guard, walk.frame, walk.clock))
    return guard


def is_bounded(walk: Walk, *parts: Term) -> bool:
    return walk.conditions.bounded.issuperset(terms.symbols(*parts))


def arithmetic(walk: Walk, op: ast.operator, left: Value, right: Value) -> Value | None:
    """None unless both are numbers and the result can be written as a term."""
    a, b = term_of(left), term_of(right)
    if a is None or b is None:
        return None
    if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod):
        check_divisor(walk, right, b)
        if b == 0:
            return Unknown()
    exact = all(one.exact for one in (left, right) if isinstance(one, Number))
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        result = folded(op, a, b)
        return None if result is None else of_term(walk, result)
    if isinstance(op, ast.Pow) and type(b) is int and b == 2:
        return of_term(walk, terms.combine("*", a, a), exact=exact)
    name = OPERATORS.get(type(op))
    return name and of_term(walk, terms.combine(name, a, b), exact=exact or name == "/")


def check_divisor(walk: Walk, value: Value, divisor: Term) -> None:
    zero = walk.guards.equal(divisor, 0)
    if value.origin and value.origin.node is getattr(walk.node, "right", None) and divisor == 0:
        walk.throw(ZeroDivisionError, walk.path)  # `1 / 0` is written to raise.
        return
    text, outcome = "Division by zero", "a divisor of 0"
    problem = Problem("division", ZeroDivisionError, text, value, (divisor,), outcome)
    walk.fail(problem, zero, certain=is_bounded(walk, divisor))


def check_step(walk: Walk, value: Value, step: Term) -> None:
    zero = walk.guards.equal(step, 0)
    text = "`range()` is given a step of zero"
    problem = Problem("division", ValueError, text, value, (step,), "a step of 0")
    walk.fail(problem, zero, certain=is_bounded(walk, step))


def check_index(walk: Walk, value: Value, index: Term, size: Term) -> None:
    above = -walk.guards.less(index, size)
    below = walk.guards.less(size, terms.combine("-", 0, index))
    if terms.extent(index)[0] >= 0:
        outside = above
    else:
        outside = below if terms.extent(index)[1] < 0 else walk.guards.either(above, below)
    outcome = "index {} at length {}"
    problem = Problem("index", IndexError, "Index out of range", value, (index, size), outcome)
    walk.fail(problem, outside, certain=is_bounded(walk, index, size))
