"""What a piece of code is like, by its syntax alone."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import last_name, statements

N = TypeVar("N", bound=ast.AST)
R = TypeVar("R")
Code = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_READERS = ("get", "items", "keys", "values", "index", "count", "copy", "join")
_READING_BUILTINS = (
    "len",
    "sorted",
    "list",
    "tuple",
    "set",
    "dict",
    "enumerate",
    "zip",
    "reversed",
)


@dataclass(frozen=True)
class Traits:
    """What a block of code contains, apart from the functions nested in it."""

    yields: bool
    handles: bool
    leaves: bool
    """It has `break` or `return`."""
    returns_value: bool
    assigned: frozenset[str]


def _per_node(question: Callable[[N], R]) -> Callable[[N], R]:
    """Remember each answer for as long as the tree lives, and so for both sides of a change."""
    answers = WeakKeyDictionary[N, R]()

    @wraps(question)
    def ask(node: N) -> R:
        if node not in answers:
            answers[node] = question(node)
        return answers[node]

    return ask


@_per_node
def is_placeholder(function: Code) -> bool:
    """Whether it is there to be overridden, as its body or `abstractmethod` shows."""
    if isinstance(function, ast.Lambda):
        return False
    match function.body:
        case [*before, ast.Expr(ast.Constant())] if len(before) < 2:
            return True
        case [*before, ast.Raise(ast.Call(error) | (ast.Name() as error))] if len(before) < 2:
            return last_name(error) == "NotImplementedError"
        case _:
            return any(last_name(one) == "abstractmethod" for one in function.decorator_list)


def from_outside(function: ast.FunctionDef | ast.AsyncFunctionDef, text: str) -> object:
    """All that a walk may use of a function's body without entering it, its length aside."""
    may_manage = "yield" in text or "contextmanager" in text or function.name.endswith("exit__")
    inside = traits(function) if may_manage else None
    return (
        is_placeholder(function),
        isinstance(function.body[-1], ast.Return | ast.Assign),
        inside and (inside.yields, inside.handles, inside.returns_value),
    )


@_per_node
def is_annotated(function: Code) -> bool:
    if isinstance(function, ast.Lambda) or function.returns is None:
        return False
    return all(one.annotation or one.arg in ("self", "cls") for one in parameters(function.args))


@_per_node
def length(function: Code) -> int:
    """In statements."""
    return 1 if isinstance(function, ast.Lambda) else sum(1 for _ in statements(function))


@_per_node
def size(node: ast.AST) -> int:
    return sum(1 for _ in ast.walk(node))


@_per_node
def names_used(node: ast.AST) -> frozenset[str]:
    return frozenset(one.id for one in ast.walk(node) if isinstance(one, ast.Name))


@_per_node
def traits(root: ast.AST) -> Traits:
    kinds: set[type] = set()
    assigned: set[str] = set()
    returns_value = False
    pending = list(ast.iter_child_nodes(root))
    while pending:
        node = pending.pop()
        kinds.add(type(node))
        if isinstance(node, ast.Name):
            assigned.update(() if isinstance(node.ctx, ast.Load) else (node.id,))
        elif isinstance(node, ast.Return) and node.value:
            returns_value |= not (isinstance(node.value, ast.Constant) and not node.value.value)
        if not isinstance(node, Code | ast.ClassDef | ast.Name):
            pending += ast.iter_child_nodes(node)
    return Traits(
        yields=ast.Yield in kinds or ast.YieldFrom in kinds,
        handles=ast.ExceptHandler in kinds or ast.With in kinds,
        leaves=ast.Break in kinds or ast.Return in kinds,
        returns_value=returns_value,
        assigned=frozenset(assigned),
    )


@_per_node
def handed_out(root: ast.AST) -> set[str]:
    """The names whose values it may change, or hand on."""
    read: set[ast.AST] = set()
    used: list[tuple[ast.AST, str]] = []
    for node in ast.walk(root):
        kind = type(node)
        if kind is ast.Name or kind is ast.Attribute:
            match node:
                case ast.Name(name, ast.Load()):
                    used.append((node, name))
                case ast.Attribute(owner, name, ast.Load()):
                    used.append((node, name))
                    read.update((owner,) if name in _READERS else ())
                case _:
                    pass
        elif isinstance(node, ast.Subscript):
            read.update((node.value,) if isinstance(node.ctx, ast.Load) else ())
        elif isinstance(node, ast.Call):
            is_reader = isinstance(node.func, ast.Name) and node.func.id in _READING_BUILTINS
            read.update(node.args if is_reader else ())
        elif isinstance(node, ast.For | ast.comprehension):
            read.add(node.iter)
        elif isinstance(node, ast.Compare):
            read.update(node.comparators)
    return {name for node, name in used if node not in read}
