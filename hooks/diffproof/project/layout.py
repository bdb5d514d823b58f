"""The projects in one snapshot, each with its settings and environment."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.discovery import Environments
from diffproof.project.environment import Environment
from diffproof.project.manifest import Manifest, PythonVersion, read_manifest
from diffproof.project.pyright_settings import PyrightSettings, read_pyright_settings
from diffproof.project.ruff_settings import RuffSettings, read_ruff_settings
from diffproof.project.settings import SettingsMap

_PROJECT_MARKERS = {
    ".importlinter",
    "Pipfile",
    "environment.yaml",
    "environment.yml",
    "pyproject.toml",
    "pyrightconfig.json",
    "requirements.txt",
    "setup.cfg",
    "setup.py",
}


@dataclass(frozen=True, eq=False)
class Project:
    """A folder with packaging files or an environment. What it lacks comes from the one above."""

    manifest: Manifest
    parent: "Project | None"
    environment: Environment
    pyright: PyrightSettings
    oldest_python: PythonVersion | None

    @property
    def folder(self) -> str:
        return self.manifest.folder

    @property
    def lineage(self) -> list["Project"]:
        return [self, *(self.parent.lineage if self.parent else [])]


class Layout:
    def __init__(
        self, snapshot: Snapshot, environments: Environments, settings: SettingsMap
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.settings_errors: dict[str, SettingsError] = {}
        """Pyright settings that could not be read, by their project's folder."""
        self.projects: dict[str, Project] = {}
        self._ruff: dict[str, RuffSettings | None] = {}
        markers = (
            path
            for path, entry in snapshot.tree.items()
            if paths.name(path) in _PROJECT_MARKERS
            if not (entry.context and paths.name(path) == "pyrightconfig.json")
        )
        for folder in sorted({"", *map(paths.parent, markers)}):
            self._consider(folder, environments)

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

    def _consider(self, folder: str, environments: Environments) -> None:
        manifest = read_manifest(self.snapshot, folder)
        parent = self.project_of(folder) if folder else None
        try:
            pyright = read_pyright_settings(self.snapshot, manifest)
        except SettingsError as error:
            self.settings_errors[folder] = error
            pyright = PyrightSettings(folder, {})
        environment = environments.own(manifest, pyright.venv if pyright else None)
        if parent is None:
            self.projects[folder] = Project(
                manifest,
                None,
                environment or environments.ambient,
                pyright or PyrightSettings(folder, {}),
                manifest.oldest_python,
            )
        elif (
            manifest.is_package
            or pyright
            or paths.join(folder, ".importlinter") in self.snapshot
            or environment not in (None, parent.environment)
        ):
            self.projects[folder] = Project(
                manifest,
                parent,
                environment or parent.environment,
                pyright or parent.pyright,
                manifest.oldest_python or parent.oldest_python,
            )
