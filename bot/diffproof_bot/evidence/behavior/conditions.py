"""A function's conditions as formulas over its parameters, for the constraint check's solver.

The reading is rough on purpose. A solution is only an input to try, so a wrong one costs nothing
but that try. What it does not understand becomes a condition that can go either way.
"""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, cast

from diffproof.checks.constraints.flow.numbers import OPERATORS
from diffproof.checks.constraints.solver import terms
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import Operation, Symbol, Term
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.syntax_tree import Definition, Function, last_name
from diffproof_bot.evidence.behavior.formulas import Formulas
from diffproof_bot.evidence.behavior.literals import UNKNOWN, Literals, is_number, source_of
from diffproof_bot.evidence.behavior.versions import implementations, running_code

_LARGEST_TERM, _MOST_CHOICES = 16, 12
_DEEPEST_CALL, _MOST_CALLS = 2, 12


@dataclass(frozen=True)
class _Place:
    """A part of a parameter, as in `row['n']`."""

    source: str


@dataclass(frozen=True)
class _Truth:
    guard: Guard


class Condition(NamedTuple):
    reached: Guard
    holds: Guard


def conditions_of(
    formulas: Formulas, literals: Literals, function: Defined, inputs: Collection[str]
) -> list[Condition]:
    """Those in its code, and in what it calls, over the parameters named in `inputs`."""
    node, reading = implementations(function)[-1], _Reading(formulas, literals)
    given = defaults(node.args)
    for parameter in parameters(node.args):
        said = ast.unparse(parameter.annotation) if parameter.annotation else ""
        default = type(literals.value(function, given.get(parameter.arg, ast.Constant(None))))
        names = said.replace("Optional[", "").strip("'\"]").replace("Decimal", "float").split(" | ")
        kinds = (k for k in (float, int, bool, str, list) if k.__name__ in names or k is default)
        formulas.kinds.setdefault(parameter.arg, next(kinds, object))
    _Frame(reading, function, {name: _Place(name) for name in inputs}, ALWAYS, 0).run(node.body)
    return list(dict.fromkeys(reading.conditions))


class _Reading:
    """What the frames of one function and its callees share."""

    def __init__(self, formulas: Formulas, literals: Literals) -> None:
        self.formulas, self.literals = formulas, literals
        self.conditions: list[Condition] = []
        self.calls_left = _MOST_CALLS


