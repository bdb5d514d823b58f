"""Calling a value."""

import ast
from functools import partial

from diffproof.checks.constraints.flow import (
    construction,
    iteration,
    mappings,
    memory,
    methods,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import class_of, defines, describe, type_of
from diffproof.checks.constraints.flow.models import dispatch
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Bound,
    ClassObject,
    Collection,
    Constant,
    Function,
    Instance,
    Mapping,
    NativeMethod,
    Outside,
    Unknown,
    Value,
    outside_runs,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import NEVER, Guard
from diffproof.checks.constraints.solver.types import ANYTHING

_MOST_OPTIONAL_KEYWORDS = 2


def evaluate_call(walk: Walk, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute):
        name, receiver = node.func.attr, walk.evaluate(node.func.value)
        walk.node = node.func
        callee = walk.each(receiver, lambda one: _method(walk, one, name))
    else:
        callee = walk.evaluate(node.func)
    arguments = Arguments()
    for argument in node.args:
        _add_positional(walk, arguments, argument)
    optional: list[tuple[Guard, str, Value]] = []
    for keyword in node.keywords:
        value = walk.evaluate(keyword.value)
        if keyword.arg:
            arguments.named[keyword.arg] = value
        else:
            walk.node = keyword
            optional += _spread(walk, arguments, value)
    walk.node = node
    return _with_optional(walk, callee, arguments, optional)


def _method(walk: Walk, owner: Value, name: str) -> Value:
    return NativeMethod(owner, name) if isinstance(owner, Unknown) else walk.attribute(owner, name)


def call(walk: Walk, callee: Value, arguments: Arguments) -> Value:
    if walk.path == NEVER:
        return Unknown()
    return walk.each(callee, lambda one: _call(walk, one, arguments, overridable=False))


def _call(walk: Walk, callee: Value, arguments: Arguments, *, overridable: bool) -> Value:
    match callee:
        case NativeMethod(Instance() as record, "_asdict" | "model_dump") if (
            not arguments.values and walk.program.has_plain_dump(record.cls)
        ):
            return construction.as_dict(walk, record, deep=record.cls.flavour == "pydantic")
        case NativeMethod(Instance() as record, "_replace"):
            return construction.replaced(walk, record, arguments)
        case NativeMethod(receiver, name):
            return methods.call(walk, receiver, name, arguments)
        case Outside(name):
            copy = Arguments(list(arguments.positional), arguments.named, arguments.vague)
            return dispatch.call(walk, name, copy)
        case Function():
            return walk.call_function(callee, arguments, overridable=overridable)
        case Bound(inner, first):
            positional = first.positional + arguments.positional
            named = first.named | arguments.named
            whole = Arguments(positional, named, arguments.vague, arguments.more)
            return walk.each(
                inner, lambda one: _call(walk, one, whole, overridable=callee.overridable)
            )
        case ClassObject():
            return construction.construct(walk, callee, arguments)
        case Instance() if defines(callee, "__call__"):
            return call(walk, walk.attribute(callee, "__call__"), arguments)
        case _:
            is_sure = not isinstance(callee, Instance) or callee.exact
            if is_sure and walk.lacks(callee, "__call__"):
                return walk.reject(callee, f"{describe(callee)} cannot be called")
            memory.hand_over(walk, callee, *arguments.values)
            walk.seen.unknown_calls += 1
            walk.exceptions.may_not_return = walk.node
            return walk.unknown(callee, *arguments.values)


def _add_positional(walk: Walk, arguments: Arguments, node: ast.expr) -> None:
    if isinstance(node, ast.Starred):
        source = walk.evaluate(node.value)
        walk.node = node
        items = iteration.elements(walk, source)
        values = sequences.listed(walk, items) if iteration.is_ordered(walk, source) else None
        if values is None:
            arguments.more = None if arguments.vague else items
            arguments.vague = True
            values = outside_runs(items)
    else:
        values, arguments.more = [walk.evaluate(node)], None
    if arguments.vague:  # Their positions are not known.
        walk.escape(*values)
    else:
        arguments.positional += values


def _spread(walk: Walk, arguments: Arguments, source: Value) -> list[tuple[Guard, str, Value]]:
    """Add the keywords of `**source`, and give those that it holds on some paths only."""

    def check(one: Value) -> None:
        if class_of(one) and not isinstance(one, Mapping) and type_of(one) != ANYTHING:
            walk.reject(one, f"`**` cannot take {describe(one)}")

    mapping = walk.single(walk.each(source, check))
    if not isinstance(mapping, Mapping):
        walk.escape(source)
        arguments.vague = True
        return []
    optional: list[tuple[Guard, str, Value]] = []
    for guard, pair in mappings.view(walk, mapping, partial(sequences.pair, walk)):
        match outside_runs(pair.items) if isinstance(pair, Collection) else None:
            case [Constant(str(name)), value] if walk.guards.implies(walk.path, guard):
                arguments.named[name] = value
            case [Constant(str(name)), value] if len(optional) < _MOST_OPTIONAL_KEYWORDS:
                optional.append((guard, name, value))
            case [_, value]:
                walk.escape(value)
                arguments.vague = True
            case _:
                arguments.vague = True
    return optional


def _with_optional(
    walk: Walk, callee: Value, arguments: Arguments, optional: list[tuple[Guard, str, Value]]
) -> Value:
    if not optional:
        return walk.call(callee, arguments)
    (guard, name, value), rest = optional[0], optional[1:]
    more = Arguments(arguments.positional, arguments.named | {name: value}, arguments.vague)
    return walk.branch(
        guard,
        lambda: _with_optional(walk, callee, more, rest),
        lambda: _with_optional(walk, callee, arguments, rest),
    )
