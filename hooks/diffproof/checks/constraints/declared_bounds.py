"""Bounds that contradict each other, or their default."""

import ast
from collections.abc import Iterator

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.flow.bounds import LENGTH_NAMES, breach
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.solver.terms import Limits, Numeric
from diffproof.semantic.index import Symbol
from diffproof.semantic.scopes import Binding, Scope, defaults, parameters
from diffproof.semantic.syntax_tree import Function

_EMPTY_FACTORIES = ("list", "set", "dict", "tuple")


def of_class(program: Program, path: str, node: ast.ClassDef) -> Iterator[Alarm]:
    if not any(isinstance(one, ast.AnnAssign) for one in node.body):
        return
    cls = program.classes.at(path, node)
    for field in program.fields(cls).values():
        default = field.default
        if isinstance(field.factory, ast.Name) and field.factory.id in _EMPTY_FACTORIES:
            default = ast.copy_location(ast.List([]), field.factory)
        default = None if field.rewritten else default
        if field.owner is cls:
            yield from _alarms(
                program, path, cls.scope, field.node, field.name, field.declared, default
            )


def of_function(program: Program, path: str, node: Function) -> Iterator[Alarm]:
    scope = program.scope_of(path, node)
    outer = scope.parent or scope
    for parameter in parameters(node.args) if program.declares_bounds(path, node) else ():
        declared = program.annotation(path, node, parameter.annotation)
        default = defaults(node.args).get(parameter.arg)
        yield from _alarms(program, path, outer, parameter, parameter.arg, declared, default)


def _alarms(
    program: Program,
    path: str,
    scope: Scope,
    node: ast.AST,
    name: str,
    declared: Declared,
    default: ast.expr | None,
) -> Iterator[Alarm]:
    options = [one for one in declared.alternatives if one.cls is not type(None)]
    if contradiction := next(filter(None, map(_contradiction, options)), None):
        yield Alarm("CON002", path, node, f"No value of `{name}` satisfies {contradiction}")
    elif default and len(options) == 1 and options[0].is_bounded:
        is_length = options[0].cls not in (int, float) and not options[0].limits
        if is_length:
            limits, measure = options[0].lengths, _length(program, path, scope, default)
        else:
            limits, measure = options[0].limits, program.names.number(path, scope, default)
        if measure is not None and (relation := limits.broken_by(measure)):
            how = breach(relation, getattr(limits, relation), is_length=is_length)
            given = f"has length {measure}" if is_length else f"is {measure}"
            yield Alarm("CON003", path, default, f"The default of `{name}` {given}, {how}")


def _contradiction(declared: Declared) -> str | None:
    if declared.limits and declared.limits.example(declared.cls is int) is None:
        only_as_int = declared.limits.example(False) is not None
        return _spelt(declared.limits, {}) + (" as an int" if only_as_int else "")
    if declared.lengths and declared.lengths.narrowed("ge", 0).example(True) is None:
        return _spelt(declared.lengths, LENGTH_NAMES)
    return next(filter(None, map(_contradiction, declared.arguments)), None)


def _spelt(limits: Limits, names: dict[str, str]) -> str:
    return " and ".join(f"{names.get(name, name)}={limit}" for name, limit in limits.stated())


def _length(program: Program, path: str, scope: Scope, node: ast.expr) -> Numeric | None:
    match program.names.of(path, scope, node):
        case Symbol(_, Binding(value=ast.Constant() | ast.Tuple() as value)):
            node = value
        case _:
            pass
    match node:
        case ast.Constant(str() | bytes() as text):
            return len(text)
        case ast.List(parts) | ast.Tuple(parts):
            return None if any(isinstance(part, ast.Starred) for part in parts) else len(parts)
        case _:
            return None
