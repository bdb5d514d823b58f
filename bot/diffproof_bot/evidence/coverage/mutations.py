"""The small faults that can be put into a statement, less those that often change nothing."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from diffproof.semantic.syntax_tree import Function, own_children
from diffproof_bot.evidence.coverage.incidental import (
    is_incidental,
    is_incidental_function,
    is_incidental_part,
)
from diffproof_bot.evidence.coverage.statements import Statement

_BOUNDARIES: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Lt: ast.LtE(),
    ast.LtE: ast.Lt(),
    ast.Gt: ast.GtE(),
    ast.GtE: ast.Gt(),
}
_OPPOSITES: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Eq: ast.NotEq(),
    ast.NotEq: ast.Eq(),
    ast.Is: ast.IsNot(),
    ast.IsNot: ast.Is(),
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
}
_OPERATORS: dict[type[ast.operator], ast.operator] = {
    ast.Add: ast.Sub(),
    ast.Sub: ast.Add(),
    ast.Mult: ast.Div(),
    ast.Div: ast.Mult(),
    ast.FloorDiv: ast.Mult(),
}
_COUNTERPARTS = {"min": "max", "max": "min", "any": "all", "all": "any"}
_NO_NUMBERS = ast.JoinedStr | ast.List | ast.Tuple | ast.ListComp | ast.Set


class Kind(IntEnum):
    """Subtle faults come first, since nearly any test notices a blunt one."""

    BOUNDARY = 0
    OPERAND = 1
    REMOVAL = 2
    ARITHMETIC = 3
    CONSTANT = 4
    OPPOSITE = 5
    NO_VALUE = 6


@dataclass(frozen=True, eq=False)
class Mutant:
    statement: Statement
    kind: Kind
    old: ast.expr | ast.stmt
    new: ast.expr | ast.stmt


def mutants_of(statement: Statement) -> Iterator[Mutant]:
    """Only in functions. The rest runs on import, where no test can be said to reach it."""
    node, function = statement.node, statement.function
    if function is None or is_incidental_function(function) or _is_incidental_within(statement):
        return
    if isinstance(node, Function | ast.ClassDef | ast.Match):
        return
    if _is_removable(node, statement):
        yield Mutant(statement, Kind.REMOVAL, node, ast.Pass())
    pending: list[tuple[ast.AST, ast.AST]] = [(node, node)]
    while pending:
        part, parent = pending.pop()
        if is_incidental_part(part) or part is vars(parent).get("annotation"):
            continue
        pending += [(child, part) for child in reversed(own_children(part))]
        if isinstance(part, ast.expr):
            for kind, new in (*_within(part, parent), *_in_its_role(part, parent)):
                yield Mutant(statement, kind, part, new)


def _is_incidental_within(statement: Statement) -> bool:
    conditions = (node for node in statement.around if isinstance(node, ast.If))
    return any(map(is_incidental, [statement.node, *conditions]))


def _is_removable(node: ast.stmt, statement: Statement) -> bool:
    """Not a name's first value, without which the next use would merely crash."""
    match node:
        case ast.Expr(ast.Call(func) | ast.Await(ast.Call(func))):
            return vars(func).get("attr") != "__init__"
        case ast.Assign([ast.Name(name)]):
            return any(_binds_above(part, name, node) for part in _always_run(statement.function))
        case ast.Assign([ast.Attribute()], ast.Constant(None)):
            return False  # Often only lets go of an object.
        case ast.Assign(targets):
            return all(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
        case _:
            return isinstance(node, ast.Raise | ast.AugAssign)


def _always_run(function: Function | None) -> Iterator[ast.AST]:
    """Its parameters, and the statements that are under no condition."""
    if function:
        yield from ast.walk(function.args)
        yield from function.body


def _binds_above(part: ast.AST, name: str, statement: ast.stmt) -> bool:
    match part:
        case ast.arg(bound) | ast.Assign([ast.Name(bound)]):
            return bound == name and part.lineno < statement.lineno
        case _:
            return False


def _within(node: ast.expr, parent: ast.AST) -> Iterator[tuple[Kind, ast.expr]]:
    """The faults that an expression can have wherever it stands."""
    match node:
        case ast.Compare(left, [operator], [right]):
            if (near := _BOUNDARIES.get(type(operator))) and _has_boundary(left, right, parent):
                yield Kind.BOUNDARY, ast.Compare(left, [near], [right])
            elif opposite := _OPPOSITES.get(type(operator)):
                yield Kind.OPPOSITE, ast.Compare(left, [opposite], [right])
        case ast.Compare(left, [*first, last], rest) if type(last) in _BOUNDARIES:
            yield Kind.BOUNDARY, ast.Compare(left, [*first, _BOUNDARIES[type(last)]], rest)
        case ast.BoolOp(operator, values):
            for value in values:
                if not _is_guard(value, node):
                    rest = [other for other in values if other is not value]
                    yield Kind.OPERAND, ast.BoolOp(operator, rest) if rest[1:] else rest[0]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            if _may_be_number(left) and _may_be_number(right) and not _is_neutral(right, operator):
                yield Kind.ARITHMETIC, ast.BinOp(left, _OPERATORS[type(operator)], right)
        case ast.Call(ast.Name(name), arguments, keywords) if name in _COUNTERPARTS:
            yield Kind.ARITHMETIC, ast.Call(ast.Name(_COUNTERPARTS[name]), arguments, keywords)
        case _:
            pass


def _in_its_role(node: ast.expr, parent: ast.AST) -> Iterator[tuple[Kind, ast.expr]]:
    """The faults that it can have as a condition, a result or an assigned value."""
    is_result = isinstance(parent, ast.Return | ast.Yield)
    is_stored = isinstance(parent, ast.Assign | ast.AnnAssign) and node is parent.value
    match node:
        case ast.Constant(bool(truth)) if is_result or is_stored:
            yield Kind.CONSTANT, ast.Constant(not truth)
        case ast.Constant(bool() | None):
            pass
        case ast.Constant(int(number)) if abs(number) < 2**64:
            is_operand = isinstance(parent, ast.BinOp | ast.AugAssign | ast.Subscript | ast.Slice)
            if is_result or is_stored or is_operand:
                yield Kind.CONSTANT, ast.Constant(number + 1)
        case _ if isinstance(parent, ast.If | ast.IfExp) and node is parent.test:
            if not (isinstance(node, ast.Compare) and type(node.ops[0]) in _OPPOSITES):
                yield Kind.OPPOSITE, _negated(node)
        case ast.Name("NotImplemented") | ast.Constant(str() | bytes()):
            pass
        case _ if (is_result or is_stored) and not _is_empty(node):
            yield Kind.NO_VALUE, ast.Constant(None)
        case _:
            pass


def _negated(test: ast.expr) -> ast.expr:
    is_negation = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
    return vars(test)["operand"] if is_negation else ast.UnaryOp(ast.Not(), test)


def _has_boundary(left: ast.expr, right: ast.expr, parent: ast.AST) -> bool:
    """Not where equal sides give the same result on either branch, as in `if a > b: b = a`."""
    sides = {ast.unparse(left), ast.unparse(right)}
    match parent:
        case ast.IfExp(_, value) | ast.If(_, [ast.Assign(value=ast.expr() as value), *_]):
            return ast.unparse(_unsigned(value)) not in sides
        case ast.If(_, [ast.Return(ast.expr() as value)]):
            return ast.unparse(_unsigned(value)) not in sides
        case _:
            return True


def _unsigned(value: ast.expr) -> ast.expr:
    return value.operand if isinstance(value, ast.UnaryOp) else value


def _is_guard(operand: ast.expr, whole: ast.BoolOp) -> bool:
    """A guard for another operand, as in `x and matches(x)`, which often does without it."""
    match operand:
        case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            pass
        case ast.UnaryOp(ast.Not(), subject):
            pass
        case _:
            subject = operand
    others = (part for other in whole.values if other is not operand for part in ast.walk(other))
    return ast.dump(subject) in map(ast.dump, others)


def _may_be_number(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _may_be_number(node.left) and _may_be_number(node.right)
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return not (is_text or isinstance(node, _NO_NUMBERS))


def _is_neutral(right: ast.expr, operator: ast.operator) -> bool:
    neutral = 0 if isinstance(operator, ast.Add | ast.Sub) else 1
    return isinstance(right, ast.Constant) and right.value == neutral


def _is_empty(node: ast.expr) -> bool:
    """Callers often take it as they would None."""
    parts = vars(node)
    return any(name in parts and not parts[name] for name in ("elts", "keys", "value"))
