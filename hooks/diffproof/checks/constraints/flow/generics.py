"""The declared result of a call that is not followed, with its type variables filled in."""

from diffproof.checks.constraints.flow import inputs, natives
from diffproof.checks.constraints.flow.values import Arguments, Function, Unknown
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.declarations import ANY, Declared
from diffproof.checks.constraints.solver.bounds import Solver
from diffproof.checks.constraints.solver.constraints import CallableWith
from diffproof.checks.constraints.solver.types import (
    ANYTHING,
    Applied,
    Record,
    Signature,
    Type,
    Variable,
    union,
    variables,
)
from diffproof.semantic.scopes import parameters


def declared_result(walk: Walk, function: Function, arguments: Arguments) -> Declared:
    node, path = function.node, function.path
    returns = getattr(node, "returns", None)
    if returns is None:
        return ANY
    declared = walk.program.annotation(path, node, returns)
    if not declared.is_generic:
        return ANY if declared.cls is classes.NoneType else declared
    generic: dict[str, Variable] = {}
    result = as_type(declared, generic)
    plain = [one for one in parameters(node.args) if one not in (node.args.vararg, node.args.kwarg)]
    expected = tuple(
        as_type(walk.program.annotation(path, node, one.annotation), generic) for one in plain
    )
    if not set(variables(result)) <= {variable for one in expected for variable in variables(one)}:
        return ANY
    given = tuple(
        natives.with_elements(walk, arguments.get(at, one.arg) or Unknown())
        for at, one in enumerate(plain)
    )
    solver, outcome = Solver(), Variable()
    signature = Signature(expected, result, generic=tuple(generic.values()))
    conflict = solver.add(CallableWith(signature, given, outcome))
    return ANY if conflict else inputs.declared_as(walk, solver.solution(outcome))


def as_type(declared: Declared, generic: dict[str, Variable]) -> Type:
    if declared.variable:
        return generic.setdefault(declared.variable, Variable(declared.variable))
    if declared.options:
        return union(as_type(one, generic) for one in declared.options)
    arguments = tuple(as_type(one, generic) for one in declared.arguments)
    if declared.cls is None:
        return Record((("__iter__", arguments[0]),)) if arguments else ANYTHING
    kind = classes.kind_of(declared.cls) if isinstance(declared.cls, type) else declared.cls.kind
    return Applied(kind, arguments, declared.fixed)
