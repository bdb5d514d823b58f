"""Classes and what they inherit, across modules."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from diffproof.source.index import External, Index, Symbol
from diffproof.source.scopes import Binding, Scope
from diffproof.source.syntax_tree import statements


@dataclass(frozen=True)
class Class:
    path: str
    node: ast.ClassDef


@dataclass
class Ancestry:
    classes: list[Class] = field(default_factory=list[Class])
    """The class itself, then its first-party ancestors, each before its own bases."""
    external: set[str] = field(default_factory=set[str])
    complete: bool = True
    """False if some base could not be resolved."""


def classes_in(index: Index, path: str) -> Iterator[Class]:
    if tree := index.module(path).tree:
        yield from (
            Class(path, node) for node in statements(tree) if isinstance(node, ast.ClassDef)
        )


def ancestry(index: Index, start: Class) -> Ancestry:
    result = Ancestry()
    seen = {start}

    def visit(current: Class) -> None:
        for base in reversed(current.node.bases):
            plain = base.value if isinstance(base, ast.Subscript) else base
            for target in index.resolve(current.path, plain):
                match target:
                    case External(name):
                        result.external.add(name)
                    case Symbol(path, Binding(node=ast.ClassDef() as node)):
                        if (parent := Class(path, node)) not in seen:
                            seen.add(parent)
                            visit(parent)
                    case _:
                        result.complete = False
        result.classes.insert(0, current)

    try:
        visit(start)
    except RecursionError:
        return Ancestry([start], complete=False)
    return result


def scope_of(index: Index, owner: Class) -> Scope:
    return index.scopes(owner.path).opened_by[owner.node]


def members(scope: Scope) -> dict[str, list[Binding]]:
    """What a class body binds, and what its methods assign on the instance."""
    return {
        name: scope.bindings.get(name, []) + scope.instance_attributes.get(name, [])
        for name in {**scope.instance_attributes, **scope.bindings}
    }
