"""Which names each scope of a module binds, and to what."""

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from diffproof.semantic.syntax_tree import Definition, Function, Located

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_NAMES = (ast.Name, ast.Attribute)
_OPENERS = frozenset(get_args(Definition | ast.Lambda | _COMPREHENSIONS))
_BINDERS = frozenset(
    get_args(Definition | ast.NamedExpr | ast.ExceptHandler | ast.Import | ast.ImportFrom)
    + get_args(ast.MatchAs | ast.MatchStar | ast.MatchMapping | ast.Global | ast.Nonlocal)
)


@dataclass(frozen=True)
class Imported:
    module: str
    level: int = 0
    member: str | None = None


@dataclass(frozen=True, eq=False)
class Binding:
    name: str
    scope: "Scope"
    node: Located
    """The statement or parameter that binds the name."""
    value: ast.expr | None = None
    """What a plain assignment gives it."""
    imported: Imported | None = None

    @property
    def qualified_name(self) -> str:
        return f"{self.scope.qualified_name}.{self.name}".removeprefix(".")


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: "Scope | None" = None
    bindings: dict[str, list[Binding]] = field(default_factory=dict[str, list[Binding]])
    star_imports: list[Imported] = field(default_factory=list[Imported])
    outer_names: dict[str, "Scope"] = field(default_factory=dict[str, "Scope"])
    """Names declared `global` or `nonlocal`, with the scope to look in."""
    instance_attributes: dict[str, list[Binding]] = field(default_factory=dict[str, list[Binding]])
    """For a class: what its methods assign through their first parameter."""

    @property
    def qualified_name(self) -> str:
        outer = self.parent.qualified_name if self.parent else ""
        if isinstance(self.node, Definition):
            return f"{outer}.{self.node.name}".removeprefix(".")
        return outer

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    def lookup(self, name: str) -> list[Binding]:
        """Every binding that a use of the name here could see. Flow is not considered."""
        if name in self.outer_names and self.outer_names[name] is not self:
            return self.outer_names[name].lookup(name)
        if name in self.bindings:
            return self.bindings[name]
        outer = self.parent
        while outer and isinstance(outer.node, ast.ClassDef):
            outer = outer.parent
        return outer.lookup(name) if outer else []


class Scopes:
    def __init__(self, tree: ast.Module) -> None:
        self.module = Scope(tree)
        self.opened_by: dict[ast.AST, Scope] = {tree: self.module}
        self.around: dict[ast.AST, Scope] = {}
        """For every node, the scope in which it is evaluated."""
        pending: list[tuple[ast.AST, Scope, ast.stmt]] = [
            (statement, self.module, statement) for statement in reversed(tree.body)
        ]
        while pending:  # Every node of every file passes here, so the common ones pass quickly.
            node, scope, statement = pending.pop()
            self.around[node] = scope
            kind = type(node)
            if kind is ast.Constant:
                continue
            if isinstance(node, _NAMES):
                if isinstance(node.ctx, ast.Store):
                    self._bind(node, scope, statement)
                if isinstance(node, ast.Attribute):
                    pending.append((node.value, scope, statement))
                continue
            statement = node if isinstance(node, ast.stmt) else statement
            if kind in _BINDERS:
                self._bind(node, scope, statement)
            children = list(ast.iter_child_nodes(node))[::-1]
            if kind in _OPENERS:
                pending += [(*child, statement) for child in self._open(node, children, scope)]
            else:
                pending += [(child, scope, statement) for child in children]

    @cached_property
    def by_name(self) -> dict[str, Scope]:
        """The first scope of each qualified name."""
        return {scope.qualified_name: scope for scope in reversed(self.opened_by.values())}

    def bindings_named(self, qualified_name: str) -> list[Binding]:
        owner, _, name = qualified_name.rpartition(".")
        return self._bindings.get((owner, name), [])

    @cached_property
    def _bindings(self) -> dict[tuple[str, str], list[Binding]]:
        found: dict[tuple[str, str], list[Binding]] = {}
        for scope in self.opened_by.values():
            for name, bindings in (*scope.bindings.items(), *scope.instance_attributes.items()):
                found.setdefault((scope.qualified_name, name), []).extend(bindings)
        return found

    def _open(
        self, node: ast.AST, children: list[ast.AST], scope: Scope
    ) -> list[tuple[ast.AST, Scope]]:
        if isinstance(node, Definition):
            inside: set[ast.AST] = set(node.body)
        elif isinstance(node, ast.Lambda):
            inside = {node.body}
        else:
            inside = set(children)
        inner = self.opened_by[node] = Scope(node, scope)
        if isinstance(node, Function | ast.Lambda):
            for parameter in parameters(node.args):
                _add(inner, parameter.arg, parameter)
        return [(child, inner if child in inside else scope) for child in children]

    def _bind(self, node: ast.AST, scope: Scope, statement: ast.stmt) -> None:
        match node:
            case ast.Name(ctx=ast.Store()):
                _add(scope, node.id, statement, _assigned_value(statement, node))
            case ast.NamedExpr() if isinstance(scope.node, _COMPREHENSIONS) and scope.parent:
                scope.outer_names[node.target.id] = scope.parent
            case ast.Attribute(ctx=ast.Store(), value=ast.Name(id=receiver)):
                if owner := class_of_receiver(scope, receiver):
                    binding = Binding(node.attr, owner, statement, _assigned_value(statement, node))
                    owner.instance_attributes.setdefault(node.attr, []).append(binding)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                _add(scope, node.name, node)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                _add(scope, name, node)
            case ast.MatchStar(name=str(name)) | ast.MatchMapping(rest=str(name)):
                _add(scope, name, node)
            case ast.Import():
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    _add(scope, alias.asname or module, node, imported=Imported(module))
            case ast.ImportFrom():
                for alias in node.names:
                    if alias.name == "*":
                        scope.star_imports.append(Imported(node.module or "", node.level))
                    else:
                        imported = Imported(node.module or "", node.level, alias.name)
                        _add(scope, alias.asname or alias.name, node, imported=imported)
            case ast.Global():
                scope.outer_names |= dict.fromkeys(node.names, self.module)
            case ast.Nonlocal() if scope.parent:
                scope.outer_names |= dict.fromkeys(node.names, scope.parent)
            case _:
                pass


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs]
    return [parameter for parameter in [*every, arguments.kwarg] if parameter]


def defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: value for parameter, value in pairs if value}


def class_of_receiver(scope: Scope, name: str) -> Scope | None:
    """The class, if the name is the first parameter of one of its methods."""
    for binding in scope.lookup(name)[:1]:
        method, owner = binding.scope.node, binding.scope.parent
        if isinstance(method, Function) and owner and isinstance(owner.node, ast.ClassDef):
            return owner if parameters(method.args)[:1] == [binding.node] else None
    return None


def _add(
    scope: Scope,
    name: str,
    node: Located,
    value: ast.expr | None = None,
    imported: Imported | None = None,
) -> None:
    owner = scope.outer_names.get(name, scope)
    owner.bindings.setdefault(name, []).append(Binding(name, scope, node, value, imported))


def _assigned_value(statement: ast.stmt, target: ast.expr) -> ast.expr | None:
    match statement:
        case ast.Assign() if target in statement.targets:
            return statement.value
        case ast.AnnAssign() if target is statement.target:
            return statement.value
        case _:
            return None
