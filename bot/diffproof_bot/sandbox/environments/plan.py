"""All that must be installed for one project's tests. Files are parsed; none is run."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from diffproof import config
from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.project.dependencies import Dependency, address_in
from diffproof.project.layout import Layout, Project
from diffproof.tables import dig, items, strings, table_of
from diffproof_bot.sandbox.environments.declarations import Declarations
from diffproof_bot.sandbox.environments.locks import locked_versions
from diffproof_bot.sandbox.environments.needs import (
    Constraint,
    Local,
    Need,
    local,
    needs_of,
    parsed,
)

_USUAL_GROUPS = (("test", "tests", "testing"), ("dev", "develop", "development"))


@dataclass(frozen=True)
class Wanted:
    """The lines that uv is given."""

    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    provided: tuple[str, ...] = ()
    """Names that the repository supplies, so that no index may."""


@dataclass(frozen=True)
class Plan:
    packages: Wanted
    build_tools: Wanted
    installed: tuple[str, ...]
    """The folders of the repository's own projects."""
    metadata: str


def plan_for(layout: Layout, project: Project, settings: config.Sandbox, *, pytest: bool) -> Plan:
    planner = _Planner(layout)
    main = planner.declared(project.folder)
    planner.add(main, [Local(project.folder)])
    planner.add_declared(main, main.dependencies.in_runtime_files())
    lineage = [planner.declared(one.folder) for one in project.lineage]
    planner.add_declared(*_for_tests(lineage, settings))
    if pytest:
        planner.add(main, [Requirement("pytest")])
    locked = locked_versions(layout.snapshot, project.folder, main.name)
    planner.constraints.update([pin for pin in locked if not planner.rules_out(pin)])
    planner.constraints.update(_uv_setting(lineage, "constraint-dependencies"))
    ours = [planner.declared(folder) for folder in sorted(planner.extras)]
    installed = [one for one in ours if one.is_installable and settings.install]
    provided = sorted(one.name for one in ours if one.name)
    constraints = (
        one for one in planner.constraints if canonicalize_name(one.name) not in provided
    )
    overrides = _uv_setting(lineage, "override-dependencies")
    return Plan(
        Wanted(
            _lines(planner.requirements), _lines(constraints), _lines(overrides), tuple(provided)
        ),
        Wanted(_lines(need for one in installed for need in one.to_build())),
        tuple(one.folder for one in installed),
        repr([one.metadata for one in installed]),
    )


def _for_tests(
    lineage: list[Declarations], settings: config.Sandbox
) -> tuple[Declarations, list[Dependency]]:
    """From the nearest project that says. A name that one side lacks is no error."""
    for project in lineage:
        for names in _USUAL_GROUPS if settings.dependencies is None else [settings.dependencies]:
            if needs := [need for name in names for need in project.dependencies.named(name)]:
                return project, needs
    return lineage[0], []


def _uv_setting(lineage: list[Declarations], key: str) -> list[Requirement]:
    return [
        parsed(line, one.source)
        for one in lineage
        for line in strings(dig(one.pyproject, "tool", "uv", key))
    ]


def _lines(requirements: Iterable[Requirement]) -> tuple[str, ...]:
    return tuple(sorted(set(map(str, requirements))))


class _Planner:
    def __init__(self, layout: Layout) -> None:
        self.requirements: set[Requirement] = set()
        self.constraints: set[Requirement] = set()
        self.extras: dict[str, set[str]] = {}
        """Those taken so far, for each of the repository's projects that is needed."""
        self._snapshot = layout.snapshot
        self._declared: dict[str, Declarations] = {}
        self._folders = {
            project.manifest.name: folder
            for folder, project in sorted(layout.projects.items(), reverse=True)
            if not paths.is_test(f"{folder}/")
        }

    def declared(self, folder: str) -> Declarations:
        if folder not in self._declared:
            self._declared[folder] = Declarations(self._snapshot, folder)
        return self._declared[folder]

    def add_declared(self, owner: Declarations, dependencies: Iterable[Dependency]) -> None:
        self.add(owner, needs_of(self._snapshot, dependencies))

    def add(self, owner: Declarations, needs: Iterable[Need]) -> None:
        for need in needs:
            match self._located(need, owner) if isinstance(need, Requirement) else need:
                case Constraint(requirement):
                    requirement.extras = set()
                    self.constraints.add(requirement)
                case Local() as project:
                    self._add_project(project, owner)
                case requirement:
                    self.requirements.add(requirement)

    def rules_out(self, pin: Requirement) -> bool:
        """A requirements file need not agree with the lock, and is what the tests asked for."""
        name, versions = canonicalize_name(pin.name), [one.version for one in pin.specifier]
        return any(
            canonicalize_name(one.name) == name
            and (not one.marker or "==" in str(one.specifier))
            and not all(one.specifier.contains(version, prereleases=True) for version in versions)
            for one in (*self.requirements, *self.constraints)
        )

    def _add_project(self, wanted: Local, owner: Declarations) -> None:
        if wanted.folder not in self._snapshot.folders:
            raise SettingsError(
                f"{owner.folder or 'The project'} needs {wanted.folder}, which is no folder in git",
                'With bubblewrap, `sandbox.environment = "own"` can use it.',
            )
        project = self.declared(wanted.folder)
        if wanted.folder not in self.extras:
            self.extras[wanted.folder] = set()
            self.add_declared(project, project.dependencies.to_run())
        for extra in wanted.extras - self.extras[wanted.folder]:
            self.extras[wanted.folder].add(extra)
            self.add_declared(project, project.dependencies.extra(extra))

    def _located(self, requirement: Requirement, owner: Declarations) -> Requirement | Local:
        name, extras = canonicalize_name(requirement.name), list(requirement.extras)
        if name in self._folders:
            return Local(self._folders[name], frozenset(extras))
        for key, sources in table_of(dig(owner.pyproject, "tool", "uv", "sources")).items():
            for source in items(sources) if canonicalize_name(key) == name else ():
                if path := dig(source, "path"):
                    return local(paths.join(owner.folder, str(path)), extras, owner.source)
                if url := address_in(source):
                    marker = f" ; {requirement.marker}" if requirement.marker else ""
                    return parsed(f"{name}[{','.join(extras)}] @ {url}{marker}", owner.source)
        return requirement
