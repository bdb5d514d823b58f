"""Saying in words how a function or a class was altered."""

import ast
import copy
from collections.abc import Iterator, Sequence

from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.syntax_tree import Atoms, Function, atoms, dotted_name, statements


def only_gained_annotations(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> bool:
    return len(old) == len(new) and all(map(_same_but_annotated, old, new))


def _same_but_annotated(old: ast.AST, new: ast.AST) -> bool:
    match old, new:
        case ast.arg(annotation=None), ast.arg():
            return True
        case ast.Assign(value=before), ast.AnnAssign(value=ast.expr() as after):
            return atoms(before) == atoms(after)
        case _ if isinstance(old, Function) and isinstance(new, Function):
            bare = copy.copy(new)
            bare.args, bare.returns = copy.deepcopy(new.args), old.returns and new.returns
            for was, now in zip(parameters(old.args), parameters(bare.args), strict=False):
                now.annotation = was.annotation and now.annotation
            return atoms(old) == atoms(bare) and returned(old) == returned(new)
        case _:
            return atoms(old) == atoms(new)


def returned(function: Function) -> list[Atoms]:
    return [atoms(node) for node in statements(function) if isinstance(node, ast.Return)]


def function_changes(old: Function, new: Function) -> Iterator[str]:
    before = {parameter.arg: parameter for parameter in parameters(old.args)}
    after = {parameter.arg: parameter for parameter in parameters(new.args)}
    gained = [name for name in after if name not in before]
    lost = [name for name in before if name not in after]
    if len(gained) == len(lost) == 1:
        yield f"replaced the parameter {lost[0]} with {gained[0]}"
    for verb, names in (("gained", gained), ("lost", lost)):
        if names:
            yield f"{verb} the parameter{'s' * (len(names) > 1)} {', '.join(names)}"
    yield from decorator_changes(old, new)
    if type(old) is not type(new):
        yield "is now async" if isinstance(new, ast.AsyncFunctionDef) else "is no longer async"
    required = defaults(old.args).keys() - defaults(new.args).keys()
    for name in before:
        if atoms(before[name]) != atoms(after[name]):
            yield f"changed the type of {name}"
        if name in required:
            yield f"now requires {name}"
    if (old.returns and atoms(old.returns)) != (new.returns and atoms(new.returns)):
        yield "changed its return type"
    if atoms(old.args) != atoms(new.args) or list(before) != list(after):
        yield "changed its parameters"


def decorator_changes(old: Function | ast.ClassDef, new: Function | ast.ClassDef) -> Iterator[str]:
    def names(node: Function | ast.ClassDef) -> list[str]:
        called = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
        return list(filter(None, map(dotted_name, called)))

    yield from (f"gained the decorator @{name}" for name in names(new) if name not in names(old))
    yield from (f"lost the decorator @{name}" for name in names(old) if name not in names(new))
    if list(map(atoms, old.decorator_list)) != list(map(atoms, new.decorator_list)):
        yield "changed its decorators"
