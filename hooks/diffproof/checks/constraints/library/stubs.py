"""What the standard library returns, read from the copy of typeshed that pyright brings.

Only results are taken from it. Its parameter types say what is meant, not what raises.
"""

import ast
import re
import sys
from functools import cache

from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.types import ANYTHING, Applied, Type, union
from diffproof.checks.types.pyright.checker import pyright_folder
from diffproof.semantic.index import Index, Symbol
from diffproof.semantic.library import LibraryFinder, read_installed
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import last_name

# Too large to read for what they would tell, or patched too often to be believed.
_LEFT_OUT = ("builtins", "typing", "unittest", "asyncio", "tkinter", "ctypes", "ast", "sys")
_PARAMETERS = re.compile(r"(def \w+)\((?:[^()]++|\([^()]*\))*+\) ->")


@cache
def result_of(name: str) -> Type:
    """For a function, or for a method given as `module.Class.method`."""
    top, _, rest = name.partition(".")
    if top in _LEFT_OUT or top not in sys.stdlib_module_names:
        return ANYTHING
    index = typeshed()
    targets = index.lookup("", name)
    if not any(isinstance(one, Symbol) for one in targets) and "." in rest:
        owner, _, method = name.rpartition(".")
        targets = [one for cls in index.lookup("", owner) for one in index.member(cls, method)]
    nodes = [one.binding.node if isinstance(one, Symbol) else None for one in targets]
    results = {
        _read(node.returns) if isinstance(node, ast.FunctionDef) else ANYTHING for node in nodes
    }
    return results.pop() if len(results) == 1 else ANYTHING


@cache
def typeshed() -> Index:
    folder = pyright_folder() / "dist" / "typeshed-fallback" / "stdlib"
    return Index(_without_parameters, LibraryFinder([folder]))


def _without_parameters(path: str) -> Module:
    """They are most of a stub, and so most of the time that it takes to read."""
    return Module(path, _PARAMETERS.sub(r"\1() ->", read_installed(path).text))


def _read(node: ast.expr | None) -> Type:
    match node:
        case ast.Constant(None):
            return classes.plain(classes.NoneType)
        case ast.BinOp(left, _, right):
            parts = _read(left), _read(right)
            return ANYTHING if ANYTHING in parts else union(parts)
        case ast.Subscript(generic, index) if isinstance(outer := _read(generic), Applied):
            nodes = index.elts if isinstance(index, ast.Tuple) else [index]
            is_open = isinstance(nodes[-1], ast.Constant) and nodes[-1].value is ...
            arguments = tuple(map(_read, nodes[:1] if is_open else nodes))
            return Applied(outer.kind, arguments, outer.kind.name == "tuple" and not is_open)
        case ast.Name() | ast.Attribute() if last_name(node) in classes.BY_NAME:
            return classes.plain(classes.BY_NAME[last_name(node)])
        case _:
            return ANYTHING