class _Frame:
    """One call. A value is a place, a term, a truth, a constant or `UNKNOWN`."""

    def __init__(
        self,
        reading: _Reading,
        function: Defined,
        variables: dict[str, object],
        reached: Guard,
        depth: int,
    ) -> None:
        self._reading, self._function = reading, function
        self._variables: dict[str, object] = variables
        self._formulas, self._guards = reading.formulas, reading.formulas.guards
        self._reached, self._depth = reached, depth
        self.results: list[object] = []

    def run(self, block: Sequence[ast.AST]) -> None:
        for statement in block:
            if self._reached != NEVER:
                self._statement(statement)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.If(test, body, otherwise):
                self._branch(self._condition(test), body, otherwise)
            case ast.Return(value) | ast.Raise(value):
                result = self._value(value) if value else None
                self.results += [result] * isinstance(node, ast.Return)
                self._reached = NEVER
            case ast.Break() | ast.Continue():
                self._reached = NEVER
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self._variables[name] = self._value(value) if value else UNKNOWN
            case ast.AugAssign(ast.Name(name), operator, value):
                self._variables[name] = self._arithmetic(
                    OPERATORS.get(type(operator)), self._variables.get(name), self._value(value)
                )
            case ast.For(target, items, body) | ast.AsyncFor(target, items, body):
                self._first_item(target, items)
                self._maybe(body)
            case ast.While(test, body):
                self._maybe([ast.If(test, body, [])])
            case ast.Assert(test):
                self._reached = self._guards.both(self._reached, self._condition(test))
            case _ if not isinstance(node, Definition):
                for part in ast.iter_child_nodes(node):
                    if isinstance(part, ast.expr):
                        self._value(part)
                    elif isinstance(part, ast.ExceptHandler | ast.match_case):
                        self._maybe(part.body)
                    elif isinstance(part, ast.stmt):
                        self.run([part])
            case _:
                pass

    def _branch(self, holds: Guard, body: Sequence[ast.AST], otherwise: Sequence[ast.AST]) -> None:
        """A variable that only one arm assigns keeps the value that it had."""
        before, entry = self._variables, self._reached
        ends: list[tuple[Guard, dict[str, object]]] = []
        for guard, block in ((holds, body), (-holds, otherwise)):
            self._variables, self._reached = dict(before), self._guards.both(entry, guard)
            self.run(block)
            ends += [(self._reached, self._variables)] * (self._reached != NEVER)
        self._reached = self._guards.any_of(guard for guard, _ in ends)
        self._variables = dict(before)
        for name in {name for _, variables in ends for name in variables}:
            values = [variables.get(name, UNKNOWN) for _, variables in ends]
            old = before.get(name, UNKNOWN)
            is_kept = old in values and isinstance(old, _Place | Symbol | Operation)
            is_agreed = values.count(values[0]) == len(values)
            self._variables[name] = values[0] if is_agreed else old if is_kept else UNKNOWN

    def _maybe(self, block: Sequence[ast.AST]) -> None:
        """What follows the block is reached whatever the block does."""
        reached, before = self._reached, dict(self._variables)
        self.run(block)
        self._reached = reached
        self._variables = {
            name: value if before.get(name) == value else UNKNOWN
            for name, value in self._variables.items()
        }

    def _first_item(self, target: ast.expr, items: ast.expr) -> None:
        self._value(target)
        if isinstance(target, ast.Name) and isinstance(place := self._value(items), _Place):
            self._variables[target.id] = _Place(f"{place.source}[0]")

    def _condition(self, node: ast.expr) -> Guard:
        return self._note(self._truth(node))

    def _note(self, holds: Guard) -> Guard:
        if abs(holds) != ALWAYS and self._reached != NEVER:
            self._reading.conditions.append(Condition(self._reached, holds))
        return holds

    def _truth(self, node: ast.expr) -> Guard:
        match node:
            case ast.BoolOp(ast.And(), values):
                return self._guards.all_of(map(self._truth, values))
            case ast.BoolOp(ast.Or(), values):
                return self._guards.any_of(map(self._truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return -self._truth(operand)
            case ast.Compare(left, operators, others):
                pairs = pairwise([(each, self._value(each)) for each in (left, *others)])
                steps = zip(operators, pairs, strict=True)
                return self._guards.all_of(self._comparison(op, *pair) for op, pair in steps)
            case _:
                return self._truth_of(self._value(node), node)

    def _truth_of(self, value: object, node: ast.expr) -> Guard:
        if isinstance(value, _Truth):
            return value.guard
        if self._is_numeric(value):
            return -self._guards.equal(self._term(value), 0)
        if isinstance(value, _Place):
            kind = self._formulas.kinds.get(value.source)
            if kind in (str, list):
                return self._guards.less(0, self._formulas.symbol(f"len({value.source})"))
            is_flag = kind is bool
            return (
                self._formulas.choice(value.source, "True")
                if is_flag
                else self._formulas.opaque(value)
            )
        if value is UNKNOWN:
            return self._formulas.opaque(running_code(node))
        return ALWAYS if value else NEVER

    def _comparison(
        self, operator: ast.cmpop, left: tuple[ast.expr, object], right: tuple[ast.expr, object]
    ) -> Guard:
        (a_node, a), (b_node, b), guards = left, right, self._guards
        sign = -1 if isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn) else 1
        found: Guard | None = None
        if isinstance(operator, ast.In | ast.NotIn):
            if type(b) in (tuple, list, set, dict):
                items = sorted(cast(Collection[object], b), key=repr)[:_MOST_CHOICES]
                found = guards.any_of(self._equality(a, item) or guards.fresh() for item in items)
        elif isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            found = self._equality(a, b) or self._equality(b, a)
        elif pair := self._terms(a, b):
            x, y = pair if isinstance(operator, ast.Lt | ast.GtE) else pair[::-1]
            found = guards.less(x, y) * (1 if isinstance(operator, ast.Lt | ast.Gt) else -1)
        if found is None:
            return self._formulas.opaque((type(operator), *map(running_code, (a_node, b_node))))
        return found * sign

    def _equality(self, a: object, b: object) -> Guard | None:
        if pair := self._terms(a, b):
            return self._guards.equal(*pair)
        if isinstance(a, _Place) and (source := source_of(b)):
            return self._formulas.choice(a.source, source)
        return None

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Name(name, ast.Store()):
                self._variables[name] = UNKNOWN
                return UNKNOWN
            case ast.Name(name) if name in self._variables:
                return self._variables[name]
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return _Truth(self._condition(node))
            case ast.BoolOp(_, values):
                holds = self._condition(node)
                is_test = any(isinstance(value, ast.Compare | ast.UnaryOp) for value in values)
                return _Truth(holds) if is_test else UNKNOWN
            case ast.IfExp(test, body, otherwise):
                self._branch(self._condition(test), [ast.Expr(body)], [ast.Expr(otherwise)])
                return UNKNOWN
            case ast.NamedExpr(ast.Name(name), value):
                self._variables[name] = self._value(value)
                return self._variables[name]
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                outer = dict(self._variables)
                for clause in node.generators:
                    self._first_item(clause.target, clause.iter)
                    self._note(self._guards.all_of(map(self._truth, clause.ifs)))
                self._value(node.elt)
                self._variables = outer
                return UNKNOWN
            case _:
                constant = self._reading.literals.value(self._function, node)
                return self._computed(node) if constant is UNKNOWN else constant

    def _computed(self, node: ast.expr) -> object:
        match node:
            case ast.Attribute(owner, name):
                return _part(self._value(owner), f".{name}")
            case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "get"), [key, *_]):
                source = source_of(self._value(key))
                return _part(self._value(owner), f"[{source}]") if source else UNKNOWN
            case ast.BinOp(left, operator, right):
                values = self._value(left), self._value(right)
                return self._arithmetic(OPERATORS.get(type(operator)), *values)
            case ast.UnaryOp(ast.USub(), operand):
                return self._arithmetic("-", 0, self._value(operand))
            case ast.Await(value):
                return self._value(value)
            case ast.Call():
                return self._call(node)
            case _:
                for part in ast.iter_child_nodes(node):
                    if isinstance(part, ast.expr) and not isinstance(node, ast.Lambda):
                        self._value(part)
                return UNKNOWN

    def _call(self, node: ast.Call) -> object:
        values = [self._value(argument) for argument in node.args]
        named = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        match last_name(node.func), values:
            case "len", [_Place(source)]:
                return self._formulas.symbol(f"len({source})")
            case (("min" | "max") as name, [a, b]) if pair := self._terms(a, b):
                self._note(self._guards.less(*pair))
                return self._arithmetic(name, a, b)
            case "abs", [a]:
                return self._arithmetic("max", a, self._arithmetic("-", 0, a))
            case (("int" | "round") as name, [a]) if self._is_numeric(a):
                return self._arithmetic("trunc" if name == "int" else "round", a, 0)
            case "float" | "Decimal", [a] if self._is_numeric(a):
                return a
            case _:
                return self._enter(node, values, named)

    def _enter(self, node: ast.Call, values: list[object], named: dict[str, object]) -> object:
        """Read a function of the repository that gets a part of the inputs."""
        owner = self._value(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        has_input = any(
            isinstance(value, _Place | Symbol | Operation)
            for value in (owner, *values, *named.values())
        )
        if not (has_input and self._depth < _DEEPEST_CALL and self._reading.calls_left):
            return UNKNOWN
        match self._reading.literals.references.meanings(self._function, node.func):
            case [Defined(nodes=[definition]) as callee] if isinstance(definition, Function):
                self._reading.calls_left -= 1
                is_static = "staticmethod" in map(last_name, definition.decorator_list)
                given = [owner] * (callee.kind == "method" and not is_static) + values
                names = (each.arg for each in (*definition.args.posonlyargs, *definition.args.args))
                variables = dict(zip(names, given, strict=False)) | named
                frame = _Frame(self._reading, callee, variables, self._reached, self._depth + 1)
                frame.run(definition.body)
                return frame.results[0] if len(frame.results) == 1 else UNKNOWN
            case _:
                return UNKNOWN

    def _arithmetic(self, name: terms.Operator | None, a: object, b: object) -> object:
        pair = self._terms(a, b)
        if not (name and pair) or (name in ("/", "//", "%") and pair[1] == 0):
            return UNKNOWN
        term = terms.combine(name, *pair)
        is_small = term.size <= _LARGEST_TERM if isinstance(term, Operation) else True
        return term if is_small and self._is_numeric(term) else UNKNOWN

    def _terms(self, a: object, b: object) -> tuple[Term, Term] | None:
        """A place is taken for a number only where it meets one, since texts and dates compare."""
        are_numeric = [self._is_numeric(value) for value in (a, b)]
        places = [value.source for value in (a, b) if isinstance(value, _Place)]
        if not (all(are_numeric) or (any(are_numeric) and self._may_be_numeric(a, b))):
            return None
        for place in places if float in (type(a), type(b)) else ():
            if self._formulas.kinds.get(place, object) is object:
                self._formulas.kinds[place] = float
        return self._term(a), self._term(b)

    def _may_be_numeric(self, *values: object) -> bool:
        kinds = self._formulas.kinds
        return all(
            self._is_numeric(v) or (isinstance(v, _Place) and kinds.get(v.source, object) is object)
            for v in values
        )

    def _is_numeric(self, value: object) -> bool:
        if isinstance(value, _Place):
            return self._formulas.is_numeric(value.source)
        return is_number(value) or isinstance(value, Symbol | Operation)

    def _term(self, value: object) -> Term:
        return (
            self._formulas.symbol(value.source) if isinstance(value, _Place) else cast(Term, value)
        )


def _part(owner: object, step: str) -> object:
    return _Place(owner.source + step) if isinstance(owner, _Place) else UNKNOWN
