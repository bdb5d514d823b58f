"""Operators and comparisons, dispatched as Python does it."""

import ast

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    mappings,
    natives,
    numbers,
    questions,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import FUNCTION, class_of, defines, describe, type_of
from diffproof.checks.constraints.flow.memory import hand_over
from diffproof.checks.constraints.flow.values import (
    Collection,
    Constant,
    Instance,
    Lazy,
    Mapping,
    Outside,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.names import METHOD_NAMES
from diffproof.checks.constraints.solver.constraints import Conflict
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import combine
from diffproof.checks.constraints.solver.types import ANYTHING, Applied

_SYMBOLS = {
    op: ast.unparse(ast.BinOp(ast.Name(""), op(), ast.Name(""))).strip() for op in METHOD_NAMES
}
_ORDERINGS: dict[type[ast.cmpop], tuple[str, str, str]] = {
    ast.Lt: ("<", "__lt__", "__gt__"),
    ast.LtE: ("<=", "__le__", "__ge__"),
    ast.Gt: (">", "__gt__", "__lt__"),
    ast.GtE: (">=", "__ge__", "__le__"),
}
_UNARY: dict[type[ast.unaryop], tuple[str, str]] = {
    ast.USub: ("-", "__neg__"),
    ast.UAdd: ("+", "__pos__"),
    ast.Invert: ("~", "__invert__"),
}
# No class in common use takes None for these, so the other operand need not be known.
_NEVER_WITH_NONE = ("+", "-", "*", "/", "//", "**", "<", "<=", ">", ">=")


def binary(walk: Walk, op: ast.operator, left: Value, right: Value) -> Value:
    if not isinstance(op, ast.BitOr | ast.BitAnd | ast.BitXor):
        left, right = numbers.as_number(walk, left), numbers.as_number(walk, right)
    return walk.each(left, lambda a: walk.each(right, lambda b: _binary(walk, op, a, b)))


def in_place(walk: Walk, op: ast.operator, left: Value, right: Value) -> Value:
    def update(target: Value) -> Value:
        name = f"__i{METHOD_NAMES[type(op)]}__"
        if isinstance(target, Collection) and name == "__iadd__" and classes.has(target.cls, name):
            sequences.extend(walk, target, iteration.elements(walk, right))
            return target
        if defines(target, name):
            return walk.call_method(target, name, right)
        if isinstance(target, Collection | Mapping) and classes.has(target.cls, name):
            hand_over(walk, target, right)
            walk.risk()
            return target
        result = binary(walk, op, target, right)
        if isinstance(target, Unknown):
            walk.escape(target, right)
        return result

    return walk.each(left, update)


def unary(walk: Walk, op: ast.unaryop, operand: Value) -> Value:
    symbol, name = _UNARY[type(op)]

    def apply(value: Value) -> Value:
        if (term := numbers.term_of(value)) is not None and not isinstance(op, ast.Invert):
            term = combine("-", 0, term) if isinstance(op, ast.USub) else term
            return numbers.of_term(walk, term, exact=value.exact)
        if walk.lacks(value, name):
            return walk.reject(value, f"`{symbol}` cannot take {describe(value)}")
        return walk.unknown(value)

    return walk.each(operand, apply)


def compare(walk: Walk, op: ast.cmpop, left: Value, right: Value) -> Guard:
    match op:
        case ast.Is() | ast.IsNot():
            guard = questions.same(walk, left, right)
        case ast.Eq() | ast.NotEq():
            guard = questions.equal(walk, left, right)
        case ast.In() | ast.NotIn():
            guard = questions.where(walk, right, lambda one: _contains(walk, one, left))
        case _:
            left, right = numbers.as_number(walk, left), numbers.as_number(walk, right)
            return questions.where(
                walk, left, lambda a: questions.where(walk, right, lambda b: _order(walk, op, a, b))
            )
    return -guard if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else guard


def ordered(walk: Walk, left: Value, right: Value) -> Value:
    """As `sorted` and `min` compare two values."""
    compare(walk, ast.Lt(), left, right)
    return left


def _binary(walk: Walk, op: ast.operator, left: Value, right: Value) -> Value:
    if (result := numbers.arithmetic(walk, op, left, right)) is not None:
        return result
    symbol, name = _SYMBOLS[type(op)], METHOD_NAMES[type(op)]
    if symbol == "%" and class_of(left) in classes.TEXTS:
        if isinstance(left, Constant) and isinstance(left.value, str):
            natives.check_percent(walk, left.value, right)
        walk.risk()
        return natives.text(walk, class_of(left) or str, walk.source_of(left, right).hidden())
    if isinstance(left, Instance) or isinstance(right, Instance):
        return _by_methods(walk, symbol, (f"__{name}__", f"__r{name}__"), left, right)
    divisor = numbers.term_of(right) if symbol in ("/", "//") else None
    # What unknown code gives may be an array, which divides by zero without raising.
    if divisor is not None and isinstance(left, Unknown) and left.source.subjects:
        numbers.check_divisor(walk, right, divisor)
    result = _by_table(walk, symbol, left, right)
    refined = _refined(walk, symbol, left, right, class_of(result))
    if refined is None and isinstance(result, Collection | Mapping):
        walk.escape(left, right)  # Its elements live on in the result.
    return refined or result


def _by_table(walk: Walk, symbol: str, left: Value, right: Value) -> Value:
    row = signatures.OPERATORS.get("<" if symbol in ("<=", ">", ">=") else symbol)
    known = [class_of(one) in classes.MODELLED or _supports_nothing(one) for one in (left, right)]
    kinds = {class_of(left), class_of(right)}
    # Some classes let None add nothing, and a None that is written right here is meant.
    is_meant = any(
        one.origin and one.origin.node in ast.iter_child_nodes(walk.node)
        for one in (left, right)
        if class_of(one) is classes.NoneType
    )
    may_take_none = None in kinds and (is_meant or (symbol == "+" and class_of(left) is None))
    if classes.NoneType in kinds and symbol in _NEVER_WITH_NONE and not may_take_none:
        return _refuse(walk, symbol, left, right)
    if row is None or not (all(known) or any(isinstance(one, Unknown) for one in (left, right))):
        return _opaque(walk, left, right)
    outcome = natives.resolve(walk, signatures.overloads(row), [left, right])
    if isinstance(outcome, Conflict):
        return _refuse(walk, symbol, left, right) if all(known) else _opaque(walk, left, right)
    if not all(known) and (symbol, outcome) != ("+", classes.plain(str)):
        return _opaque(walk, left, right)
    source = walk.source_of(left, right).hidden()
    if not all(known) or kinds.isdisjoint((*classes.SEQUENCES, *classes.TEXTS)):
        walk.risk(source)
    return inputs.typed_value(walk, outcome, source)


def _supports_nothing(value: Value) -> bool:
    return isinstance(value, Lazy) or type_of(value) == FUNCTION


def _opaque(walk: Walk, left: Value, right: Value) -> Value:
    for operand in (left, right):
        if not isinstance(operand, Unknown):
            walk.escape(operand)
    return walk.unknown(left, right)


def _refined(walk: Walk, symbol: str, left: Value, right: Value, cls: type | None) -> Value | None:
    """More than the class of a result, where more is known."""
    if symbol == "+" and cls in classes.TEXTS:
        return natives.concatenated(walk, cls or str, [left, right])
    if not isinstance(left, Collection) or left.cls not in (list, tuple) or cls is not left.cls:
        return None
    items = sequences.items_of(walk, left)
    if symbol == "+" and isinstance(right, Collection):
        items += sequences.items_of(walk, right)
        return sequences.of_items(walk, left.cls, items, ordered=left.ordered and right.ordered)
    values, times = sequences.listed(walk, items), numbers.term_of(right)
    if values and len(values) == 1 and times is not None:
        run = Run(combine("max", times, 0), lambda _: values[0])
        return sequences.of_items(walk, left.cls, [(ALWAYS, run)])
    return None


def _by_methods(
    walk: Walk, symbol: str, names: tuple[str, str], left: Value, right: Value
) -> Value:
    for name, receiver, other in ((names[0], left, right), (names[1], right, left)):
        if not isinstance(receiver, Instance):
            if class_of(receiver) in classes.MODELLED:
                continue
            return _opaque(walk, left, right)
        owner = receiver.cls.find(name)
        if isinstance(owner, Class):
            result = walk.call_method(receiver, name, other)
            return walk.each(result, lambda one: Unknown() if isinstance(one, Outside) else one)
        may_gain = not receiver.exact and walk.program.survey.is_redefined_below(receiver.cls, name)
        is_generated = symbol in ("<", "<=", ">", ">=") and receiver.cls.is_ordered
        if owner not in (None, object) or may_gain or is_generated or type_of(receiver) == ANYTHING:
            return _opaque(walk, left, right)
    own = (one.cls for one in (left, right) if isinstance(one, Instance))
    if any(cls.find("__index__") or cls.find("__fspath__") for cls in own):
        return _opaque(walk, left, right)
    return _refuse(walk, symbol, left, right)


def _refuse(walk: Walk, symbol: str, left: Value, right: Value) -> Value:
    """The culprit is the None, or else the operand that has come further."""

    def suspicion(value: Value) -> tuple[bool, bool, int]:
        origin = value.origin
        is_elsewhere = origin is not None and origin.frame is not walk.frame
        is_number = class_of(value) in (int, float)
        return class_of(value) is classes.NoneType, is_elsewhere, not is_number and bool(origin)

    culprit = max((left, right), key=suspicion)
    words = f"`{symbol}` cannot take {describe(left)} and {describe(right)}"
    return walk.reject(culprit, words, other=left if culprit is right else right)


def _order(walk: Walk, op: ast.cmpop, left: Value, right: Value) -> Guard:
    symbol, name, reflected = _ORDERINGS[type(op)]
    a, b = numbers.term_of(left), numbers.term_of(right)
    if isinstance(left, Unknown) and b is not None:
        a = numbers.compared_as(walk, left)
    elif isinstance(right, Unknown) and a is not None:
        b = numbers.compared_as(walk, right)
    if a is not None and b is not None:
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            walk.risk()
        guard = numbers.less(walk, a, b) if symbol in ("<", ">=") else numbers.less(walk, b, a)
        return guard if symbol in ("<", ">") else -guard
    if isinstance(left, Instance) or isinstance(right, Instance):
        return questions.truth(walk, _by_methods(walk, symbol, (name, reflected), left, right))
    _by_table(walk, symbol, left, right)
    left, right = (left, right) if symbol in ("<", ">=") else (right, left)
    guard = questions.unknowable(walk, "<", left, right)
    return guard if symbol in ("<", ">") else -guard


def _contains(walk: Walk, container: Value, item: Value) -> Guard:
    cls = class_of(container)
    if isinstance(container, Mapping):
        mappings.check_hashable(walk, item)
        return -mappings.lookup(walk, container, item)[1]
    if isinstance(container, Collection):
        found = NEVER
        for guard, one in sequences.items_of(walk, container):
            if isinstance(one, Run):
                matches = questions.unknowable(walk, "has", container, walk.single(item) or item)
                matches = walk.guards.both(matches, walk.guards.less(0, one.size))
            else:
                matches = questions.equal(walk, item, one)
            found = walk.guards.either(found, walk.guards.both(guard, matches))
        return found
    if cls in classes.TEXTS:
        return questions.where(walk, item, lambda one: _in_text(walk, container, one))
    if defines(container, "__contains__"):
        return questions.truth(walk, walk.call_method(container, "__contains__", item))
    if walk.lacks(container, "__contains__", "__iter__", "__getitem__"):
        walk.reject(container, f"`in` cannot search {describe(container)}")
    walk.risk()
    if isinstance(container, Unknown):
        return mappings.has_key(walk, container, walk.single(item) or item)
    return questions.unknowable(walk, "has", container, item)


def _in_text(walk: Walk, text: Value, part: Value) -> Guard:
    overloads = signatures.of_method(class_of(text) or str, "find")
    is_plain = isinstance(type_of(text), Applied) and not text.maybe_bytes
    outcome = overloads and is_plain and natives.resolve(walk, overloads, [part])
    if isinstance(outcome, Conflict):
        _refuse(walk, "in", part, text)
    match text, part:
        case Constant(str(whole)), Constant(str(piece)):
            return questions.certainly(piece in whole)
        case _:
            return questions.unknowable(walk, "has", text, part)
