"""Expressions."""

import ast
import types
from collections.abc import Callable
from typing import Any

from diffproof.checks.constraints.flow import (
    calls,
    inputs,
    iteration,
    mappings,
    methods,
    natives,
    numbers,
    operators,
    questions,
    sequences,
    subscripts,
    targets,
    variables,
)
from diffproof.checks.constraints.flow.kinds import class_of, describe, type_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Choice,
    Constant,
    Environment,
    Function,
    Items,
    Lazy,
    Native,
    Number,
    Options,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.shapes import Code
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard, OverBudgetError
from diffproof.checks.constraints.solver.types import ANYTHING
from diffproof.source.scopes import defaults

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def evaluate(walk: Walk, node: ast.expr) -> Value:
    walk.clock += 1
    if walk.spent > walk.limit:
        raise OverBudgetError
    if walk.path == NEVER:
        return Unknown()
    walk.node = node
    return _EVALUATORS.get(type(node), _unknown)(walk, node)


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
        return _comparison(walk, node)
    if not isinstance(node, ast.BoolOp):
        value = walk.evaluate(node)
        walk.node = node
        return questions.truth(walk, value)
    sign, settled = 1 if isinstance(node.op, ast.And) else -1, NEVER
    holds = ALWAYS
    for operand in node.values:
        goes_on = sign * condition(walk, operand) if walk.path != NEVER else NEVER
        holds = guards.both(holds, goes_on)
        settled = guards.either(settled, guards.both(walk.path, -goes_on))
        walk.path = guards.both(walk.path, goes_on)
    walk.path = guards.either(walk.path, settled)
    return sign * holds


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
    if isinstance(value, complex) or value is ...:
        return Unknown()
    return walk.made(Constant(value))


def _attribute(walk: Walk, node: ast.Attribute) -> Value:
    owner = walk.evaluate(node.value)
    walk.node = node
    return walk.attribute(owner, node.attr)


def _subscript(walk: Walk, node: ast.Subscript) -> Value:
    container, cut = walk.evaluate(node.value), node.slice
    if isinstance(cut, ast.Slice):
        lower, upper, step = (
            one and walk.evaluate(one) for one in (cut.lower, cut.upper, cut.step)
        )
        walk.node = node
        return subscripts.get_slice(walk, container, (lower, upper, step))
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
    operands: list[Value] = []
    guard = _comparison(walk, node, operands)
    walk.node = node
    value = questions.as_value(walk, guard)
    is_rich = not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
    if is_rich and not all(class_of(one) for each in operands for _, one in walk.options(each)):
        value = Unknown(walk.source_of(*operands).hidden())
        value.truth = guard
    return value


def _comparison(walk: Walk, node: ast.Compare, operands: list[Value] | None = None) -> Guard:
    guards, left = walk.guards, walk.evaluate(node.left)
    seen = operands if operands is not None else []
    seen.append(left)
    holds, settled = ALWAYS, NEVER
    for op, operand in zip(node.ops, node.comparators, strict=True):
        if holds != ALWAYS:
            settled = guards.either(settled, guards.both(walk.path, -holds))
            walk.path = guards.both(walk.path, holds)
        right = walk.evaluate(operand)
        seen.append(right)
        walk.node = node
        holds = guards.both(holds, operators.compare(walk, op, left, right))
        left = right
    walk.path = guards.either(walk.path, settled)
    if not walk.frame.depth:
        walk.arithmetic.pop(node, None)
        if _is_arithmetic(walk, node, seen):
            walk.arithmetic[node] = holds
    return holds


def _is_arithmetic(walk: Walk, node: ast.Compare, operands: list[Value]) -> bool:
    """Whether it compares numbers, of which some vary."""
    if any(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops):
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


def _boolean(walk: Walk, node: ast.BoolOp) -> Value:
    guards, sign = walk.guards, 1 if isinstance(node.op, ast.And) else -1
    results: Options = []
    for operand in node.values[:-1]:
        value = walk.evaluate(operand)
        goes_on = sign * questions.truth(walk, value)
        results.append((guards.both(walk.path, -goes_on), value))
        walk.path = guards.both(walk.path, goes_on)
    last = walk.evaluate(node.values[-1])
    results.append((walk.path, last))
    for guard, _ in results:
        walk.path = guards.either(walk.path, guard)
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
    walk.node = node
    cls = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
    collection = sequences.of_items(walk, cls, items)
    collection.ordered &= is_ordered
    return collection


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


