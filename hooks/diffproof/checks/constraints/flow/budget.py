"""How far calls are followed. Counted in steps, so that every run stops at the same place."""

from diffproof.checks.constraints.flow.values import (
    Choice,
    ClassObject,
    Function,
    Instance,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk

DEEPEST = 7
_DEEPEST_WITHOUT_NEWS = 2
_PER_CALL = 450
_PER_ENTRY = 900
# Pyright has checked an annotated function and its callers, and tests get run.
_PER_CHECKED_CALL = 90
_PER_TEST = 300
_STEPS_PER_STATEMENT = 5


def has_news(function: Function, bound: dict[str, Value]) -> bool:
    """Whether the call tells the callee anything that its own walk does not know."""
    return function.closure is not None or any(map(_is_known, bound.values()))


def allowance(walk: Walk, function: Function, bound: dict[str, Value]) -> int:
    """The steps that a call may take. With none, it is not followed."""
    deepest = DEEPEST if has_news(function, bound) else _DEEPEST_WITHOUT_NEWS
    return _steps(walk, function) if walk.frame.depth < deepest else 0


def is_within_reach(walk: Walk, function: Function) -> bool:
    """False if it is too long to be followed, and declares no bounds to hold its arguments to."""
    return _steps(walk, function) > 0 or walk.program.declares_bounds(function.path, function.node)


def _steps(walk: Walk, function: Function) -> int:
    if walk.frame.depth:
        steps = (walk.limit - walk.spent) * 7 // 8
    else:
        steps = min(_PER_CALL, (_PER_TEST if walk.is_test else _PER_ENTRY) - walk.callee_steps)
    if not walk.bounded and walk.program.is_annotated(function.node):
        steps = min(steps, _PER_CHECKED_CALL)
    return steps if walk.program.length(function.node) * _STEPS_PER_STATEMENT <= steps else 0


def _is_known(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(_is_known(one) for _, one in value.options)
    if isinstance(value, Instance):
        return not value.shared
    return not isinstance(value, Unknown | ClassObject) and not getattr(value, "shared", False)
