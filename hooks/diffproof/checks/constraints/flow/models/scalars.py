"""Builtins that give numbers, text and truth values."""

import ast

from diffproof.checks.constraints.flow import (
    inputs,
    mappings,
    natives,
    numbers,
    operators,
    questions,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import class_of, defines, describe, type_of
from diffproof.checks.constraints.flow.models.registry import Models, by_table
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Mapping,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver import terms
from diffproof.checks.constraints.solver.terms import Term, combine

models = Models()

_OPERATORS: dict[str, ast.operator] = {
    "operator.add": ast.Add(),
    "operator.sub": ast.Sub(),
    "operator.mul": ast.Mult(),
    "operator.truediv": ast.Div(),
    "operator.or_": ast.BitOr(),
    "operator.and_": ast.BitAnd(),
}


@models("len", least=1)
def _len(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def measure(value: Value) -> Value:
        if walk.lacks(value, "__len__"):
            return walk.reject(value, f"`len()` cannot take {describe(value)}")
        if isinstance(value, Collection):
            return sequences.length(walk, value)
        if isinstance(value, Mapping):
            return sequences.counted(walk, mappings.view(walk, value, lambda key, _: key))
        if defines(value, "__len__"):
            return walk.call_method(value, "__len__")
        if isinstance(value, Unknown):
            walk.risk()
            return numbers.of_term(walk, inputs.size_of(walk, value))
        size = natives.size_of_text(walk, value)
        return numbers.of_term(walk, inputs.count(walk) if size is None else size)

    return walk.each(arguments.positional[0], measure)


@models("bool", least=1)
def _bool(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return questions.as_value(walk, questions.truth(walk, arguments.positional[0]))


@models("str")
def _str(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def convert(value: Value) -> Value:
        if class_of(value) is str and type_of(value) == classes.plain(str):
            return value
        walk.risk()
        return natives.text(walk, str, walk.source_of(value).hidden())

    return walk.each(arguments.get(0) or Constant(""), convert)


@models("int", "float", "abs", "round", "math.floor", "math.ceil", least=1)
def _numeric(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    first, *rest = arguments.positional
    is_alone = len(arguments.values) == 1

    def convert(value: Value) -> Value:
        term = numbers.term_of(value)
        if term is not None and is_alone:
            return numbers.of_term(walk, _converted(name, term), exact=name != "abs" or value.exact)
        if term is not None and name == "round":
            cls = class_of(value) if class_of(arguments.values[1]) is int else None
            return inputs.declared_value(walk, Declared(cls), OPAQUE)
        match value:
            case Constant(str(text)) if is_alone and name in ("int", "float") and len(text) < 20:
                try:
                    return numbers.of_term(walk, int(text) if name == "int" else float(text))
                except ValueError:
                    return walk.reject(value, f"`{name}()` cannot read this text", ValueError)
            case _:
                return by_table(walk, name, Arguments([value, *rest]))

    return walk.each(numbers.as_number(walk, first), convert)


def _converted(name: str, term: Term) -> Term:
    if name == "abs":
        return combine("max", term, combine("-", 0, term))
    if name == "float":
        return combine("/", term, 1) if terms.is_integer(term) else term
    if terms.is_integer(term):
        return term
    if name == "math.ceil":
        return combine("-", 0, _converted("math.floor", combine("-", 0, term)))
    term = combine("//", term, 1) if name == "math.floor" else term
    return combine("round" if name == "round" else "trunc", term)


@models("divmod", least=2, most=2)
def _divmod(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    left, right = arguments.positional
    if class_of(left) in classes.TEXTS:
        return None
    parts = (operators.binary(walk, op, left, right) for op in (ast.FloorDiv(), ast.Mod()))
    return sequences.of_values(walk, tuple, parts)


@models(*_OPERATORS, least=2, most=2)
def _operator(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    return operators.binary(walk, _OPERATORS[name], *arguments.positional)


@models("re.sub")
def _substitute(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return natives.substituted(walk, arguments)