def _comprehension(walk: Walk, node: Comprehension) -> Value:
    outer = walk.environment
    first = walk.evaluate(node.generators[0].iter)
    walk.node = node
    scope = walk.program.scope_of(outer.path, node)

    def run() -> Value:
        saved, walk.environment = walk.environment, Environment(outer.path, scope, outer)
        walk.node = node
        result = _comprehend(walk, node, first)
        walk.environment = saved
        return result

    if not isinstance(node, ast.GeneratorExp):
        return run()
    cells = (outer.cells.get(name) for name in sorted(shapes.names_used(node)))
    captured = [first, *(value for cell in cells if cell for _, value in cell.writes)]
    return iteration.lazily(walk, run, captured, types.GeneratorType)


def _comprehend(walk: Walk, node: Comprehension, first: Value) -> Value:
    mapping = mappings.empty(walk)
    collection = sequences.of_values(walk, set if isinstance(node, ast.SetComp) else list, [])

    def produce() -> None:
        if isinstance(node, ast.DictComp):
            key = walk.evaluate(node.key)
            mappings.check_hashable(walk, key)
            mappings.put(walk, mapping, key, walk.evaluate(node.value))
        else:
            value = walk.evaluate(node.elt)
            collection.items.append((walk.path, value))
            sequences.changing(walk, collection, adding=True)

    def clause(position: int) -> Items:
        part = node.generators[position]
        source = walk.evaluate(part.iter) if position else first
        walk.node = part.iter
        collection.ordered &= iteration.is_ordered(walk, source)

        def turn(item: Value) -> None:
            targets.assign(walk, part.target, item)
            skipped = NEVER
            for test in part.ifs:
                holds = condition(walk, test)
                walk.frame.decided += not walk.guards.splits(walk.path, holds)
                skipped = walk.guards.either(skipped, walk.guards.both(walk.path, -holds))
                walk.path = walk.guards.both(walk.path, holds)
            if walk.path != NEVER:
                clause(position + 1) if position + 1 < len(node.generators) else produce()
            walk.path = walk.guards.either(walk.path, skipped)

        items = iteration.elements(walk, source)
        Turns(walk).over(items, turn)
        return items

    match clause(0), node:
        case [(_, Run(size))], ast.ListComp(_, [ast.comprehension(ifs=[])]):
            collection.size = size
        case _:
            pass
    return mapping if isinstance(node, ast.DictComp) else collection


def _await(walk: Walk, node: ast.Await) -> Value:
    def finish(value: Value) -> Value:
        if isinstance(value, Lazy) and value.cls is types.CoroutineType:
            return iteration.consume(walk, value)
        if (
            class_of(value) in classes.MODELLED
            and type_of(value) != ANYTHING
            and getattr(value, "exact", True)
        ):
            return walk.reject(value, f"{describe(value)} cannot be awaited")
        walk.epoch += 1
        return walk.unknown(value)

    value = walk.evaluate(node.value)
    walk.node = node
    return walk.each(value, finish)


def _yield(walk: Walk, node: ast.Yield | ast.YieldFrom) -> Value:
    value = walk.evaluate(node.value) if node.value else walk.made(Constant(None))
    walk.node = node
    walk.moved(value, f"is yielded by `{walk.frame.name}()`")
    items = (
        iteration.elements(walk, value) if isinstance(node, ast.YieldFrom) else [(ALWAYS, value)]
    )
    walk.epoch += 1
    if walk.frame.paused is not None:
        walk.frame.paused.append((walk.path, value))
        walk.path = NEVER
        return Unknown()
    if walk.frame.yields:
        walk.frame.yields.items += [
            (walk.guards.both(walk.path, guard), item) for guard, item in items
        ]
        sequences.changing(walk, walk.frame.yields, adding=True)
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
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
