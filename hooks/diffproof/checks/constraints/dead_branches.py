"""Branches that a function's own arithmetic and declared bounds rule out."""

import ast
from collections.abc import Iterator

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.atoms import Atoms
from diffproof.checks.constraints.flow.state import Branch
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import Symbol
from diffproof.checks.constraints.solver.witness import witnesses
from diffproof.semantic.syntax_tree import last_name


def dead_branches(walk: Walk) -> Iterator[Alarm]:
    for node, visits in walk.seen.branches.items():
        test = node.test if isinstance(node, ast.If) else node.guard
        if test and _is_dead(walk, node.body, visits, taken=True):
            yield _alarm(walk, test, "is never true here, so this branch is never taken")
        elif test and _is_dead(walk, _otherwise(walk, node), visits, taken=False):
            yield _alarm(walk, test, "is always true here, so the other branch is never taken")


def _otherwise(walk: Walk, node: ast.If | ast.match_case) -> list[ast.stmt]:
    """Its `else`, or the rest of the function if that serves as one."""
    if not isinstance(node, ast.If):
        return []
    body: list[ast.stmt] = getattr(walk.frame.node, "body", [])
    if node.orelse or node not in body or not isinstance(node.body[-1], ast.Return):
        return node.orelse
    return body[body.index(node) + 1 :]


def _alarm(walk: Walk, test: ast.expr, verdict: str) -> Alarm:
    words = ast.unparse(test)
    subject = f"`{words}`" if len(words) < 80 else "The condition"
    return Alarm("CON008", walk.frame.path, test, f"{subject} {verdict}")


def _is_dead(walk: Walk, block: list[ast.stmt], visits: list[Branch], *, taken: bool) -> bool:
    if not block or _is_defensive(block):
        return False
    guards = walk.guards
    ways = [(one.before, one.may_hold if taken else one.may_fail) for one in visits]
    if not all(_may_be_ruled_out(walk, before, way) for before, way in ways):
        return False
    involved = {one for visit in visits for one in visit.symbols}
    if any(_may_stray(walk, one, visits, taken=taken) for one in involved):
        return False
    if any(next(witnesses(guards, guards.both(before, way)), None) for before, way in ways):
        return False
    # Within a branch that is dead itself, every branch is.
    return any(next(witnesses(guards, before), None) for before, _ in ways)


def _may_stray(walk: Walk, symbol: Symbol, visits: list[Branch], *, taken: bool) -> bool:
    """Whether the number can do what its symbol cannot."""
    if Atoms(walk).is_length(symbol) and any(one.after_unknown_code for one in visits):
        return True
    _, dot, field = symbol.name.rpartition(".")
    if dot and walk.program.survey.is_set_from_outside(field):
        return True  # pydantic does not validate an assignment.
    return not taken and symbol in walk.conditions.may_be_nan


def _may_be_ruled_out(walk: Walk, before: Guard, way: Guard) -> bool:
    """A quick look, which spares most conditions the search for a witness."""
    if way == ALWAYS or before == NEVER:
        return before == NEVER
    if walk.guards.both(before, way) == NEVER:
        return True
    own = _symbols(walk, way)
    return bool(own) and (own <= walk.conditions.bounded | _symbols(walk, before))


def _symbols(walk: Walk, guard: Guard) -> set[Symbol]:
    return set(walk.guards.symbols(walk.guards.atoms(guard)))


def _is_defensive(block: list[ast.stmt]) -> bool:
    last = block[-1]
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        name = last_name(last.value.func)
        return any(word in name for word in ("assert", "fail", "error", "exit", "abort"))
    if isinstance(last, ast.Return) and len(block) == 1:
        return last.value is None or ast.unparse(last.value) in ("None", "NotImplemented")
    return isinstance(last, ast.Raise | ast.Assert | ast.Pass)
