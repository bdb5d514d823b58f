"""Attributes that some instances are left without: None, because a call omits the argument."""

import ast
from dataclasses import dataclass

from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.program import Program
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import defaults
from diffproof.semantic.syntax_tree import last_name


@dataclass(frozen=True)
class Omission:
    path: str
    call: ast.Call
    store: tuple[str, ast.AST]


def find(program: Program, cls: Class, attribute: str) -> Omission | None:
    """Only where the new instance is handed on at once, so that its maker cannot fill the gap."""
    read = "omitted", cls.path, cls.scope.qualified_name, attribute
    return program.reads.asked(read, lambda: _search(program, cls, attribute), cls)


def handed_on(module: Module) -> set[tuple[str, int, tuple[str | None, ...]]]:
    """The calls whose results are passed on at once: each name, with the arguments it is given."""
    nodes = () if paths.is_test(module.path) else module.scopes.around
    calls = (part for node in nodes if isinstance(node, ast.Call) for part in node.args)
    return {
        (last_name(call.func), len(call.args), tuple(keyword.arg for keyword in call.keywords))
        for call in calls
        if isinstance(call, ast.Call) and last_name(call.func)
    }


def _search(program: Program, cls: Class, attribute: str) -> Omission | None:
    initialiser = next((one.node for one in cls.bindings("__init__")), None)
    if not isinstance(initialiser, ast.FunctionDef) or not cls.is_readable or cls.find(attribute):
        return None
    stores = [
        one for _, one in cls.assignments(attribute) if one.node.lineno in _lines(initialiser)
    ]
    if len(stores) != 1 or stores[0].node not in initialiser.body:
        return None
    name = last_name(stores[0].value) if isinstance(stores[0].value, ast.Name) else ""
    default = defaults(initialiser.args).get(name)
    uses = [one for one in ast.walk(initialiser) if isinstance(one, ast.Name) and one.id == name]
    if not (isinstance(default, ast.Constant) and default.value is None and len(uses) == 1):
        return None
    names = [one.arg for one in (*initialiser.args.posonlyargs, *initialiser.args.args)][1:]
    for path in program.survey.files_naming(f"{cls.name}("):
        around = {} if paths.is_test(path) else program.index.scopes(path).around
        for call in (one for node in around if isinstance(node, ast.Call) for one in node.args):
            if isinstance(call, ast.Call) and last_name(call.func) == cls.name:
                target = program.names.of(path, around[call], call.func)
                if program.classes.named_by(target) is cls and _omits(call, names, name):
                    return Omission(path, call, (cls.path, stores[0].node))
    return None


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _omits(call: ast.Call, names: list[str], name: str) -> bool:
    given = [*names[: len(call.args)], *(one.arg for one in call.keywords)]
    is_vague = None in given or any(isinstance(one, ast.Starred) for one in call.args)
    return not is_vague and name not in given
