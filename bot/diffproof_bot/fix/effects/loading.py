"""The modules that an import loads, in the repository and its environment, and their effects."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.imports import imports_of
from diffproof.semantic.index import Index
from diffproof.semantic.library import LibraryFinder, read_installed
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof_bot.fix.effects.statements import Statements, is_standard, run_on_load

# Imported for what they do: hooks, output, codecs, handlers at exit, or a later import in a thread.
_ACTIVE_STANDARD_MODULES = {
    *("__hello__", "__main__", "__phello__", "_strptime", "antigravity", "distutils", "encodings"),
    *(
        "idlelib",
        "multiprocessing",
        "readline",
        "rlcompleter",
        "site",
        "test",
        "this",
        "turtledemo",
    ),
}
# Known to only define things, though their source is too dynamic to show it.
_INERT_PACKAGES = ("annotated_types", "pydantic", "pytest", "typing_extensions")
_DEEPEST = 150


@dataclass(frozen=True)
class Loaded:
    """One module."""

    key: str
    """Its file or, if it has no source to read, its dotted name."""
    index: Index | None = field(default=None, compare=False)
    """The one that reads the file."""
    is_on_the_way: bool = field(default=False, compare=False)
    """A package that is passed only to get to a submodule."""
    is_circular: bool = field(default=False, compare=False)
    """It is needed while it is still loading."""


class Loader:
    """For the imports of one file."""

    def __init__(self, side: Side, path: str, runner: Runner) -> None:
        self._side = side
        self._path = path
        self._runner = runner
        self._packages = {Loaded(paths.join(f, "__init__.py")) for f in paths.ancestors(path)}
        self._effects: dict[Loaded, str | None] = {}

    @cached_property
    def library(self) -> Index:
        environment = self._side.layout.project_of(self._path).environment
        outside = self._side.import_path.outside_folders(environment)
        return Index(read_installed, LibraryFinder([*environment.site_packages, *outside]))

    def named_by(self, imported: Imported) -> list[Loaded]:
        """The module, the packages above it, and the member if that is a module too."""
        return list(self._named(self._side.index, self._path, imported))

    def effect_of(self, imported: Imported, loaded: Iterable[Loaded] = ()) -> str | None:
        """Why the import may do more than bind a name, once these modules are loaded."""
        for module in self._walk(imported, {*self._packages, *loaded}, leaves_home=True):
            if module.is_circular:
                return f"{self._shown(module)} is part of a circle of imports"
            if effect := self._effect(module):
                return effect
        return None

    def own_effect_of(self, imported: Imported, others: Iterable[Imported]) -> str | None:
        """Likewise in the repository's own code, less all that the other imports lead to."""
        seen = set(self._packages)
        for other in others:
            seen.update(self._walk(other, seen, leaves_home=False))
        reached = self._walk(imported, seen, leaves_home=False)
        own = (m for m in reached if m.index is self._side.index and not m.is_circular)
        return next(filter(None, map(self._effect, own)), None)

    def own_files(self, imported: Imported, loaded: Iterable[Loaded]) -> list[str]:
        """Those of the repository that it loads, once these modules are loaded."""
        reached = self._walk(imported, {*self._packages, *loaded}, leaves_home=False)
        return [module.key for module in reached if module.index is self._side.index]

    def leads_back(self, imported: Imported) -> bool:
        reached = self._walk(imported, set(), leaves_home=False)
        return any(module.key == self._path for module in reached)

    def statements(self, index: Index, path: str) -> Statements:
        is_listed = index is self.library or bool(self._side.search.modules_with("__subclasses__"))
        return Statements(index, path, lists_subclasses=is_listed)

    def _walk(self, start: Imported, seen: set[Loaded], *, leaves_home: bool) -> Iterator[Loaded]:
        """In the order of loading. Only if it `leaves_home` are installed packages opened."""
        loading = [Loaded(self._path)]

        def visit(index: Index, importer: str, imported: Imported) -> Iterator[Loaded]:
            self._runner.checkpoint()
            for module in self._named(index, importer, imported):
                if module.is_on_the_way and (module in loading or module in self._packages):
                    continue
                if module in loading or len(loading) > _DEEPEST:
                    yield Loaded(module.key, module.index, is_circular=True)
                elif module not in seen:
                    seen.add(module)
                    yield module
                    if module.index and (leaves_home or module.index is self._side.index):
                        loading.append(module)
                        for inner in module.index.module(module.key).fact(imports_on_load):
                            yield from visit(module.index, module.key, inner)
                        loading.pop()

        return visit(self._side.index, self._path, start)

    def _named(self, index: Index, importer: str, imported: Imported) -> Iterator[Loaded]:
        top, member = imported.module.partition(".")[0], imported.member
        trail = index.finder.trail(importer, imported)
        if not imported.level and not (trail and index is self._side.index):
            if is_standard(top) or top in _INERT_PACKAGES:
                yield from _unread(imported)
                return
            if index is self._side.index:
                yield from self._named(self.library, "", imported)
                return
        found = index.finder.find(importer, imported)
        inner = self._submodules(index, found, member) if found else []
        for location in (*trail, *inner):
            is_on_the_way = location not in inner and (location != found or bool(inner))
            if location.file:
                yield Loaded(location.file, index, is_on_the_way)
        # It may be compiled, generated, or made on demand.
        is_unknown = found and member and found.folders and not inner
        if not found or (is_unknown and not _binds(index, found, member or "")):
            names = list(_unread(imported))
            yield from names[len(trail) - bool(imported.level and trail) :] or names[-1:]

    def _submodules(self, index: Index, package: Location, member: str | None) -> list[Location]:
        names = [member] if member else []
        if package.file and package.folders:
            bindings = index.scopes(package.file).module.bindings
            # `from . import part` in the package's own file binds the name by loading the module.
            if any(not b.imported or b.imported.module for b in bindings.get(member or "", ())):
                return []
            if member == "*":
                nodes = (
                    n for binding in bindings.get("__all__", ()) for n in ast.walk(binding.node)
                )
                names = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
        return list(filter(None, (index.finder.child(package, name) for name in names)))

    def _effect(self, module: Loaded) -> str | None:
        if module not in self._effects:
            self._effects[module] = self._find_effect(module)
        return self._effects[module]

    def _find_effect(self, module: Loaded) -> str | None:
        if module.index is None:
            parts = module.key.split(".")
            if parts[0] in _ACTIVE_STANDARD_MODULES or parts[-1] == "__main__":
                return f"`{module.key}` acts when it is loaded"
            if is_standard(module.key) or parts[0] in _INERT_PACKAGES:
                return None
            return f"there is no source of `{module.key}` to read"
        tree = module.index.module(module.key).tree
        if tree is None or module.key.endswith(".pyi"):
            return f"the code of {self._shown(module)} cannot be read"
        found = self.statements(module.index, module.key).first_effect(tree.body)
        return found and f"line {found.lineno} of {self._shown(module)} runs when it is loaded"

    def _shown(self, module: Loaded) -> str:
        is_installed = module.index is not self._side.index
        return "/".join(module.key.split("/")[-2:]) if is_installed else module.key


def stems_of(location: Location | None) -> list[str]:
    if location is None:
        return []
    return [paths.stem(location.file)] if location.file else list(location.folders)


def imports_on_load(module: Module) -> list[Imported]:
    run = set(run_on_load(module.tree.body if module.tree else []))
    found = (found for found in imports_of(module) if found.statement in run)
    return [with_star(each.imported, each.alias) for each in found]


def with_star(imported: Imported, alias: ast.alias) -> Imported:
    """`import *` may load submodules, so here it is not the same as importing the package."""
    return Imported(imported.module, imported.level, "*") if alias.name == "*" else imported


def _binds(index: Index, package: Location, name: str) -> bool:
    if name == "*" or index.member(package, name) != [None]:
        return True
    return bool(package.file and name in index.scopes(package.file).module.bindings)


def _unread(imported: Imported) -> Iterator[Loaded]:
    """A member that is not spelt like a class or a constant may be a submodule."""
    member = imported.member or ""
    parts = [*imported.module.split("."), *([member] if member.islower() else [])]
    for name in accumulate(filter(None, parts), lambda above, part: f"{above}.{part}"):
        yield Loaded("." * imported.level + name)
