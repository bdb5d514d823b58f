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
from diffproof.checks.constraints.flow.kinds import class_of, describe, type_of
from diffproof.checks.constraints.flow.models.registry import Models, by_table
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Instance,
    Mapping,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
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


@models("len")
def _len(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def measure(value: Value) -> Value:
        if walk.lacks(value, "__len__"):
            return walk.reject(value, f"`len()` cannot take {describe(value)}")
        if isinstance(value, Collection):
            return sequences.length(walk, value)
        if isinstance(value, Mapping):
            return sequences.counted(walk, mappings.view(walk, value, lambda key, _: key))
        if isinstance(value, Instance) and isinstance(value.cls.find("__len__"), Class):
            return walk.call(walk.attribute(value, "__len__"), Arguments())
        if isinstance(value, Unknown):
            walk.risk()
            return numbers.of_term(walk, inputs.size_of(walk, value))
        size = natives.size_of_text(walk, value)
        return numbers.of_term(walk, inputs.count(walk) if size is None else size)

    return (first := arguments.get(0)) and walk.each(first, measure)


@models("bool")
def _bool(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return (first := arguments.get(0)) and questions.as_value(walk, questions.truth(walk, first))


@models("str")
def _str(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def convert(value: Value) -> Value:
        if class_of(value) is str and type_of(value) == classes.plain(str):
            return value
        walk.risk()
        return natives.text(walk, str, walk.source_of(value).hidden())

    return walk.each(arguments.get(0) or Constant(""), convert)


@models("int", "float", "abs", "round", "math.floor", "math.ceil")
def _numeric(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    first, *rest = arguments.positional or [None]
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
                return by_table(walk, name, Arguments([value, *filter(None, rest)]))

    return first and walk.each(numbers.as_number(walk, first), convert)


def _converted(name: str, term: Term) -> Term:
    if name == "abs":
        return combine("max", term, combine("-", 0, term))
    if name == "float":
        return combine("/", term, 1) if terms.is_integer(term) else term
    if terms.is_integer(term):
        return term
    if name == "math.ceil":
        return combine("-", 0, _converted("math.floor", combine("-", 0, term)))
    return combine(
        "round" if name == "round" else "trunc",
        combine("//", term, 1) if name == "math.floor" else term,
    )


@models("divmod")
def _divmod(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    if len(arguments.positional) != 2 or class_of(arguments.positional[0]) in classes.TEXTS:
        return None
    parts = (
        operators.binary(walk, op, *arguments.positional) for op in (ast.FloorDiv(), ast.Mod())
    )
    return sequences.of_values(walk, tuple, parts)


@models(*_OPERATORS)
def _operator(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    is_pair = len(arguments.positional) == 2
    return operators.binary(walk, _OPERATORS[name], *arguments.positional) if is_pair else None


@models("re.sub")
def _substitute(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return natives.substituted(walk, arguments)
