"""Expressions."""

import ast
import types
from collections.abc import Callable
from typing import Any, get_args

from diffproof.checks.constraints.flow import (
    calls,
    comprehensions,
    conditions,
    inputs,
    iteration,
    mappings,
    methods,
    natives,
    operators,
    questions,
    sequences,
    subscripts,
    variables,
)
from diffproof.checks.constraints.flow.conditions import condition
from diffproof.checks.constraints.flow.kinds import class_of, describe, type_of
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Constant,
    Function,
    Items,
    Lazy,
    Native,
    Options,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.shapes import Code
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER
from diffproof.checks.constraints.solver.types import ANYTHING
from diffproof.semantic.scopes import defaults


def evaluate(walk: Walk, node: ast.expr) -> Value:
    walk.tick()
    if walk.path == NEVER:
        return Unknown()
    walk.node = node
    return _EVALUATORS.get(type(node), _unknown)(walk, node)


def closure(walk: Walk, node: Code) -> Function:
    given = {name: walk.evaluate(default) for name, default in defaults(node.args).items()}
    walk.node = node
    environment = walk.environment if walk.environment.scope.parent else None
    return walk.made(Function(walk.environment.path, node, environment, given))


def _unknown(walk: Walk, node: ast.expr) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            walk.escape(walk.evaluate(child))
    return Unknown()


def _constant(walk: Walk, node: ast.Constant) -> Value:
    value = node.value
    return Unknown() if isinstance(value, complex) or value is ... else walk.made(Constant(value))


def _attribute(walk: Walk, node: ast.Attribute) -> Value:
    owner = walk.evaluate(node.value)
    walk.node = node
    return walk.attribute(owner, node.attr)


def _subscript(walk: Walk, node: ast.Subscript) -> Value:
    container, cut = walk.evaluate(node.value), node.slice
    if isinstance(cut, ast.Slice):
        limits = [one and walk.evaluate(one) for one in (cut.lower, cut.upper, cut.step)]
        walk.node = node
        return subscripts.get_slice(walk, container, limits)
    key = walk.evaluate(cut)
    walk.node = node
    return subscripts.get_item(walk, container, key)


def _binary(walk: Walk, node: ast.BinOp) -> Value:
    left, right = walk.evaluate(node.left), walk.evaluate(node.right)
    walk.node = node
    return operators.binary(walk, node.op, left, right)


