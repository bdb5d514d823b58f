"""Statements."""

import ast
from collections.abc import Callable
from typing import Any

from diffproof.checks.constraints.flow import (
    functions,
    handlers,
    iteration,
    memory,
    operators,
    patterns,
    statics,
    subscripts,
    targets,
    variables,
)
from diffproof.checks.constraints.flow.conditions import condition
from diffproof.checks.constraints.flow.expressions import closure
from diffproof.checks.constraints.flow.failure import Problem
from diffproof.checks.constraints.flow.kinds import class_of, describe
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.state import Branch, Exceptional
from diffproof.checks.constraints.flow.values import (
    Cell,
    ClassObject,
    Constant,
    Instance,
    Lazy,
    Outside,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard, OverBudgetError
from diffproof.semantic.syntax_tree import Function


def execute(walk: Walk, block: list[ast.stmt]) -> None:
    is_outermost = not walk.frame.depth and block is getattr(walk.frame.node, "body", None)
    for node in block:
        if walk.path == NEVER:
            return
        _reach(walk)
        walk.node, walk.exceptions.risked = node, NEVER
        if (run := _STATEMENTS.get(type(node))) and is_outermost:
            _recovering(walk, node, run)
        elif run:
            run(walk, node)


def _reach(walk: Walk) -> None:
    """A statement of the entry is taken to be reachable, though not on a given turn of a loop."""
    if not walk.frame.depth:
        walk.entry.reached = walk.path
        walk.entry.believed = walk.entry.believed if walk.frame.loops else walk.path


def _recovering(walk: Walk, node: ast.stmt, run: Callable[[Walk, Any], None]) -> None:
    """If a statement's conditions multiply, forget all, and go on after it."""
    environment, frame, exceptions = walk.environment, walk.frame, walk.exceptions
    muted = exceptions.muted
    walk.guards.allow_more()
    try:
        run(walk, node)
    except OverBudgetError:
        walk.seen.cut_short = True
        if walk.spent > walk.budget.limit:
            raise
        walk.guards.allow_more()
        walk.environment = environment
        exceptions.catchers, exceptions.crashed, exceptions.muted = [], NEVER, muted
        frame.loops.clear()
        frame.results, walk.path = [(ALWAYS, Unknown())], walk.fact()
        values = [one for cell in environment.cells.values() for one in cell.values]
        memory.hand_over(walk, *values)
        for name in (*environment.cells, *sorted(shapes.traits(node).assigned)):
            environment.cells[name] = Cell(walk.clock, [(ALWAYS, Unknown())])


def _expression(walk: Walk, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        walk.budget.discarded = node.value
        walk.evaluate(node.value)


def _assign(walk: Walk, node: ast.Assign) -> None:
    value = walk.evaluate(node.value)
    for target in node.targets:
        targets.assign(walk, target, value)


def _annotated(walk: Walk, node: ast.AnnAssign) -> None:
    if node.value:
        value, place = walk.evaluate(node.value), walk.environment
        declared = walk.program.declarations.read(place.path, place.scope, node.annotation)
        walk.node = node
        targets.assign(walk, node.target, functions.refined(walk, value, declared))


def _augmented(walk: Walk, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        operand = walk.evaluate(node.value)
        walk.node = node
        return operators.in_place(walk, node.op, old, operand)

    match node.target:
        case ast.Name(name):
            variables.bind(walk, name, updated(variables.read(walk, name)))
        case ast.Attribute(owner_node, name):
            owner = walk.evaluate(owner_node)
            walk.node = node.target
            targets.set_attribute(walk, owner, name, updated(walk.attribute(owner, name)))
        case ast.Subscript(container_node, key_node):
            container, key = walk.evaluate(container_node), walk.evaluate(key_node)
            walk.node = node.target
            value = updated(subscripts.get_item(walk, container, key))
            subscripts.set_item(walk, container, key, value)


def _delete(walk: Walk, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            targets.set_item(walk, target, None)
        elif isinstance(target, ast.Attribute):
            walk.escape(walk.evaluate(target.value))
            walk.memory.epoch += 1
            walk.risk()


def _return(walk: Walk, node: ast.Return) -> None:
    value = walk.evaluate(node.value) if node.value else walk.made(Constant(None))
    walk.node = node
    walk.moved(value, f"is returned by `{walk.frame.name}()`")
    walk.frame.results.append((walk.path, value))
    walk.path = NEVER


def _if(walk: Walk, node: ast.If) -> None:
    guards, frame, after = walk.guards, walk.frame, NEVER
    while True:  # A chain of `elif` can be longer than the stack is deep.
        holds = condition(walk, node.test)
        before = walk.path
        _record(walk, node, node.test)
        frame.decided += not guards.splits(before, holds)
        walk.path, frame.test = guards.both(before, holds), node.test
        walk.execute_arm(node.body)
        after = guards.either(after, walk.path)
        walk.path, frame.test = guards.both(before, -holds), node.test
        if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If) or walk.path == NEVER:
            break
        node = node.orelse[0]
        _reach(walk)
    walk.execute_arm(node.orelse)
    walk.rejoin(after)


def _record(walk: Walk, node: ast.If | ast.match_case, test: ast.expr) -> None:
    if walk.frame.depth:
        return
    involved = {one for _, each in walk.seen.arithmetic.values() for one in each}
    ways = _at_best(walk, test, 1), _at_best(walk, test, -1)
    visit = Branch(walk.path, *ways, involved, walk.memory.epoch > 0)
    walk.seen.branches.setdefault(node, []).append(visit)
    walk.seen.arithmetic.clear()
    # In a loop, only a later turn can show whether the branch is ever taken.
    walk.frame.decided += ways != (ALWAYS, ALWAYS)


def _at_best(walk: Walk, test: ast.expr, sign: int) -> Guard:
    """Where the test can be true (1) or false (-1), if all but its arithmetic cooperates."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _at_best(walk, test.operand, -sign)
    if not isinstance(test, ast.BoolOp):
        return sign * walk.seen.arithmetic[test][0] if test in walk.seen.arithmetic else ALWAYS
    needs_all = isinstance(test.op, ast.And) == (sign > 0)
    parts = (_at_best(walk, operand, sign) for operand in test.values)
    return walk.guards.all_of(parts) if needs_all else walk.guards.any_of(parts)


def _for(walk: Walk, node: ast.For | ast.AsyncFor) -> None:
    source = walk.evaluate(node.iter)
    walk.node = node.iter

    def turn(item: Value) -> None:
        targets.assign(walk, node.target, item)
        walk.execute(node.body)

    name = node.iter.id if isinstance(node.iter, ast.Name) else ""
    if isinstance(source, Lazy) and any(name in shapes.names_used(one) for one in node.body):
        walk.escape(source)  # The body takes elements from it too.
    items = iteration.elements(walk, source, partly=shapes.traits(node).leaves)
    written = len(walk.memory.written)
    breaks = Turns(walk, node).over(items, turn)
    if any(place is source for place, _ in walk.memory.written[written:]):
        memory.hand_over(walk, source)  # It grew, so there were turns that we missed.
    walk.execute_arm(node.orelse)
    walk.rejoin(breaks)


def _while(walk: Walk, node: ast.While) -> None:
    turns = Turns(walk, node)
    breaks = turns.as_long_as(lambda: condition(walk, node.test), lambda: walk.execute(node.body))
    walk.execute_arm(node.orelse)
    walk.rejoin(breaks)


def _jump(walk: Walk, node: ast.Break | ast.Continue) -> None:
    for loop in walk.frame.loops[-1:]:
        if isinstance(node, ast.Break):
            loop.breaks = walk.guards.either(loop.breaks, walk.path)
        else:
            loop.continues = walk.guards.either(loop.continues, walk.path)
    walk.path = NEVER


def _match(walk: Walk, node: ast.Match) -> None:
    guards, subject, after = walk.guards, walk.evaluate(node.subject), NEVER
    for case in node.cases:
        if walk.path == NEVER:
            break
        walk.node = case.pattern
        rest = walk.restrict(patterns.matches(walk, case.pattern, subject))
        if case.guard and walk.path != NEVER:
            holds = condition(walk, case.guard)
            _record(walk, case, case.guard)
            rest = guards.either(rest, walk.restrict(holds))
        walk.frame.decided += NEVER in (rest, walk.path)
        walk.execute_arm(case.body)
        after, walk.path = guards.either(after, walk.path), rest
    walk.rejoin(after)


def _assert(walk: Walk, node: ast.Assert) -> None:
    holds = condition(walk, node.test)
    walk.node, walk.frame.test = node, node.test
    _refuse(walk, AssertionError, walk.guards.both(walk.path, -holds))


def _raise(walk: Walk, node: ast.Raise) -> None:
    asked = len(walk.conditions.asked)
    raised = node.exc and walk.evaluate(node.exc)
    del walk.conditions.asked[asked:]
    walk.node = node
    error: Exceptional = None
    match one := walk.single(raised):
        case Instance(cls=cls) | ClassObject(cls):
            error = cls
        case Outside(name):
            error = classes.named(name)
        case Value() if walk.misfits(one, classes.plain(BaseException)):
            walk.reject(one, f"{describe(one)} cannot be raised")
        case Value():
            error = class_of(one)
        case None:
            pass
    _refuse(walk, error, walk.path)


def _refuse(walk: Walk, error: Exceptional, guard: Guard) -> None:
    """Raise. Under a test of its arguments, that is a function's way to refuse a call."""
    frame = walk.frame
    test = frame.test if frame.depth and not frame.handling else None
    if test and error is not None and not shapes.names_used(test).isdisjoint(frame.arguments):
        problem = Problem("guard", error, "", guard_test=test)
        problem.text = f"`{frame.name}()` raises {problem.error}"
        walk.fail(problem, guard, walk.conditions.asked[frame.first_asked :])
    else:
        walk.throw(error, guard)


def _define(walk: Walk, node: Function) -> None:
    if walk.environment.scope.parent:  # A module's own functions are read when they are used.
        variables.bind(walk, node.name, statics.decorated(walk, closure(walk, node), node))


def _class(walk: Walk, node: ast.ClassDef) -> None:
    """Its methods can reach the variables around it, at any time."""
    environment = walk.environment
    if environment.scope.parent:
        names = shapes.names_used(node)
        environment.shared |= names
        environment.volatile |= {
            n for one in ast.walk(node) if isinstance(one, ast.Nonlocal) for n in one.names
        }
        for name in sorted(names & environment.cells.keys()):
            walk.escape(variables.read(walk, name))


def _import(walk: Walk, node: ast.Import | ast.ImportFrom) -> None:
    walk.risk()
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if len(walk.environment.scope.bindings.get(name, ())) > 1:
            variables.bind(walk, name, Unknown())


_STATEMENTS: dict[type[ast.stmt], Callable[[Walk, Any], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Delete: _delete,
    ast.Return: _return,
    ast.If: _if,
    ast.While: _while,
    ast.Match: _match,
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.ClassDef: _class,
    **dict.fromkeys((ast.For, ast.AsyncFor), _for),
    **dict.fromkeys((ast.Break, ast.Continue), _jump),
    **dict.fromkeys((ast.Try, ast.TryStar), handlers.run_try),
    **dict.fromkeys((ast.With, ast.AsyncWith), handlers.run_with),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _define),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
}
