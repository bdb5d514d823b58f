"""Calling a value."""

import ast

from diffproof.checks.constraints.flow import (
    construction,
    iteration,
    mappings,
    memory,
    methods,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import class_of, describe, type_of
from diffproof.checks.constraints.flow.models import dispatch
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Bound,
    ClassObject,
    Constant,
    Function,
    Instance,
    Mapping,
    NativeMethod,
    Outside,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import NEVER, Guard
from diffproof.checks.constraints.solver.types import ANYTHING

_MOST_OPTIONAL_KEYWORDS = 2


def evaluate_call(walk: Walk, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute):
        name, receiver = node.func.attr, walk.evaluate(node.func.value)
        walk.node = node.func
        callee = walk.each(
            receiver,
            lambda one: (
                NativeMethod(one, name) if isinstance(one, Unknown) else walk.attribute(one, name)
            ),
        )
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


def call(walk: Walk, callee: Value, arguments: Arguments) -> Value:
    if walk.path == NEVER:
        return Unknown()
    return walk.each(callee, lambda one: _call(walk, one, arguments, overridable=False))


def _call(walk: Walk, callee: Value, arguments: Arguments, *, overridable: bool) -> Value:
    match callee:
        case NativeMethod(Instance() as record, "_asdict" | "model_dump") if (
            not arguments.values and record.cls.has_plain_dump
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
            positional, named = (
                first.positional + arguments.positional,
                first.named | arguments.named,
            )
            whole = Arguments(positional, named, arguments.vague, arguments.more)
            return walk.each(
                inner, lambda one: _call(walk, one, whole, overridable=callee.overridable)
            )
        case ClassObject():
            return construction.construct(walk, callee, arguments)
        case Instance() if isinstance(callee.cls.find("__call__"), Class):
            return call(walk, walk.attribute(callee, "__call__"), arguments)
        case _:
            is_sure = not isinstance(callee, Instance) or callee.exact
            if is_sure and walk.lacks(callee, "__call__"):
                return walk.reject(callee, f"{describe(callee)} cannot be called")
            memory.hand_over(walk, Arguments([callee, *arguments.values]))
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
            values = [item for _, item in items if not isinstance(item, Run)]
    else:
        values, arguments.more = [walk.evaluate(node)], None
    if arguments.vague:  # Their positions are not known.
        for value in values:
            walk.escape(value)
    else:
        arguments.positional += values


def _spread(walk: Walk, arguments: Arguments, source: Value) -> list[tuple[Guard, str, Value]]:
    """Add the keywords of `**source`, and give those that it holds on some paths only."""

    def check(one: Value) -> Value:
        if class_of(one) and not isinstance(one, Mapping) and type_of(one) != ANYTHING:
            walk.reject(one, f"`**` cannot take {describe(one)}")
        return one

    mapping = walk.single(walk.each(source, check))
    pairs = (
        mappings.view(walk, mapping, lambda key, value: Bound(key, Arguments([value])))
        if isinstance(mapping, Mapping)
        else None
    )
    optional: list[tuple[Guard, str, Value]] = []
    for guard, pair in pairs or ():
        match pair:
            case Bound(Constant(str(name)), Arguments([value])) if walk.guards.implies(
                walk.path, guard
            ):
                arguments.named[name] = value
            case Bound(Constant(str(name)), Arguments([value])) if (
                len(optional) < _MOST_OPTIONAL_KEYWORDS
            ):
                optional.append((guard, name, value))
            case Bound(_, Arguments([value])):
                walk.escape(value)
                arguments.vague = True
            case _:
                arguments.vague = True
    if pairs is None:
        walk.escape(source)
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
