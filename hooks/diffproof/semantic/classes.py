"""Classes and what they inherit, across modules and into installed packages."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from diffproof.project.environment import Environment
from diffproof.semantic.index import External, Index, Symbol, Target
from diffproof.semantic.library import LibraryFinder, read_installed
from diffproof.semantic.scopes import Binding, Scope
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import statements

# Bases that we know without reading them, whether or not they are installed.
PYDANTIC_MODELS = (
    "pydantic.BaseModel",
    "pydantic.main.BaseModel",
    "pydantic.RootModel",
    "pydantic.v1.BaseModel",
    "pydantic_settings.BaseSettings",
)


@dataclass(frozen=True)
class Class:
    path: str
    node: ast.ClassDef
    index: Index = field(compare=False)

    @property
    def scope(self) -> Scope:
        return self.index.scopes(self.path).opened_by[self.node]

    def resolve(self, node: ast.expr) -> list[Target]:
        """What a base or decorator stands for, with its arguments left off."""
        while isinstance(node, ast.Subscript):
            node = node.value
        return self.index.resolve(self.path, node)


@dataclass
class Ancestry:
    classes: list[Class] = field(default_factory=list[Class])
    """The class itself, then every ancestor that could be read, each before its own bases."""
    external: set[str] = field(default_factory=set[str])
    """The names under which ancestors from outside the repository were imported."""
    complete: bool = True
    """False if some base could not be resolved."""


class Hierarchy:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._libraries: dict[Environment, Index] = {}
        self._ancestries: dict[Class, Ancestry] = {}

    def classes_in(self, path: str) -> Iterator[Class]:
        index = self._side.index
        if "class" in index.module(path).text and (tree := index.module(path).tree):
            yield from (
                Class(path, n, index) for n in statements(tree) if isinstance(n, ast.ClassDef)
            )

    def classes_in_files_with(self, word: str) -> Iterator[Class]:
        for module in self._side.search.modules_with(word):
            yield from self.classes_in(module.path)

    def named(self, name: str, seen_from: str) -> list[Class]:
        """The classes that a dotted name stands for, as a file would import it."""
        return self._classes(self._side.index, self._side.index.lookup(seen_from, name), seen_from)

    def ancestry(self, start: Class) -> Ancestry:
        if start not in self._ancestries:
            result = Ancestry()
            try:
                self._visit(start, result, {start}, start.path)
            except RecursionError:
                result = Ancestry([start], complete=False)
            self._ancestries[start] = result
        return self._ancestries[start]

    def _visit(self, current: Class, result: Ancestry, seen: set[Class], origin: str) -> None:
        for base in reversed(current.node.bases):
            for target in current.resolve(base):
                if isinstance(target, External):
                    result.external.add(target.name)
                    if _is_well_known(target.name):
                        continue
                parents = self._classes(current.index, [target], origin)
                result.complete &= bool(parents) and parents != [current]
                for parent in parents:
                    if parent not in seen:
                        seen.add(parent)
                        self._visit(parent, result, seen, origin)
        result.classes.insert(0, current)

    def _classes(self, index: Index, targets: list[Target], origin: str) -> list[Class]:
        found: list[Class] = []
        for target in targets:
            match target:
                case Symbol(path, Binding(node=ast.ClassDef() as node)):
                    found.append(Class(path, node, index))
                case External(name) if index is self._side.index:
                    library = self._library(self._side.layout.project_of(origin).environment)
                    found += self._classes(library, library.lookup("", name), origin)
                case _:
                    pass
        return found

    def _library(self, environment: Environment) -> Index:
        if environment not in self._libraries:
            outside = self._side.import_path.outside_folders(environment)
            finder = LibraryFinder([*environment.site_packages, *outside])
            self._libraries[environment] = Index(read_installed, finder)
        return self._libraries[environment]


def members(scope: Scope) -> dict[str, list[Binding]]:
    """What a class body binds, and what its methods assign on the instance."""
    return {
        name: scope.bindings.get(name, []) + scope.instance_attributes.get(name, [])
        for name in {**scope.instance_attributes, **scope.bindings}
    }


def _is_well_known(name: str) -> bool:
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top == "typing_extensions" or name in PYDANTIC_MODELS
