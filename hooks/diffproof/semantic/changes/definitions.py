"""The definitions of one file. Only statements are read, which is far quicker than `Scopes`."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Binding, parameters
from diffproof.semantic.syntax_tree import Definition, Function, header, is_filler, statements

Kind = Literal["module", "class", "function", "method", "attribute", "variable", "import", "code"]
Guards = tuple[tuple[ast.AST, str], ...]
"""The compound statements around a statement, each with the name of the block that leads to it."""

CODE = "<code>"
"""Names the statements of a module or class that define nothing, and the order of them all."""
_MOST_GUARDS = 8  # The nearest ones. Each `elif` of a long chain adds one.
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_ASSIGNMENTS = ast.Assign | ast.AnnAssign | ast.AugAssign


@dataclass(eq=False)
class Defined:
    """One name of a module, class or function on one side, with every statement that binds it."""

    module: Module
    name: str
    kind: Kind
    owner: "Defined | None" = None
    nodes: list[ast.AST] = field(default_factory=list[ast.AST])
    guards: list[Guards] = field(default_factory=list[Guards])
    """For each of the nodes."""

    @classmethod
    def file(cls, module: Module) -> "Defined":
        return cls(module, "", "module", None, [module.tree or ast.Module([], [])], [()])

    @classmethod
    def of(cls, module: Module, bindings: Sequence[Binding]) -> "Defined":
        """Any name, a function's variable too, without its owner and the conditions around it."""
        first, nodes = bindings[0], list[ast.AST](binding.node for binding in bindings)
        kind = _kind(first.node, first.scope.node)
        owner = cls(module, first.scope.qualified_name, "module")
        return cls(module, first.name, kind, owner, nodes, [()] * len(nodes))

    @property
    def path(self) -> str:
        return self.module.path

    @property
    def qualified_name(self) -> str:
        """As in `Cart.total` or `Cart.<code>`. The module's own is empty."""
        outer = self.owner.qualified_name if self.owner else ""
        return f"{outer}.{self.name}".removeprefix(".")

    @property
    def line(self) -> int:
        if self.nodes:
            return getattr(self.nodes[0], "lineno", 1)
        return self.owner.line if self.owner else 1

    @property
    def label(self) -> str:
        """Its name in a sentence."""
        if self.owner and self.kind == "code":
            return f"the code of {self.owner.label}"
        return self.qualified_name + "()" * (self.kind in ("function", "method")) or self.path

    @property
    def members(self) -> dict[str, "Defined"]:
        """What it defines in turn. Of a function's names, only functions and classes count."""
        return self._contents[0]

    def own_members(self) -> list["Defined"]:
        return [each for each in self.members.values() if each.kind not in ("import", "code")]

    @property
    def order(self) -> list[str]:
        """The member that each of its statements belongs to."""
        return self._contents[1]

    @cached_property
    def _contents(self) -> tuple[dict[str, "Defined"], list[str]]:
        members: dict[str, Defined] = {}
        order: list[str] = []

        def add(name: str, node: ast.AST, guards: Guards, kind: Kind) -> None:
            if name not in members:
                members[name] = Defined(self.module, name, kind, self)
            members[name].nodes.append(node)
            members[name].guards.append(guards)

        has_walrus = self.module.remembered(":=", lambda: ":=" in self.module.text)
        for scope, around in zip(self.nodes, self.guards, strict=True):
            if not isinstance(scope, ast.Module | Definition):
                continue
            if not isinstance(scope, Function):
                members.setdefault(CODE, Defined(self.module, CODE, "code", self))
            order.append("")
            for node, guards in _guarded(scope, around):
                if isinstance(node, Definition) or not isinstance(scope, Function):
                    for name in _bound_by(node, has_walrus=has_walrus):
                        add(name, node, guards, "code" if name == CODE else _kind(node, scope))
                        order.append(name)
            for name, node in _bound_from_functions(scope, self.module):
                add(name, node, (), _kind(node, scope))
        return members, order


def with_members(definitions: Iterable[Defined]) -> Iterator[Defined]:
    for defined in definitions:
        yield defined
        yield from with_members(defined.members.values())


