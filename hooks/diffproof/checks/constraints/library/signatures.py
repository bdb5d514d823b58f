"""The table of signatures, read into the solver's types when first needed."""

import ast
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from diffproof.checks.constraints.library import classes, table
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import CallableWith, Conflict, Disjunction
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    NOTHING,
    Applied,
    Record,
    Signature,
    Type,
    Union,
    Variable,
    union,
    variables,
)

_VARIABLES = {name: Variable(name) for name in "TU"}


@dataclass(eq=False)
class Overloads:
    signatures: tuple[Signature, ...]
    partial: bool
    """It can raise for some values of the right type."""
    error: type | None

    @cached_property
    def is_generic(self) -> bool:
        return any(signature.generic for signature in self.signatures)

    @cached_property
    def arity(self) -> int:
        """How many arguments are worth checking. A repeated parameter counts for three."""
        return max(len(one.parameters) + 3 * (one.rest != ANYTHING) for one in self.signatures)

    def call(self, arguments: tuple[Type, ...], result: Variable) -> Disjunction:
        return Disjunction(tuple(CallableWith(one, arguments, result) for one in self.signatures))

    def result(self, arguments: tuple[Type, ...]) -> Type | Conflict:
        # A class of the repository's can change, so no answer about it is kept.
        solve = _remembered_result if all(map(_is_standard, arguments)) else _result
        return solve(self, arguments)


def _result(overloads: Overloads, arguments: tuple[Type, ...]) -> Type | Conflict:
    solver, result = Solver(), Variable()
    conflict = solver.add(overloads.call(arguments, result))
    solution = solver.solution(result)
    return conflict or (ANYTHING if solution == NOTHING else solution)


_remembered_result = lru_cache(maxsize=4096)(_result)


def _is_standard(type_: Type) -> bool:
    if isinstance(type_, Applied):
        return classes.class_of(type_.kind) is not None and all(map(_is_standard, type_.arguments))
    return all(map(_is_standard, type_.members)) if isinstance(type_, Union) else type_ is ANYTHING


def _by_name(rows: dict[str, str]) -> dict[str, str]:
    return {name: text for names, text in rows.items() for name in names.split()}


FUNCTIONS, METHODS = _by_name(table.FUNCTIONS), _by_name(table.METHODS)
OPERATORS, ATTRIBUTES = _by_name(table.OPERATORS), _by_name(table.ATTRIBUTES)


def of_function(name: str) -> Overloads | None:
    return overloads(FUNCTIONS[name]) if name in FUNCTIONS else None


@cache
def of_method(cls: type, name: str) -> Overloads | None:
    text = _inherited(METHODS, cls, name)
    return overloads(text) if text else None


@cache
def of_attribute(cls: type, name: str) -> Type | None:
    text = _inherited(ATTRIBUTES, cls, name)
    return parse(text) if text else None


@cache
def overloads(text: str) -> Overloads:
    error, _, rest = text[1:].partition(" ") if text[0] == "!" else ("", "", text)
    cls = classes.named(error if "." in error else f"builtins.{error}")
    return Overloads(tuple(map(_signature, rest.split(";"))), text[0] == "!", cls)


@cache
def parse(text: str) -> Type:
    return _type(ast.parse(text.strip(), mode="eval").body)


def _inherited(rows: dict[str, str], cls: type, name: str) -> str | None:
    return next(filter(None, (rows.get(f"{base}.{name}") for base in classes.lineage(cls))), None)


def _signature(text: str) -> Signature:
    listed, _, result = text.partition("->")
    listed, _, rest = listed.partition("*")
    parameters = tuple(parse(one) for one in listed.split(",") if one.strip())
    generic = dict.fromkeys(variable for one in parameters for variable in variables(one))
    return Signature(parameters, parse(result), parse(rest or "any"), tuple(generic))


def _type(node: ast.expr) -> Type:
    match node:
        case ast.BinOp(left, _, right):
            return union([_type(left), _type(right)])
        case ast.Subscript(ast.Name("Has"), ast.Name(name)):
            return Record(((name, ANYTHING),))
        case ast.Subscript(ast.Name(name), ast.Tuple(parts)):
            kind = classes.kind_of(classes.BY_NAME[name])
            return Applied(kind, tuple(map(_type, parts)), fixed=name == "tuple")
        case ast.Subscript(ast.Name(name), part):
            return Applied(classes.kind_of(classes.BY_NAME[name]), (_type(part),))
        case ast.Name("any"):
            return ANYTHING
        case ast.Name(name) if name in table.ALIASES:
            return parse(table.ALIASES[name])
        case _:
            name = ast.unparse(node)
            return _VARIABLES.get(name) or classes.plain(classes.BY_NAME[name])
