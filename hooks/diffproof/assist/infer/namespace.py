"""How one file can refer to a class: by a name that it has, or by one that it must import."""

import ast
import builtins
import keyword
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.assist.infer import standard_library
from diffproof.assist.infer.preamble import NewImport, Preamble
from diffproof.assist.infer.proposal import Named
from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.semantic.imports import imports_of
from diffproof.semantic.index import External, Symbol, Target
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding, Imported, Scope
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import last_name

_KEEP_THE_CLASS = ("dataclass", "define", "final", "frozen", "total_ordering", "unique")


class UnspellableError(Exception):
    """No expression in this place can stand for the class."""


@dataclass(frozen=True)
class Place:
    scope: Scope
    line: int


@dataclass(frozen=True)
class Reference:
    text: str
    evaluable: bool
    """It is sure to be defined when the `def` statement runs."""
    is_class: bool = True
    """At run time too, so that `|` works on it."""


class Namespace:
    def __init__(self, side: Side, path: str) -> None:
        self._side = side
        self._path = path
        self._module = side.index.module(path)
        self._top = self._module.scopes.module
        self.preamble = Preamble(self._module)
        self._added: dict[str, object] = {}
        self._meanings: dict[Binding, list[Target]] = {}

    def refer(self, named: Named, place: Place) -> Reference:
        if named.path is not None:
            return self._to_own(named.path, named.name, place)
        outer, dot, inner = named.name.partition(".")
        found = self._to_external(named.module, outer, place)
        return replace(found, text=found.text + dot + inner)

    def at_run_time(self, typing_name: str) -> str:
        """A name of `typing`, for the end of the preamble."""
        place = Place(self._top, self.preamble.end)
        found = self._to_external("typing", typing_name, place)
        if not found.evaluable:
            found = self._import("typing", typing_name, typing_only=False)
        return found.text

    def claim(self, name: str, meaning: object) -> bool:
        """Take a name for the top level, unless it means something else anywhere in the file."""
        return (
            not self._is_taken(name, meaning) and self._added.setdefault(name, meaning) == meaning
        )

    def is_defined(self, binding: Binding, place: Place) -> bool:
        is_unconditional = binding.node in self._top_statements
        return is_unconditional and (binding.node.end_lineno or 0) < place.line

    def _to_external(self, module: str, name: str, place: Place) -> Reference:
        if module == "builtins":
            if not hasattr(builtins, name):
                raise UnspellableError  # Such as `function`, which only the stubs have.
            if not self._bindings(name, place.scope) and name not in self._submodules:
                return Reference(name, evaluable=True)
        is_shadowed = self._side.index.finder.find(self._path, Imported(module)) is not None
        dependable = standard_library.is_dependable(module, name) and not is_shadowed
        found: list[Reference] = []
        for dotted in standard_library.synonyms(f"{module}.{name}"):
            owner, _, member = dotted.rpartition(".")
            found += self._names_for(External(dotted), place)
            found += (
                Reference(f"{name.text}.{member}", name.evaluable and dependable)
                for name in self._names_for(External(owner), place)
            )
        best = _best(found) or self._import(module, name, typing_only=not dependable)
        return replace(best, is_class=dependable)

    def _to_own(self, path: str, qualified_name: str, place: Place) -> Reference:
        outer, inner = self._outermost_class(path, qualified_name)
        found = list(self._names_for(Symbol(path, outer), place))
        if not found and (path == self._path or outer.scope.parent):
            raise UnspellableError
        if not found and (module := self._side.index.finder.find(self._path, self._route(path))):
            # In an import cycle, the module may be only half run.
            names = self._names_for(module, place)
            found = [Reference(f"{name.text}.{outer.name}", evaluable=False) for name in names]
        best = _best(found)
        if best is None:
            route = self._route(path)
            module_name = "." * route.level + route.module
            best = self._import(module_name, outer.name, typing_only=True)
        decorators = outer.node.decorator_list if isinstance(outer.node, ast.ClassDef) else []
        is_class = not inner and all(
            last_name(node.func if isinstance(node, ast.Call) else node) in _KEEP_THE_CLASS
            for node in decorators
        )
        return Reference(best.text + inner, best.evaluable, is_class)

    def _outermost_class(self, path: str, qualified_name: str) -> tuple[Binding, str]:
        """The class that has a name of its own, and the attributes that lead on from it."""
        scopes = self._side.index.scopes(path).opened_by.values()
        classes = (scope for scope in scopes if isinstance(scope.node, ast.ClassDef))
        scope = next((inner for inner in classes if inner.qualified_name == qualified_name), None)
        while scope and scope.parent and isinstance(scope.parent.node, ast.ClassDef):
            scope = scope.parent
        if scope and scope.parent and isinstance(scope.node, ast.ClassDef):
            for binding in scope.parent.bindings.get(scope.node.name, []):
                if binding.node is scope.node:
                    return binding, qualified_name.removeprefix(scope.qualified_name)
        raise UnspellableError

    def _route(self, path: str) -> Imported:
        """The import that reaches a file of the repository, in the style of this file."""
        if paths.is_test(path) and not paths.is_test(self._path):
            raise UnspellableError  # Tests are rarely installed with the code.
        stem = paths.stem(path)
        absolute = [Imported(self._side.import_path.module_name(path))]
        relative: list[Imported] = []
        for level, folder in enumerate(paths.ancestors(self._path), start=1):
            if paths.is_within(stem, folder):
                name = stem.removeprefix(folder).lstrip("/").replace("/", ".")
                in_package = is_package(self._side.snapshot, folder)
                relative.append(Imported(name, level if in_package else 0))
                break
        is_relative = any(found.imported.level for found in imports_of(self._module))
        for route in [*relative, *absolute] if is_relative else [*absolute, *relative]:
            found = self._side.index.finder.find(self._path, route)
            parts = route.module.split(".") if route.module else []
            is_valid = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
            if is_valid and found and found.file == path:
                return route
        raise UnspellableError

    def _names_for(self, target: Target, place: Place) -> Iterator[Reference]:
        """The names in sight that stand for the target, and for nothing else."""
        names: list[str] = []
        scope = place.scope
        while scope:
            names += scope.bindings
            scope = scope.parent
        if isinstance(target, Symbol):
            names.append(target.binding.name)  # It may come with a star.
        for name in dict.fromkeys(names):
            bindings = self._bindings(name, place.scope)
            if bindings and all(self._meaning(binding) == [target] for binding in bindings):
                yield Reference(name, any(self.is_defined(binding, place) for binding in bindings))
        for dotted in self._dotted_imports:
            bindings = place.scope.lookup(dotted.name.partition(".")[0])
            is_module = all(isinstance(binding.node, ast.Import) for binding in bindings)
            if is_module and self._meaning(dotted) == [target]:
                yield Reference(dotted.name, self.is_defined(dotted, place))

    def _bindings(self, name: str, scope: Scope) -> list[Binding]:
        if found := scope.lookup(name):
            return found
        starred = (
            Binding(name, self._top, ast.Pass(), imported=replace(star, member=name))
            for star in self._top.star_imports
            if self._side.index.finder.find(self._path, star) and not name.startswith("_")
        )
        return [binding for binding in starred if any(self._meaning(binding))]

    def _meaning(self, binding: Binding) -> list[Target]:
        if not binding.imported:  # A variable that holds a class is not a type.
            return [Symbol(self._path, binding)]
        if binding not in self._meanings:
            targets = self._side.index.follow(Symbol(self._path, binding))
            self._meanings[binding] = list(dict.fromkeys(targets))
        return self._meanings[binding]

    def _import(self, module: str, name: str, *, typing_only: bool) -> Reference:
        meaning = Imported(module.lstrip("."), len(module) - len(module.lstrip(".")), name)
        if self.claim(name, meaning):
            text, member = name, name
        elif module.isidentifier() and self.claim(module, Imported(module)):
            text, member = f"{module}.{name}", None
        else:
            text = f"{name}_"
            while not self.claim(text, meaning):
                text += "_"
            member = f"{name} as {text}"
        self.preamble.imports.add(NewImport(module, member, typing_only))
        return Reference(text, evaluable=not typing_only)

    def _is_taken(self, name: str, meaning: object) -> bool:
        if hasattr(builtins, name) or name in self._submodules:
            return True
        for path in (self._path, *self._star_importers):
            scopes = self._side.index.scopes(path)
            bindings = [b for s in scopes.opened_by.values() for b in s.bindings.get(name, [])]
            if any(binding.imported != meaning for binding in bindings):
                return True
            # A name that is used and never bound comes from a star import, or is put in from afar.
            is_mentioned = not bindings and name in self._side.snapshot.text(path)
            if is_mentioned and any(
                isinstance(n, ast.Name) and n.id == name for n in scopes.around
            ):
                return True
        return bool(self._bindings(name, self._top)) and name not in self._top.bindings

    @cached_property
    def _top_statements(self) -> set[ast.AST]:
        return set(ast.iter_child_nodes(self._top.node))

    @cached_property
    def _dotted_imports(self) -> list[Binding]:
        """`import a.b` binds `a`, but also makes `a.b` a name."""
        return [
            Binding(found.alias.name, self._top, found.statement, imported=found.imported)
            for found in imports_of(self._module)
            if isinstance(found.statement, ast.Import) and not found.deferred
            if "." in found.alias.name and not found.alias.asname
        ]

    @cached_property
    def _submodules(self) -> set[str]:
        """They share a package's namespace."""
        is_init = paths.name(self._path) == "__init__.py"
        return set(self._side.import_path.names_in(paths.parent(self._path)) if is_init else ())

    @cached_property
    def _star_importers(self) -> list[str]:
        """The files that would get our new names too."""
        if "__all__" in self._top.bindings:
            return []
        index, snapshot = self._side.index, self._side.snapshot
        return [
            path
            for path in snapshot.sources
            if "import *" in snapshot.text(path)
            for star in index.scopes(path).module.star_imports
            if (index.finder.find(path, star) or Location(None)).file == self._path
        ]


def _best(references: list[Reference]) -> Reference | None:
    return min(references, key=lambda ref: (not ref.evaluable, "." in ref.text), default=None)
