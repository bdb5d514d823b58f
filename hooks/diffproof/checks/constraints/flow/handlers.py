"""`try` and `with`: the statements through which exceptions pass."""

import ast
import re
from collections.abc import Callable

from diffproof.checks.constraints.flow import iteration, memory, questions, targets, variables
from diffproof.checks.constraints.flow.kinds import defines, describe
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.state import Catcher, Exceptional, catches
from diffproof.checks.constraints.flow.values import Frame, Instance, Lazy, Native, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.semantic.index import Symbol
from diffproof.semantic.syntax_tree import Function, last_name

_JUMPS = (ast.Return, ast.Break, ast.Continue)
# Context managers that never swallow an exception, by the end of their name.
_TRANSPARENT = re.compile(
    "(lock|open|closing|nullcontext|temporary(directory|file)|executor|atomic|connect|cursor)$"
)


def run_try(walk: Walk, node: ast.Try | ast.TryStar) -> None:
    if node.finalbody:
        swallows = any(isinstance(one, _JUMPS) for part in node.finalbody for one in ast.walk(part))
        walk.exceptions.muted += swallows
        _finally(walk, lambda: _except(walk, node), lambda: walk.execute(node.finalbody))
        walk.exceptions.muted -= swallows
    else:
        _except(walk, node)


def run_with(walk: Walk, node: ast.With | ast.AsyncWith, position: int = 0) -> None:
    if position == len(node.items):
        walk.execute(node.body)
        return
    item = node.items[position]
    prefix = "__a" if isinstance(node, ast.AsyncWith) else "__"
    enter, leave = f"{prefix}enter__", f"{prefix}exit__"
    managers = walk.evaluate(item.context_expr)
    walk.node = item.context_expr
    managers = walk.each(managers, lambda one: _check(walk, one, enter))
    manager = walk.single(managers) or managers
    is_own = defines(manager, leave)
    is_native = isinstance(manager, Native)

    def call(name: str, *values: Value) -> Value:
        walk.node = item.context_expr
        if isinstance(manager, Lazy) and name == enter:
            manager.captured.append(iteration.consume(walk, manager))
            return manager.captured[-1]
        if not is_own:
            memory.hand_over(walk, *([] if is_native else [manager]))
            return manager if is_native else walk.unknown(manager)
        result = walk.call_method(manager, name, *values)
        return iteration.consume(walk, result) if isinstance(result, Lazy) else result

    entered = call(enter)
    if item.optional_vars:
        targets.assign(walk, item.optional_vars, entered)

    def body() -> None:
        if is_native or not _may_swallow(walk, item.context_expr, manager, leave):
            run_with(walk, node, position + 1)
            return
        raised = _catching(walk, Catcher([None]), lambda: run_with(walk, node, position + 1))
        for guard, error in raised:
            swallowed = walk.fact(OPAQUE, "caution")
            walk.rejoin(guard)
            walk.throw(error, walk.guards.both(guard, -swallowed))

    _finally(walk, body, lambda: call(leave, Unknown(), Unknown(), Unknown()))


def _check(walk: Walk, manager: Value, name: str) -> None:
    if manager.exact and walk.lacks(manager, name):
        walk.reject(manager, f"`with` cannot take {describe(manager)}")


def _may_swallow(walk: Walk, node: ast.expr, manager: Value, name: str) -> bool:
    if isinstance(manager, Instance) and isinstance(owner := manager.cls.find(name), Class):
        return any(shapes.traits(one.node).returns_value for one in owner.bindings(name))
    called = node.func if isinstance(node, ast.Call) else node
    match walk.program.names.of(walk.environment.path, walk.environment.scope, called):
        case Symbol(_, binding) if isinstance(binding.node, Function):
            names = [last_name(one).removeprefix("async") for one in binding.node.decorator_list]
            return names != ["contextmanager"] or shapes.traits(binding.node).handles
        case _:
            return not _TRANSPARENT.search(last_name(called).lower())


def _catching(
    walk: Walk, catcher: Catcher, body: Callable[[], object]
) -> list[tuple[Guard, Exceptional]]:
    walk.exceptions.catchers.append(catcher)
    body()
    walk.exceptions.catchers.pop()
    by_class: dict[Exceptional, Guard] = {}
    for guard, error in catcher.raised:
        by_class[error] = walk.guards.either(by_class.get(error, NEVER), guard)
    return [(guard, error) for error, guard in by_class.items()]


def _except(walk: Walk, node: ast.Try | ast.TryStar) -> None:
    guards = walk.guards
    handled: list[list[Exceptional]] = [
        questions.named_classes(walk, walk.evaluate(one.type)) if one.type else [BaseException]
        for one in node.handlers
    ]
    catcher = Catcher([cls for each in handled for cls in each], is_except=bool(handled))
    raised = _catching(walk, catcher, lambda: walk.execute(node.body))
    walk.execute(node.orelse)
    after = walk.path
    for handler, classes in zip(node.handlers, handled, strict=True):
        walk.path = NEVER
        for position, (guard, error) in enumerate(raised):
            verdicts = {catches(cls, error) for cls in classes}
            fits = ALWAYS if True in verdicts else walk.fact() if None in verdicts else NEVER
            caught = guards.both(guard, fits)
            walk.rejoin(caught)
            raised[position] = guards.both(guard, -caught), error
        if walk.path != NEVER:
            _handle(walk, handler, classes)
            after = guards.either(after, walk.path)
    for guard, error in raised:
        walk.throw(error, guard)
    walk.path = after


def _handle(walk: Walk, handler: ast.ExceptHandler, classes: list[Exceptional]) -> None:
    walk.node = handler
    if handler.name:
        error: Value = Unknown()
        if len(classes) == 1 and isinstance(classes[0], type):
            error = walk.made(Native(classes[0]))
            error.exact = False
        variables.bind(walk, handler.name, error)
    walk.frame.handling += 1
    walk.execute_arm(handler.body)
    walk.frame.handling -= 1


def _jumps(frame: Frame) -> tuple[Guard, ...]:
    return (frame.loops[-1].breaks, frame.loops[-1].continues) if frame.loops else ()


def _finally(walk: Walk, body: Callable[[], object], cleanup: Callable[[], object]) -> None:
    """The cleanup runs once, on all the ways out together. Each then goes on where it was going."""
    guards, frame = walk.guards, walk.frame
    returned, earlier = len(frame.results), _jumps(frame)
    raised = _catching(walk, Catcher([]), body)
    normal = walk.path
    jumps = [guards.both(now, -then) for now, then in zip(_jumps(frame), earlier, strict=True)]
    results = frame.results[returned:]
    walk.rejoin(*(one for one, _ in raised), *(one for one, _ in results), *jumps)
    if walk.path != NEVER:
        cleanup()
    done = walk.path
    frame.results[returned : returned + len(results)] = [
        (guards.both(guard, done), value) for guard, value in results
    ]
    for guard, error in raised:
        walk.throw(error, guards.both(guard, done))
    walk.path = guards.both(normal, done)
