"""From the name in an import statement to a file of the repository."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.git import paths
from diffproof.project.import_path import ImportPath
from diffproof.project.layout import Layout
from diffproof.project.manifest import is_package
from diffproof.semantic.scopes import Imported


@dataclass(frozen=True)
class Location:
    """A module: its file, the folders of its submodules, or both."""

    file: str | None
    folders: tuple[str, ...] = ()


class Finder(ABC):
    def __init__(self) -> None:
        self._trails: dict[tuple[str, str, int], list[Location]] = {}

    def find(self, importer: str, imported: Imported) -> Location | None:
        trail = self.trail(importer, imported)
        depth = len(imported.module.split(".")) if imported.module else 0
        return trail[-1] if len(trail) == depth + bool(imported.level) and trail else None

    def trail(self, importer: str, imported: Imported) -> list[Location]:
        """Each package on the way to the module, as far as they exist."""
        key = (paths.parent(importer), imported.module, imported.level)
        if key not in self._trails:
            self._trails[key] = list(self._walk(importer, imported))
        return self._trails[key]

    def child(self, package: Location, name: str) -> Location | None:
        namespace: list[str] = []
        for folder in package.folders:
            inner = paths.join(folder, name)
            if file := self._existing(f"{inner}/__init__"):
                return Location(file, (inner,))
            if file := self._existing(inner):
                return Location(file)
            if self._is_namespace(folder, name):
                namespace.append(inner)
        return Location(None, tuple(namespace)) if namespace else None

    def _walk(self, importer: str, imported: Imported) -> Iterator[Location]:
        names = imported.module.split(".") if imported.module else []
        if imported.level:
            above = list(paths.ancestors(importer))[imported.level - 1 :]
            current = (
                Location(self._existing(paths.join(above[0], "__init__")), (above[0],))
                if above
                else None
            )
        else:
            current = self._top_level(importer, names.pop(0)) if names else None
        while current:
            yield current
            current = self.child(current, names.pop(0)) if names else None

    def _existing(self, stem: str) -> str | None:
        files = (stem + suffix for suffix in paths.IMPORTABLE_SUFFIXES)
        return next((file for file in files if self._is_file(file)), None)

    @abstractmethod
    def _top_level(self, importer: str, name: str) -> Location | None: ...

    @abstractmethod
    def _is_file(self, path: str) -> bool: ...

    @abstractmethod
    def _is_namespace(self, folder: str, name: str) -> bool: ...


class RepositoryFinder(Finder):
    def __init__(self, layout: Layout, import_path: ImportPath) -> None:
        super().__init__()
        self._layout = layout
        self._import_path = import_path
        self._snapshot = layout.snapshot

    def _top_level(self, importer: str, name: str) -> Location | None:
        project = self._layout.project_of(importer)
        found = self.child(Location(None, self._import_path.search_roots(project)), name)
        if found and (found.file or name not in sys.stdlib_module_names):
            return found
        if self._import_path.is_installed(name, project.environment):
            return None
        # Python puts a script's own folder on the path, and pytest does the same for a test.
        beside = tuple(
            folder
            for folder in paths.ancestors(importer)
            if paths.is_within(folder, project.folder) and not is_package(self._snapshot, folder)
        )
        found = self.child(Location(None, beside), name)
        return None if found == Location(importer) else found

    def _is_file(self, path: str) -> bool:
        return path in self._snapshot.python_files

    def _is_namespace(self, folder: str, name: str) -> bool:
        return name in self._import_path.names_in(folder)
