"""Saying in words how a change altered a definition."""

import ast
import copy
from collections.abc import Iterator, Sequence

from diffproof.semantic.classes import members
from diffproof.semantic.scopes import Binding, Scope, defaults, parameters
from diffproof.semantic.syntax_tree import Atoms, Function, atoms, dotted_name, statements


def describe(name: str, old: Sequence[Binding], new: Sequence[Binding]) -> str | None:
    """How what users of the name can see has changed, or None if it has not."""
    before = old[-1].node
    label = f"{name}()" if isinstance(before, Function) else name
    if not new:
        return f"{label} was removed"
    if [_interface(binding) for binding in old] == [_interface(binding) for binding in new]:
        return None
    after = new[-1].node
    if isinstance(before, Function) and isinstance(after, Function):
        return f"{label} {next(function_changes(before, after), 'changed')}"
    if isinstance(before, ast.ClassDef) and isinstance(after, ast.ClassDef):
        return f"{label} {next(decorator_changes(before, after), 'has different bases')}"
    if old[-1].imported or new[-1].imported:
        return f"{label} comes from somewhere else"
    if isinstance(before, ast.arg) and isinstance(after, ast.arg):
        owner = name.rpartition(".")[0]
        return f"{owner}() changed the type of {before.arg}"
    if isinstance(old[0].scope.node, Function):
        label = old[0].name
    return f"{label} has a different type or value"


def only_gained_annotations(old: Sequence[Binding], new: Sequence[Binding]) -> bool:
    if len(old) != len(new):
        return False
    return all(_same_but_annotated(a.node, b.node) for a, b in zip(old, new, strict=True))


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
            return atoms(old) == atoms(bare) and _returned(old) == _returned(new)
        case _:
            return atoms(old) == atoms(new)


def describe_members(name: str, old: Scope, new: Scope) -> tuple[str, Binding | None] | None:
    """A member that a class gained or lost."""
    before, after = members(old), members(new)
    for member in sorted(after.keys() - before.keys()):
        return f"{name} gained the member {member}", after[member][0]
    for member in sorted(before.keys() - after.keys()):
        return f"{name} lost the member {member}", None
    return None


def _interface(binding: Binding) -> object:
    node = binding.node
    if isinstance(node, Function) and node.returns is None and node.name != "__init__":
        return atoms(node), _returned(node)  # Its body decides its return type.
    return binding.imported or atoms(node)


def _returned(function: Function) -> list[Atoms]:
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
    if _returned(old) != _returned(new):
        yield "returns something different"


def decorator_changes(old: Function | ast.ClassDef, new: Function | ast.ClassDef) -> Iterator[str]:
    def names(node: Function | ast.ClassDef) -> list[str]:
        called = (one.func if isinstance(one, ast.Call) else one for one in node.decorator_list)
        return [name for one in called if (name := dotted_name(one))]

    yield from (f"gained the decorator @{name}" for name in names(new) if name not in names(old))
    yield from (f"lost the decorator @{name}" for name in names(old) if name not in names(new))
    if list(map(atoms, old.decorator_list)) != list(map(atoms, new.decorator_list)):
        yield "changed its decorators"
