"""Names resolved across the modules of one snapshot, without importing any of them."""

import ast
import builtins
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Finder, Location
from diffproof.semantic.scopes import Binding, Imported, Scope, Scopes
from diffproof.semantic.search import Concordance, Search
from diffproof.semantic.syntax_tree import dotted_name

_MAX_HOPS = 40


@dataclass(frozen=True)
class Symbol:
    """A name bound in one of the repository's files."""

    path: str
    binding: Binding


@dataclass(frozen=True)
class External:
    """Something from outside the repository, such as `pydantic.BaseModel` or `builtins.eval`."""

    name: str


Target = Symbol | Location | External | None
"""None is anything that cannot be known from the source."""


class Index:
    def __init__(
        self, read: Callable[[str], Module], finder: Finder, concordance: Concordance | None = None
    ) -> None:
        self.finder = finder
        self.concordance = concordance or Concordance()
        self._read = read
        self._modules: dict[str, Module] = {}

    def module(self, path: str) -> Module:
        if path not in self._modules:
            self._modules.setdefault(path, self._read(path))
        return self._modules[path]

    def search(self, files: Iterable[str]) -> Search:
        return Search(self.concordance, map(self.module, files))

    def scopes(self, path: str) -> Scopes:
        return self.module(path).scopes

    def resolve(self, path: str, node: ast.expr, trail: list[Symbol] | None = None) -> list[Target]:
        """Everything that a name or dotted name may stand for, through imports and aliases.

        `trail` collects each binding passed on the way.
        """
        return _Resolution(self, [] if trail is None else trail).expression(path, node)

    def resolve_in(self, path: str, scope: Scope, dotted_name: str) -> list[Target]:
        """Likewise for a name that is no node of the file, such as one in a quoted annotation."""
        return _Resolution(self, []).dotted(path, scope, dotted_name)

    def member(self, owner: Target, name: str) -> list[Target]:
        return _Resolution(self, []).member(owner, name)

    def lookup(self, path: str, dotted_name: str) -> list[Target]:
        """What `package.module.Name` would stand for in a file that imported it."""
        module, _, member = dotted_name.rpartition(".")
        return _Resolution(self, []).imported(path, Imported(module, 0, member))

    def follow(self, symbol: Symbol, trail: list[Symbol] | None = None) -> list[Target]:
        return _Resolution(self, [] if trail is None else trail).symbol(symbol)

    # A resolution learns of the source through these five alone, so a subclass can record them.

    def visible(self, path: str, scope: Scope, name: str) -> list[Binding]:
        return scope.lookup(name)

    def bound(self, path: str, scope: Scope, name: str) -> list[Binding]:
        return scope.bindings.get(name, [])

    def star_imports(self, path: str) -> list[Imported]:
        return self.scopes(path).module.star_imports

    def locate(self, importer: str, imported: Imported) -> Location | None:
        return self.finder.find(importer, imported)

    def submodule(self, package: Location, name: str) -> Location | None:
        return self.finder.child(package, name)


class _Resolution:
    def __init__(self, index: Index, trail: list[Symbol]) -> None:
        self._index = index
        self._trail = trail
        self._under_way: set[object] = set()
        self._known: dict[Symbol, list[Target]] = {}

    def expression(self, path: str, node: ast.expr) -> list[Target]:
        scope, name = self._index.scopes(path).around.get(node), dotted_name(node)
        return self.dotted(path, scope, name) if scope and name else [None]

    def dotted(self, path: str, scope: Scope, name: str) -> list[Target]:
        first, *attributes = name.split(".")
        targets = self._name(path, scope, first)
        for attribute in attributes:
            targets = [found for target in targets for found in self.member(target, attribute)]
        return list(dict.fromkeys(targets)) or [None]

    def symbol(self, symbol: Symbol) -> list[Target]:
        if symbol in self._known:
            return self._known[symbol]
        if symbol in self._under_way:
            return []
        if len(self._under_way) > _MAX_HOPS:
            return [None]
        self._trail.append(symbol)
        self._under_way.add(symbol)
        binding = symbol.binding
        if binding.imported:
            targets = self.imported(symbol.path, binding.imported)
        elif isinstance(binding.value, ast.Name | ast.Attribute):
            targets = self.expression(symbol.path, binding.value)
        else:
            targets: list[Target] = [symbol]
        self._under_way.remove(symbol)
        self._known[symbol] = targets
        return targets

    def _all(self, path: str, bindings: list[Binding]) -> list[Target]:
        return [target for binding in bindings for target in self.symbol(Symbol(path, binding))]

    def _name(self, path: str, scope: Scope, name: str) -> list[Target]:
        if found := self._all(path, self._index.visible(path, scope, name)):
            return found
        starred = self._starred(path, name)
        if hasattr(builtins, name) and not any(starred):
            return [External(f"builtins.{name}")]
        return starred or [None]

    def imported(self, path: str, imported: Imported) -> list[Target]:
        module: Target = self._index.locate(path, imported)
        if module is None and not imported.level:
            module = External(imported.module)
        return self.member(module, imported.member) if imported.member else [module]

    def member(self, owner: Target, name: str) -> list[Target]:
        match owner:
            case External():
                return [External(f"{owner.name}.{name}")]
            case Location():
                return self._module_member(owner, name) or [None]
            case Symbol(path, Binding(node=ast.ClassDef() as node)):
                scope = self._index.scopes(path).opened_by[node]
                return self._all(path, self._index.bound(path, scope, name)) or [None]
            case _:
                return [None]

    def _module_member(self, module: Location, name: str) -> list[Target]:
        if module.file:
            bindings = self._index.bound(module.file, self._index.scopes(module.file).module, name)
            if found := self._all(module.file, bindings):
                return found
        if submodule := self._index.submodule(module, name):
            return [submodule]
        return self._starred(module.file, name) if module.file else []

    def _starred(self, path: str, name: str) -> list[Target]:
        if (path, name) in self._under_way or name.startswith("_"):
            return []
        self._under_way.add((path, name))
        found: list[Target] = []
        for imported in reversed(self._index.star_imports(path)):
            module = self._index.locate(path, imported)
            if module and (members := self._module_member(module, name)):
                found = members
                break
        self._under_way.remove((path, name))
        return found
