"""Expressions that are asked for their truth."""

import ast

from diffproof.checks.constraints.flow import numbers, operators, questions
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import Choice, Number, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import symbols


def condition(walk: Walk, node: ast.expr) -> Guard:
    """Which of the current paths make it true."""
    began = walk.guards.steps
    holds = _condition(walk, node)
    if holds in (ALWAYS, NEVER) or not walk.is_intricate(began):
        return holds
    return walk.fact(AMBIENT) if walk.guards.splits(walk.path, holds) else holds


def _condition(walk: Walk, node: ast.expr) -> Guard:
    guards = walk.guards
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return -condition(walk, node.operand)
    if isinstance(node, ast.Compare):
        return comparison(walk, node)[0]
    if not isinstance(node, ast.BoolOp):
        value = walk.evaluate(node)
        walk.node = node
        return questions.truth(walk, value)
    sign, settled = 1 if isinstance(node.op, ast.And) else -1, NEVER
    holds = ALWAYS
    for operand in node.values:
        goes_on = sign * condition(walk, operand) if walk.path != NEVER else NEVER
        holds = guards.both(holds, goes_on)
        settled = guards.either(settled, walk.restrict(goes_on))
    walk.rejoin(settled)
    return sign * holds


def comparison(walk: Walk, node: ast.Compare) -> tuple[Guard, list[Value]]:
    """The paths that make it true, and its operands."""
    guards, seen = walk.guards, [walk.evaluate(node.left)]
    holds, settled = ALWAYS, NEVER
    for op, operand in zip(node.ops, node.comparators, strict=True):
        if holds != ALWAYS:
            settled = guards.either(settled, walk.restrict(holds))
        seen.append(walk.evaluate(operand))
        walk.node = node
        holds = guards.both(holds, operators.compare(walk, op, seen[-2], seen[-1]))
    walk.rejoin(settled)
    if not walk.frame.depth:
        walk.seen.arithmetic.pop(node, None)
        if _is_arithmetic(walk, node, seen):
            options = [one for operand in seen for _, one in walk.options(operand)]
            terms = (
                one.number if isinstance(one, Unknown) else numbers.term_of(one) for one in options
            )
            walk.seen.arithmetic[node] = holds, symbols(*(one for one in terms if one is not None))
    return holds, seen


def _is_arithmetic(walk: Walk, node: ast.Compare, operands: list[Value]) -> bool:
    """Whether it compares numbers, of which some vary."""
    if any(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops):
        return False
    if len(set(operands)) < len(operands):  # `x != x` asks whether it is NaN.
        return False
    options = [[one for _, one in walk.options(operand)] for operand in operands]
    is_numeric = [all(numbers.term_of(one) is not None for one in each) for each in options]
    if not any(is_numeric) or not all(
        numeric or isinstance(operand, Unknown)
        for numeric, operand in zip(is_numeric, operands, strict=True)
    ):
        return False
    return any(
        isinstance(one, Number | Unknown) or (isinstance(one, Choice) and len(each) > 1)
        for one, each in zip(operands, options, strict=True)
    )
