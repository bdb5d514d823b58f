"""One side's source, as the walks need it."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.checks.constraints.program.declarations import Declarations
from diffproof.checks.constraints.program.fields import (
    Field,
    Validator,
    read_fields,
    read_validators,
)
from diffproof.checks.constraints.program.names import Names
from diffproof.checks.constraints.program.survey import Survey
from diffproof.source.index import Index, Symbol
from diffproof.source.scopes import Scope, parameters
from diffproof.source.syntax_tree import last_name, statements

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


class Program:
    def __init__(self, index: Index, sources: Sequence[str]) -> None:
        self.index = index
        self.names = Names(index)
        self.classes = Classes(self.names)
        self.declarations = Declarations(self.classes)
        self.survey = Survey(self.classes, sources)
        self.registries: dict[Symbol, list[Symbol]] = {}
        self._fields: dict[Class, dict[str, Field]] = {}
        self._validators: dict[Class, list[Validator]] = {}
        self._traits: dict[ast.AST, Traits] = {}
        self._names_used: dict[ast.AST, frozenset[str]] = {}
        self._lengths: dict[ast.AST, int] = {}
        self._declares_bounds: dict[ast.AST, bool] = {}
        self._generators: dict[ast.AST, bool] = {}
        self._sizes: dict[ast.AST, int] = {}
        self._handed_out: dict[ast.AST, set[str]] = {}

    def scope_of(self, path: str, node: ast.AST) -> Scope:
        return self.index.scopes(path).opened_by[node]

    def owner_of(self, path: str, function: ast.AST) -> Class | None:
        outer = self.scope_of(path, function).parent
        if outer and isinstance(outer.node, ast.ClassDef):
            return self.classes.at(path, outer.node)
        return None

    def fields(self, cls: Class) -> dict[str, Field]:
        if cls not in self._fields:
            self._fields[cls] = read_fields(cls, self.declarations)
        return self._fields[cls]

    def validators(self, cls: Class) -> list[Validator]:
        if cls not in self._validators:
            self._validators[cls] = read_validators(cls, self.fields(cls))
        return self._validators[cls]

    def traits(self, node: ast.AST) -> Traits:
        if node not in self._traits:
            self._traits[node] = _traits(node)
        return self._traits[node]

    def is_generator(self, path: str, function: Code) -> bool:
        if function not in self._generators:
            lines = self.index.module(path).lines[function.lineno - 1 : function.end_lineno]
            self._generators[function] = (
                any("yield" in one for one in lines) and self.traits(function).yields
            )
        return self._generators[function]

    def is_placeholder(self, function: Code) -> bool:
        """Whether it is there to be overridden, as its body or `abstractmethod` shows."""
        if isinstance(function, ast.Lambda):
            return False
        last = function.body[-1]
        is_empty = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
        raised = last.exc if isinstance(last, ast.Raise) else None
        raised = raised.func if isinstance(raised, ast.Call) else raised
        is_unwritten = is_empty or (
            raised is not None and last_name(raised) == "NotImplementedError"
        )
        is_abstract = any(last_name(one) == "abstractmethod" for one in function.decorator_list)
        return is_abstract or (is_unwritten and len(function.body) <= 2)

    def is_annotated(self, function: Code) -> bool:
        if isinstance(function, ast.Lambda) or function.returns is None:
            return False
        return all(
            one.annotation or one.arg in ("self", "cls") for one in parameters(function.args)
        )

    def declares_bounds(self, path: str, function: Code) -> bool:
        if function not in self._declares_bounds:
            scope = self.scope_of(path, function)
            annotations = (one.annotation for one in parameters(function.args))
            declared = (
                self.declarations.read(path, scope.parent or scope, one) for one in annotations
            )
            self._declares_bounds[function] = any(one.holds_bounds for one in declared)
        return self._declares_bounds[function]

    def length(self, function: Code) -> int:
        """In statements."""
        if function not in self._lengths:
            is_short = isinstance(function, ast.Lambda)
            self._lengths[function] = 1 if is_short else sum(1 for _ in statements(function))
        return self._lengths[function]

    def size(self, node: ast.AST) -> int:
        if node not in self._sizes:
            self._sizes[node] = sum(1 for _ in ast.walk(node))
        return self._sizes[node]

    def names_used(self, node: ast.AST) -> frozenset[str]:
        if node not in self._names_used:
            names = (one.id for one in ast.walk(node) if isinstance(one, ast.Name))
            self._names_used[node] = frozenset(names)
        return self._names_used[node]

    def handed_out_in(self, node: ast.AST) -> set[str]:
        """The names whose values it may change, or hand on."""
        if node not in self._handed_out:
            self._handed_out[node] = _handed_out(list(ast.walk(node)))
        return self._handed_out[node]

    def is_only_read(self, path: str, name: str) -> bool:
        """Whether the module neither changes the container of this name nor hands it on."""
        scopes = self.index.scopes(path)
        if scopes.module.node not in self._handed_out:
            self._handed_out[scopes.module.node] = _handed_out(list(scopes.around))
        return name not in self._handed_out[scopes.module.node]


def _traits(root: ast.AST) -> Traits:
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


def _handed_out(nodes: list[ast.AST]) -> set[str]:
    read: set[ast.AST] = set()
    used: list[tuple[ast.AST, str]] = []
    for node in nodes:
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
