"""Where each project finds its imports: its own roots, other projects, or the environment."""

import sys
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cache, cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from diffproof.git import paths
from diffproof.project.environment import Environment
from diffproof.project.layout import Layout, Project
from diffproof.project.manifest import is_package

_NO_NAMES = frozenset[str]()


class ImportPath:
    def __init__(
        self,
        layout: Layout,
        work_trees: Sequence[Path],
        imported_by: Callable[[str], Iterable[str]],
    ) -> None:
        """`imported_by` gives the top-level names that a file imports."""
        self._imported_by = imported_by
        self.sides: Sequence[ImportPath] = [self]
        """Every side of the change. A name that one of them owns is first-party on all."""
        self._layout = layout
        self._snapshot = layout.snapshot
        self._work_trees = work_trees
        self._search_roots: dict[Project, tuple[str, ...]] = {}
        self._installed: dict[Environment, set[str]] = {}
        self.installed_copies = cache(self._installed_copies)
        self._editable_roots = cache(self._linked_roots)
        self.outside_folders = cache(self._outside_folders)

    def search_roots(self, project: Project) -> tuple[str, ...]:
        """The folders in which the project's absolute imports are found, in order."""
        if project not in self._search_roots:
            roots = [*self._own_roots(project), *self._borrowed_roots(project)]
            self._search_roots[project] = tuple(dict.fromkeys(roots))
        return self._search_roots[project]

    def module_name(self, path: str) -> str:
        """The dotted name under which a file is imported."""
        roots = self.search_roots(self._layout.project_of(path))
        holders = (root for root in roots if paths.is_within(path, root))
        inner = paths.relative(path, max(holders, key=len, default=""))
        return (paths.stem(inner) or "__init__").replace("/", ".")

    def names_in(self, root: str) -> Set[str]:
        """The top-level names that can be imported from a folder."""
        return self._names_by_folder.get(root, _NO_NAMES)

    def is_installed(self, name: str, environment: Environment) -> bool:
        """Whether the standard library or a third party provides this top-level name."""
        if environment not in self._installed:
            folders = [*environment.site_packages, *self.outside_folders(environment)]
            copies = self.installed_copies(environment)
            self._installed[environment] = {
                entry.name.partition(".")[0].removesuffix("-stubs")
                for folder in folders
                for entry in folder.iterdir()
                if entry not in copies
            }
        return name in sys.stdlib_module_names or name in self._installed[environment]

    def foreign_names(self) -> set[str]:
        """The top-level names that our own code imports, and neither has nor gets from Python."""
        sources = self._layout.sources
        parts = {part.partition(".")[0] for path in sources for part in path.split("/")}
        return self._imported_names(sources) - parts - sys.stdlib_module_names

    def _installed_copies(self, environment: Environment) -> set[Path]:
        names = {
            project.manifest.name
            for side in self.sides
            for project in side._layout.projects.values()
            if project.manifest.name and not paths.is_test(f"{project.folder}/")
        }
        return environment.copies_of(self._work_trees[0], names)

    def _outside_folders(self, environment: Environment) -> list[Path]:
        """What the environment's .pth files add, less what leads into a checkout of ours."""
        return [
            f for f in environment.linked_folders if self._as_own_folder(f, environment) is None
        ]

    def leads_home(self, entry: Path, environment: Environment) -> bool:
        """Whether an entry of site-packages is a link into a checkout, as flit makes them."""
        return entry.is_symlink() and self._as_own_folder(entry.resolve(), environment) is not None

    def _as_own_folder(self, folder: Path, environment: Environment) -> str | None:
        if folder.is_relative_to(environment.prefix.resolve()) and environment.dedicated:
            return None
        for work_tree in self._work_trees:
            if folder.is_relative_to(work_tree):
                return paths.join(folder.relative_to(work_tree).as_posix())
        return None

    @cached_property
    def _names_by_folder(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for path in self._snapshot.python_files:
            folder, _, file = path.rpartition("/")
            name = file.rpartition(".")[0] if file.endswith(paths.IMPORTABLE_SUFFIXES) else None
            while name is not None:
                is_new = folder not in names
                names.setdefault(folder, set()).update([name] if name.isidentifier() else ())
                folder, _, name = folder.rpartition("/") if is_new and folder else ("", "", None)
        return names

    def _own_roots(self, project: Project) -> list[str]:
        hinted = project.hints.search_paths
        extra = (root for folder, root in hinted if paths.is_within(project.folder, folder))
        roots = [*project.manifest.source_roots, *extra]
        return [root for root in roots if root in self._snapshot.folders]

    def _linked_roots(self, environment: Environment) -> list[str]:
        roots = (self._as_own_folder(folder, environment) for folder in environment.linked_folders)
        return [root for root in roots if root is not None]

    @cached_property
    def _source_roots(self) -> set[str]:
        manifests = (project.manifest for project in self._layout.projects.values())
        return {root for manifest in manifests for root in manifest.source_roots}

    @cached_property
    def _offered_names(self) -> set[str]:
        """The top-level names of all projects."""
        return set[str]().union(*map(self.names_in, self._source_roots))

    def _borrowed_roots(self, project: Project) -> list[str]:
        """The roots of other projects, and of editable installs, that this project imports."""
        editable = self._editable_roots(project.environment)
        own = self._own_roots(project)
        if self._source_roots.union(editable).issubset(own):
            return []
        imported = self._imported_names(self._files_by_project.get(project, []))
        offered = self._offered_names.union(*map(self.names_in, editable))
        if not (sought := (imported & offered) - self._owned_names(project)):
            return []
        wanted = project.manifest.dependencies
        others = [other for other in self._layout.projects.values() if other is not project]
        declared = [other for other in others if other.manifest.name in wanted.names]
        # From the surest source to the least sure; the first that has a name supplies it.
        tiers = [
            [root for other in declared for root in other.manifest.source_roots],
            editable,
            [root for other in project.lineage[1:] for root in other.manifest.source_roots],
            [root for other in others for root in other.manifest.source_roots],
        ]
        tiers = [[root for root in dict.fromkeys(tier) if root not in own] for tier in tiers]
        borrowed: list[str] = []
        for name in sorted(sought):
            for tier in tiers:
                holders = [root for root in tier if name in self.names_in(root)]
                shared = all(self._is_namespace(root, name) for root in holders)
                if not holders or (self.is_installed(name, project.environment) and not shared):
                    continue
                if tier is tiers[-1] and canonicalize_name(name) in wanted.names:
                    holders = [r for r in holders if self._layout.project_of(f"{r}/") in declared]
                if len(holders) == 1 or shared:
                    borrowed += holders
                if not shared:
                    break
        return borrowed

    def _is_namespace(self, root: str, name: str) -> bool:
        folder = paths.join(root, name)
        return folder in self._snapshot.folders and not is_package(self._snapshot, folder)

    def _owned_names(self, project: Project) -> set[str]:
        """Names that the project has, or had, and so must not get from a namesake elsewhere."""
        return {
            name
            for side in self.sides
            if (twin := side._layout.projects.get(project.folder))
            for root in side._own_roots(twin)
            for name in side.names_in(root)
            if not side._is_namespace(root, name) and not self._moved_away(side, root, name)
        }

    def _moved_away(self, side: "ImportPath", root: str, name: str) -> bool:
        """Whether this side has the name, not at `root`, but at a root where `side` lacks it."""
        return name not in self.names_in(root) and any(
            name in self.names_in(other) and name not in side.names_in(other)
            for project in self._layout.projects.values()
            for other in project.manifest.source_roots
        )

    def _imported_names(self, files: Iterable[str]) -> set[str]:
        return set[str]().union(*map(self._imported_by, files))

    @cached_property
    def _files_by_project(self) -> dict[Project, list[str]]:
        files: dict[Project, list[str]] = {}
        for path in self._snapshot.python_files:
            files.setdefault(self._layout.project_of(path), []).append(path)
        return files
