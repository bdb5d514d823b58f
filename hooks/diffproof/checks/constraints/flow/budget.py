"""How far calls are followed. Counted in steps, so that every run stops at the same place."""

from diffproof.checks.constraints.flow.values import (
    Arguments,
    Choice,
    ClassObject,
    Function,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes

DEEPEST = 7
_DEEPEST_WITHOUT_NEWS = 2
_PER_CALL = 400
_PER_CALL_WITHOUT_NEWS = 120
_PER_ENTRY = 700
# Pyright has checked an annotated function and its callers, and tests get run.
_PER_CHECKED_CALL = 90
_PER_TEST = 160
_FOR_SHORT_CALLS = 60
"""Even when earlier calls have used up the rest."""
_STEPS_PER_STATEMENT = 5


def has_news(function: Function, arguments: Arguments) -> bool:
    """Whether the call tells the callee anything that its own walk does not know."""
    if function.closure or any(map(_is_known, arguments.values)):
        return True
    spec = function.node.args
    takes_a_default = len(arguments.values) < len(spec.posonlyargs + spec.args + spec.kwonlyargs)
    return bool(arguments.more) or (takes_a_default and not arguments.vague)


def is_worth_binding(walk: Walk, function: Function, *, is_news: bool) -> bool:
    if function.origin or walk.program.declares_bounds(function.path, function.node):
        return True
    return allowance(walk, function, is_news=is_news) > 0


def allowance(walk: Walk, function: Function, *, is_news: bool) -> int:
    """The steps that a call may take. With none, it is not followed."""
    depth, is_discarded = walk.frame.depth, walk.node is walk.budget.discarded
    if depth >= DEEPEST or (not is_news and (depth >= _DEEPEST_WITHOUT_NEWS or is_discarded)):
        return 0
    return _steps(walk, function, _PER_CALL if is_news else _PER_CALL_WITHOUT_NEWS)


def _steps(walk: Walk, function: Function, most: int) -> int:
    budget = walk.budget
    if not walk.conditions.bounded and shapes.is_annotated(function.node):
        most = min(most, _PER_CHECKED_CALL)
    if walk.frame.depth:
        left = (budget.limit - walk.spent) * 7 // 8
    else:
        whole = budget.generosity * (_PER_TEST if walk.entry.is_test else _PER_ENTRY)
        left = max(
            whole - budget.callee_steps, _FOR_SHORT_CALLS * (budget.callee_steps < 2 * whole)
        )
    steps = min(most * budget.generosity, left)
    fits = walk.program.fits(function.path, function.node, steps // _STEPS_PER_STATEMENT)
    return steps if fits else 0


def _is_known(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(_is_known(one) for _, one in value.options)
    return not isinstance(value, Unknown | ClassObject) and not value.shared