def _kind(node: ast.AST, scope: ast.AST) -> Kind:
    if isinstance(node, ast.ClassDef):
        return "class"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(scope, ast.ClassDef):
        return "method" if isinstance(node, Function) else "attribute"
    return "function" if isinstance(node, Function) else "variable"


def _guarded(scope: ast.AST, around: Guards) -> Iterator[tuple[ast.AST, Guards]]:
    """The statements that run in a scope, with the clauses of the compound ones."""
    pending: list[tuple[ast.AST, Guards]] = [(n, around) for n in vars(scope)["body"][::-1]]
    while pending:
        node, guards = pending.pop()
        yield node, guards
        if not isinstance(node, Definition | _ASSIGNMENTS):
            for block in reversed(_BLOCKS):
                for inner in vars(node).get(block, [])[::-1]:
                    pending.append((inner, (*guards[1 - _MOST_GUARDS :], (node, block))))


def aliases_by_name(node: ast.Import | ast.ImportFrom) -> dict[str, list[ast.alias]]:
    found: dict[str, list[ast.alias]] = {}
    for alias in node.names:
        name = CODE if alias.name == "*" else alias.asname or alias.name.partition(".")[0]
        found.setdefault(name, []).append(alias)
    return found


def _bound_by(node: ast.AST, *, has_walrus: bool) -> list[str]:
    """The members that a statement belongs to."""
    if isinstance(node, Definition):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return list(aliases_by_name(node))
    if is_filler(node):
        return []
    stored = list(_stored(node))
    names = [target.id if isinstance(target, ast.Name) else CODE for target in stored]
    if has_walrus or isinstance(node, ast.ExceptHandler | ast.match_case):
        for part in header(node):
            match part:
                case ast.NamedExpr(ast.Name(name)) | ast.MatchMapping(rest=str(name)):
                    names.append(name)
                case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if part.name:
                    names.append(part.name)
                case _:
                    pass
    return list(dict.fromkeys(names + [CODE] * (not stored or "body" in node._fields)))


def _stored(node: ast.AST) -> Iterator[ast.expr]:
    """The names, attributes and items that a statement assigns to."""
    parts = vars(node)
    items: list[ast.withitem] = parts.get("items", [])
    targets = [*parts.get("targets", ()), parts.get("target"), parts.get("name")]
    for target in (targets := targets + [item.optional_vars for item in items]):
        if isinstance(target, ast.Tuple | ast.List | ast.Starred):
            targets += [target.value] if isinstance(target, ast.Starred) else target.elts
        elif isinstance(target, ast.expr) and isinstance(vars(target)["ctx"], ast.Store):
            yield target


def _bound_from_functions(scope: ast.AST, module: Module) -> Iterator[tuple[str, ast.AST]]:
    """A class's attributes that methods assign, or a module's names that are declared `global`."""
    if isinstance(scope, ast.ClassDef):
        for method, _ in _guarded(scope, ()):
            for receiver in parameters(method.args)[:1] if isinstance(method, Function) else ():
                for node, target in _assignments_in(method):
                    match target:
                        case ast.Attribute(ast.Name(receiver.arg), name):
                            yield name, node
                        case _:
                            pass
    elif isinstance(scope, ast.Module) and "global " in module.text:
        for function in (node for node in statements(scope) if isinstance(node, Function)):
            declared = (node for node in function.body if isinstance(node, ast.Global))
            names = {name for node in declared for name in node.names}
            for node, target in _assignments_in(function) if names else ():
                if isinstance(target, ast.Name) and target.id in names:
                    yield target.id, node


def _assignments_in(function: ast.AST) -> Iterator[tuple[ast.AST, ast.expr]]:
    """In its nested functions too, but not in its classes, which have receivers of their own."""
    for node, _ in _guarded(function, ()):
        if isinstance(node, Function):
            yield from _assignments_in(node)
        elif not isinstance(node, ast.Expr | ast.Return | ast.If):
            yield from ((node, target) for target in _stored(node))
