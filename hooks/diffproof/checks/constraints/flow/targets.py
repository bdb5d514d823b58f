"""The left side of an assignment."""

import ast

from diffproof.checks.constraints.flow import (
    attributes,
    bounds,
    inputs,
    iteration,
    sequences,
    subscripts,
    variables,
)
from diffproof.checks.constraints.flow.kinds import describe
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import Instance, Items, Run, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.solver.guards import ALWAYS


def assign(walk: Walk, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            variables.bind(walk, name, value)
        case ast.Attribute(owner_node, name):
            owner = walk.evaluate(owner_node)
            walk.node = target
            set_attribute(walk, owner, name, value)
        case ast.Subscript():
            set_item(walk, target, value)
        case ast.Tuple(parts) | ast.List(parts):
            walk.node = target
            walk.each(value, lambda one: _unpack(walk, parts, one))
        case _:
            walk.escape(value)


def set_item(walk: Walk, target: ast.Subscript, value: Value | None) -> None:
    container, key = walk.evaluate(target.value), walk.evaluate(target.slice)
    walk.node, is_slice = target, isinstance(target.slice, ast.Slice)
    subscripts.set_item(walk, container, None if is_slice else key, value)


def set_attribute(walk: Walk, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Instance) and owner.cls.validates_assignments:
        field = walk.program.fields(owner.cls).get(name)
        if field and not field.rewritten:
            bounds.check(walk, owner.cls.name, name, field.declared, value)
        walk.escape(value)
        value = inputs.declared_value(walk, field.stored, AMBIENT) if field else Unknown()
    attributes.put(walk, owner, name, value)


def _unpack(walk: Walk, targets: list[ast.expr], value: Value) -> Value:
    node = walk.node
    items = iteration.elements(walk, value)
    is_ordered = iteration.is_ordered(walk, value)
    values = sequences.listed(walk, items) if is_ordered else None
    star = next((at for at, one in enumerate(targets) if isinstance(one, ast.Starred)), None)
    wanted = len(targets) - (star is not None)
    if values is not None and (len(values) < wanted or (star is None and len(values) > wanted)):
        words = f"{describe(value)} of {len(values)} cannot be unpacked into {wanted} names"
        return walk.reject(value, words, ValueError)
    if values is None:
        walk.risk()
        values = _guessed(walk, items, len(targets), star, is_ordered=is_ordered)
    elif star is not None:
        end = len(values) - (wanted - star)
        values = [*values[:star], sequences.of_values(walk, list, values[star:end]), *values[end:]]
    for target, part in zip(targets, values, strict=True):
        walk.node = node
        assign(walk, target.value if isinstance(target, ast.Starred) else target, part)
    return value


def _guessed(
    walk: Walk, items: Items, count: int, star: int | None, *, is_ordered: bool
) -> list[Value]:
    def part(position: int) -> Value:
        if position == star:
            rest = Run(inputs.count(walk), lambda _: sequences.any_of(walk, items))
            return sequences.of_items(walk, list, [(ALWAYS, rest)])
        match items:
            case [(_, Run() as run)] if is_ordered and (star is None or position < star):
                return run.element(position)
            case _:
                return sequences.any_of(walk, items) if items else Unknown()

    return [part(position) for position in range(count)]