def _unary(walk: Walk, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return _as_bool(walk, node)
    operand = walk.evaluate(node.operand)
    walk.node = node
    return operators.unary(walk, node.op, operand)


def _as_bool(walk: Walk, node: ast.expr) -> Value:
    guard = condition(walk, node)
    walk.node = node
    return questions.as_value(walk, guard)


def _compare(walk: Walk, node: ast.Compare) -> Value:
    """With an operand of unknown class, the result may be an array or a query instead of a bool."""
    guard, operands = conditions.comparison(walk, node)
    walk.node = node
    value = questions.as_value(walk, guard)
    is_rich = not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
    if is_rich and not all(class_of(one) for each in operands for _, one in walk.options(each)):
        value = Unknown(walk.source_of(*operands).hidden())
        value.truth = guard
    return value


def _boolean(walk: Walk, node: ast.BoolOp) -> Value:
    sign = 1 if isinstance(node.op, ast.And) else -1
    results: Options = []
    for operand in node.values[:-1]:
        value = walk.evaluate(operand)
        goes_on = sign * questions.truth(walk, value)
        results.append((walk.restrict(goes_on), value))
    last = walk.evaluate(node.values[-1])
    results.append((walk.path, last))
    walk.rejoin(*(guard for guard, _ in results))
    return walk.choice(results)


def _conditional(walk: Walk, node: ast.IfExp) -> Value:
    holds = condition(walk, node.test)
    walk.frame.decided += not walk.guards.splits(walk.path, holds)
    return walk.branch(holds, lambda: walk.evaluate(node.body), lambda: walk.evaluate(node.orelse))


def _named(walk: Walk, node: ast.NamedExpr) -> Value:
    value = walk.evaluate(node.value)
    variables.bind(walk, node.target.id, value)
    return value


def _is_bulk(parts: list[ast.expr]) -> bool:
    """A table of data, too long to be kept element by element."""
    if len(parts) <= sequences.MOST_ITEMS:
        return False
    return not any(isinstance(one, ast.Name) for part in parts for one in ast.walk(part))


def _display(walk: Walk, node: ast.List | ast.Tuple | ast.Set) -> Value:
    items: Items = [(ALWAYS, inputs.unknown_run(walk))] if _is_bulk(node.elts) else []
    is_ordered = True
    for part in () if items else node.elts:
        value = walk.evaluate(part.value if isinstance(part, ast.Starred) else part)
        walk.node = part
        if isinstance(part, ast.Starred):
            items += iteration.elements(walk, value)
            is_ordered &= iteration.is_ordered(walk, value)
        else:
            items.append((ALWAYS, value))
            if isinstance(node, ast.Set):
                mappings.check_hashable(walk, value)
    walk.node = node
    cls = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
    return sequences.of_items(walk, cls, items, ordered=is_ordered)


def _dict(walk: Walk, node: ast.Dict) -> Value:
    mapping = mappings.empty(walk)
    if _is_bulk(node.values):
        walk.escape(mapping)
        return mapping
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = key_node and walk.evaluate(key_node), walk.evaluate(value_node)
        walk.node = value_node
        if key:
            mappings.check_hashable(walk, key)
            mappings.put(walk, mapping, key, value)
        else:
            methods.fill(walk, mapping, Arguments([value]))
    return mapping


def _formatted(walk: Walk, node: ast.JoinedStr) -> Value:
    parts: list[Value] = []
    for part in node.values:
        if not isinstance(part, ast.FormattedValue):
            parts.append(walk.evaluate(part))
            continue
        value = walk.evaluate(part.value)
        specification = part.format_spec and walk.evaluate(part.format_spec)
        walk.node = node
        if isinstance(specification, Constant) and part.conversion == -1:
            natives.check_format(walk, value, str(specification.value))
        is_verbatim = class_of(value) is str and not specification and part.conversion == -1
        parts.append(value if is_verbatim else Unknown(walk.source_of(value)))
    walk.node = node
    text = natives.concatenated(walk, str, parts)
    if isinstance(text, Native):
        text.maybe_bytes = False
    return text


def _await(walk: Walk, node: ast.Await) -> Value:
    def finish(value: Value) -> Value:
        if isinstance(value, Lazy) and value.cls is types.CoroutineType:
            return iteration.consume(walk, value)
        if class_of(value) in classes.MODELLED and type_of(value) != ANYTHING and value.exact:
            return walk.reject(value, f"{describe(value)} cannot be awaited")
        walk.memory.epoch += 1
        return walk.unknown(value)

    value = walk.evaluate(node.value)
    walk.node = node
    return walk.each(value, finish)


def _yield(walk: Walk, node: ast.Yield | ast.YieldFrom) -> Value:
    value = walk.evaluate(node.value) if node.value else walk.made(Constant(None))
    walk.node = node
    walk.moved(value, f"is yielded by `{walk.frame.name}()`")
    is_delegated = isinstance(node, ast.YieldFrom)
    items = iteration.elements(walk, value) if is_delegated else [(ALWAYS, value)]
    walk.memory.epoch += 1
    if walk.frame.paused is not None:
        walk.frame.paused.append((walk.path, value))
        walk.path = NEVER
        return Unknown()
    if yields := walk.frame.yields:
        yields.items += [(walk.guards.both(walk.path, guard), item) for guard, item in items]
        sequences.changing(walk, yields, adding=True)
        return Unknown()
    walk.escape(value)
    return walk.unknown()


_EVALUATORS: dict[type[ast.expr], Callable[[Walk, Any], Value]] = {
    ast.Name: lambda walk, node: variables.read(walk, node.id),
    ast.Constant: _constant,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: calls.evaluate_call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Dict: _dict,
    ast.JoinedStr: _formatted,
    ast.Lambda: closure,
    ast.Await: _await,
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _display),
    **dict.fromkeys(get_args(comprehensions.Comprehension), comprehensions.evaluate),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
