"""The projects in one snapshot, each with its settings and environment."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.discovery import Environments
from diffproof.project.environment import Environment
from diffproof.project.manifest import Manifest, PythonVersion, read_manifest
from diffproof.project.ruff_settings import RuffSettings, read_ruff_settings
from diffproof.project.settings import SettingsMap

_PROJECT_MARKERS = {
    ".importlinter",
    "Pipfile",
    "environment.yaml",
    "environment.yml",
    "pyproject.toml",
    "requirements.txt",
    "setup.cfg",
    "setup.py",
}


@dataclass(frozen=True)
class ToolHints:
    """What a type checker's settings say about their project, which every check can use."""

    environment: str | None = None
    search_paths: tuple[tuple[str, str], ...] = ()
    """Pairs of a folder, and a root in which the code within that folder finds its imports."""
    python: PythonVersion | None = None
    files: tuple[str, ...] = ()
    """Where they came from."""
    error: SettingsError | None = None
    """Why the settings could not be read."""


ReadHints = Callable[[Snapshot], Mapping[str, ToolHints]]
"""Gives the hints by folder. It comes from the type check, which knows the tools."""


@dataclass(frozen=True, eq=False)
class Project:
    """A folder with packaging files or an environment. What it lacks comes from the one above."""

    manifest: Manifest
    parent: "Project | None"
    environment: Environment
    hints: ToolHints
    oldest_python: PythonVersion | None

    @property
    def folder(self) -> str:
        return self.manifest.folder

    @property
    def lineage(self) -> list["Project"]:
        return [self, *(self.parent.lineage if self.parent else [])]


class Layout:
    def __init__(
        self,
        snapshot: Snapshot,
        environments: Environments,
        settings: SettingsMap,
        hints: Mapping[str, ToolHints],
    ) -> None:
        self.snapshot = snapshot
        self.environments = environments
        self.settings = settings
        self.hints = hints
        self.projects: dict[str, Project] = {}
        self._ruff: dict[str, RuffSettings | None] = {}
        self._decider = snapshot
        self._path_in_decider: Callable[[str], str | None] = lambda path: path
        markers = (path for path in snapshot.tree if paths.name(path) in _PROJECT_MARKERS)
        for folder in sorted({"", *map(paths.parent, markers), *hints}):
            self._consider(folder)

    def defer_to(self, other: Snapshot, path_there: Callable[[str], str | None]) -> None:
        """Let another side of the change decide which tools apply here."""
        self._decider, self._path_in_decider = other, path_there

    def deciding_place(self, path: str) -> tuple[Snapshot, str]:
        """The side that decides which tools a file gets, and the file's path there."""
        return self._decider, self._path_in_decider(path) or path

    @cached_property
    def sources(self) -> Collection[str]:
        """In order."""
        found = self.snapshot.sources
        if any(settings.exclude for settings in self.settings.by_folder.values()):
            found = (path for path in found if not self.settings.excludes(path))
        return dict.fromkeys(found).keys()

    def project_of(self, path: str) -> Project:
        folder = next((above for above in paths.ancestors(path) if above in self.projects), "")
        return self.projects[folder]

    def ruff_settings(self, path: str) -> RuffSettings | None:
        for folder in paths.ancestors(path):
            if folder not in self._ruff:
                self._ruff[folder] = read_ruff_settings(self.snapshot, folder)
            if self._ruff[folder]:
                return self._ruff[folder]
        return None

    def _consider(self, folder: str) -> None:
        manifest = read_manifest(self.snapshot, folder)
        parent = self.project_of(folder) if folder else None
        hints = self.hints.get(folder)
        environment = self.environments.own(manifest, hints.environment if hints else None)
        if parent is None:
            self.projects[folder] = Project(
                manifest,
                None,
                environment or self.environments.ambient,
                hints or ToolHints(),
                manifest.oldest_python,
            )
        elif (
            manifest.is_package
            or hints
            or paths.join(folder, ".importlinter") in self.snapshot
            or environment not in (None, parent.environment)
        ):
            self.projects[folder] = Project(
                manifest,
                parent,
                environment or parent.environment,
                hints or parent.hints,
                manifest.oldest_python or parent.oldest_python,
            )
