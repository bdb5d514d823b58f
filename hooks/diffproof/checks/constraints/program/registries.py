"""Module-level containers that a decorator fills."""

import ast

from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.program import Program
from diffproof.semantic.index import Symbol
from diffproof.semantic.scopes import Binding
from diffproof.semantic.syntax_tree import Function, last_name

_MOST_REGISTERED = 12


def registered(program: Program, path: str, name: str) -> list[Symbol]:
    """The functions whose decorator adds them to a variable. None if other code changes it too."""
    read = "registered", path, name, ""
    functions = program.reads.asked(read, lambda: _search(program, path, name))
    for function in functions:
        program.reads.add("name", function.path, function.binding.name)
    return functions


def _search(program: Program, path: str, name: str) -> list[Symbol]:
    tree = program.index.module(path).tree
    users = [one for one in (tree.body if tree else ()) if name in shapes.names_used(one)]
    writers = [one for one in users[1:] if name in shapes.handed_out(one)]
    if len(writers) != 1 or not isinstance(decorator := writers[0], Function):
        return []
    if any(file != path for file in program.survey.files_naming(name)):
        return []
    found: list[Symbol] = []
    for file in program.survey.files_naming(decorator.name):
        if decorator.name in program.index.module(file).text.partition("@")[2]:
            bindings = program.index.scopes(file).module.bindings.values()
            found += [
                Symbol(file, one)
                for each in bindings
                for one in each
                if _uses(program, file, one, decorator)
            ]
    return found if len(found) <= _MOST_REGISTERED else []


def _uses(program: Program, path: str, binding: Binding, decorator: Function) -> bool:
    nodes = binding.node.decorator_list if isinstance(binding.node, Function) else ()
    for node in (one.func if isinstance(one, ast.Call) else one for one in nodes):
        target = (
            program.names.of(path, binding.scope, node)
            if last_name(node) == decorator.name
            else None
        )
        if isinstance(target, Symbol) and target.binding.node is decorator:
            return True
    return False
