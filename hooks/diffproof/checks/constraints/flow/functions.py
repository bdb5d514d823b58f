"""Calls of the repository's own functions. Each is walked apart, with its own arguments."""

import ast
import types
from contextlib import AbstractContextManager

from diffproof.checks.constraints.flow import binding, bounds, budget, inputs, memory, sequences
from diffproof.checks.constraints.flow.kinds import class_of, type_of
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Cell,
    Constant,
    Environment,
    Frame,
    Function,
    Instance,
    Lazy,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.solver.guards import NEVER
from diffproof.checks.constraints.solver.types import NOTHING, members
from diffproof.semantic.scopes import parameters

Site = tuple[str, ast.AST]
_MOST_UNROLLED = 2


def call(walk: Walk, function: Function, arguments: Arguments, *, overridable: bool) -> Value:
    sheltered, is_sheltered = walk.seen.sheltered, walk.exceptions.is_caught(Exception)
    sheltered[function.node] = sheltered.get(function.node, True) and is_sheltered
    is_news = budget.has_news(function, arguments)
    if not budget.is_worth_binding(walk, function, is_news=is_news):
        walk.seen.calls_skipped += is_news
        return _not_followed(walk, function, arguments)
    bound = binding.bind(walk, function, arguments)
    if bound is None:
        return Unknown()
    return enter(walk, function, bound, overridable=overridable, is_news=is_news)


def enter(
    walk: Walk, function: Function, bound: dict[str, Value], *, overridable: bool, is_news: bool
) -> Value:
    """The rest of a call, once its arguments have been matched with the parameters."""
    node = function.node
    for parameter in parameters(node.args):
        if parameter.annotation and parameter not in (node.args.vararg, node.args.kwarg):
            declared = annotation(walk, function, parameter.annotation)
            bounds.check(walk, function.name, parameter.arg, declared, bound[parameter.arg])
            bound[parameter.arg] = refined(walk, bound[parameter.arg], declared)
    if shapes.is_placeholder(node):
        return _not_followed(walk, function, Arguments(named=bound))
    site = walk.environment.path, walk.node
    is_generator = walk.program.is_generator(function.path, node)

    def run() -> Value:
        return _run(walk, function, bound, site, overridable=overridable, is_news=is_news)

    if function.manages_context:
        cls = AbstractContextManager
    elif isinstance(node, ast.AsyncFunctionDef):
        cls = types.AsyncGeneratorType if is_generator else types.CoroutineType
    elif is_generator:
        cls = types.GeneratorType
    else:
        return run()
    return walk.made(Lazy(cls, run, [function, *bound.values()]))


def annotation(walk: Walk, function: Function, node: ast.expr | None) -> Declared:
    return walk.program.annotation(function.path, function.node, node) if node else ANY


def refined(walk: Walk, value: Value, declared: Declared) -> Value:
    """An annotation is believed about a value of which nothing else is known, or only another."""
    wanted = {one.cls for one in declared.alternatives}
    is_other_text = class_of(value) in classes.TEXTS and class_of(value) not in wanted
    if is_other_text and not value.exact and not wanted.isdisjoint(classes.TEXTS):
        return Unknown()
    if not isinstance(value, Unknown) or declared.cls is None or value.narrowed or value.variable:
        return value
    is_untouched = not (value.facts or value.parts or value.number or value.size is not None)
    source = value.source if is_untouched and not value.tested else value.source.hidden()
    known = inputs.declared_value(walk, declared, source)
    is_scalar = declared.cls in (int, float, str, bytes, bool)
    if not (source.free or is_scalar or isinstance(known, Instance)):
        walk.escape(known)
    return known


def run_body(walk: Walk, function: Function, bound: dict[str, Value]) -> Value:
    """In the walk's current frame."""
    node, frame = function.node, walk.frame
    scope = walk.program.enter(function.path, node)
    cells = {name: Cell(walk.clock, [(walk.path, value)]) for name, value in bound.items()}
    walk.environment = Environment(function.path, scope, function.closure, cells)
    frame.arguments = bound
    if isinstance(node, ast.Lambda):
        return walk.evaluate(node.body)
    walk.execute(node.body)
    if walk.path != NEVER:
        walk.node = node
        frame.results.append((walk.path, walk.made(Constant(None))))
    if frame.paused is not None:
        frame.results, walk.path = frame.paused, NEVER
    walk.rejoin(*(guard for guard, _ in frame.results))
    return walk.choice(frame.results)


def _run(
    walk: Walk,
    function: Function,
    bound: dict[str, Value],
    site: Site,
    *,
    overridable: bool,
    is_news: bool,
) -> Value:
    caller, node = walk.frame, function.node
    yields = walk.program.is_generator(function.path, node)
    again = [frame.node for frame in caller.stack()].count(node)
    if again >= (_MOST_UNROLLED if is_news else 1) and not yields:
        return _recursive(walk, function, bound)
    steps = budget.allowance(walk, function, is_news=is_news) if again < _MOST_UNROLLED else 0
    frame = Frame(function.path, node, caller, site[1], caller.depth + 1, site[0], walk.clock)
    frame.first_asked = len(walk.conditions.asked)
    if function.manages_context:
        frame.paused = []
    elif yields:
        frame.yields = sequences.of_values(walk, list, [])
    before, failures, spent = walk.path, len(walk.seen.failures), walk.spent
    result = walk.within(steps, frame, lambda: run_body(walk, function, bound)) if steps else None
    if not caller.depth:
        walk.budget.callee_steps += walk.spent - spent
    if result is None:
        walk.seen.calls_skipped += 1
        return _not_followed(walk, function, Arguments(named=bound), consumed=True)
    walk.seen.entered.add(node)
    if frame.yields:
        return frame.yields
    if overridable and walk.path == NEVER and len(walk.seen.failures) == failures:
        walk.path = walk.guards.both(before, walk.fact())  # An override may return.
        walk.exceptions.crashed = walk.guards.both(walk.exceptions.crashed, -before)
        return Unknown()
    return walk.returned(function, bound, result, overridable=overridable)


def returned(walk: Walk, function: Function, result: Value, *, overridable: bool) -> Value:
    """What the caller may believe of the value that a function was seen to return."""
    if overridable and class_of(result) in (type(None), bool) and isinstance(result, Constant):
        return Unknown()  # A default, which subclasses are meant to replace.
    if function.cached:
        walk.escape(result)
    if function.manages_context:
        return result
    declared = annotation(walk, function, getattr(function.node, "returns", None))
    return refined(walk, result, declared)


def _not_followed(
    walk: Walk, function: Function, arguments: Arguments, *, consumed: bool = False
) -> Value:
    is_deferred = isinstance(function.node, ast.AsyncFunctionDef) and not consumed
    return walk.skip(function, arguments, has_result=not (is_deferred or function.manages_context))


def assumed(walk: Walk, function: Function, arguments: Arguments, declared: Declared) -> Value:
    """Do what a call that is not followed may do, and give a value of the declared type."""
    node, values, own = function.node, arguments.values, next(iter(arguments.values), None)
    source = walk.source_of(*values).hidden()
    if isinstance(own, Instance) and walk.program.owner_of(function.path, node) in own.cls.lineage:
        memory.leave_to_itself(walk, own)
        values = values[1:]
    memory.hand_over(walk, function, *values)
    if not isinstance(node, ast.Lambda) and not isinstance(node.body[-1], ast.Return | ast.Assign):
        walk.exceptions.may_not_return = walk.node
    walk.risk(source)
    return inputs.declared_value(walk, declared, source)


def _recursive(walk: Walk, function: Function, bound: dict[str, Value]) -> Value:
    """Past the unrolled calls, only the types that the fixpoint gives are known."""
    if function.closure:
        return _not_followed(walk, function, Arguments(named=bound), consumed=True)
    result = walk.summaries.result(function, {name: type_of(one) for name, one in bound.items()})
    memory.hand_over(walk, *bound.values())
    walk.risk()
    if result == NOTHING:
        walk.exceptions.crashed = walk.guards.either(walk.exceptions.crashed, walk.path)
        walk.path = NEVER
        return Unknown()
    values = [inputs.typed_value(walk, one, OPAQUE) for one in members(result)]
    return inputs.one_of(walk, values, OPAQUE)
