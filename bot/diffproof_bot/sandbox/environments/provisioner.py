"""Which environment each side of a project runs in."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from diffproof import config
from diffproof.checks.job import Job
from diffproof.decision import Alternative, Decision, listed
from diffproof.errors import DiffproofError, SettingsError
from diffproof.git import paths
from diffproof.project.layout import Project
from diffproof.semantic.side import Side
from diffproof_bot.sandbox.environments.builder import Builder
from diffproof_bot.sandbox.environments.own import own_packages
from diffproof_bot.sandbox.environments.plan import Plan, plan_for
from diffproof_bot.sandbox.environments.runtime import Installation, Packages, Runtime
from diffproof_bot.sandbox.workshop import Workshop

_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pxd", ".pyx", ".rs")
_VERSION_LINE = re.compile(r"(?m)^__version__\b.*")


def twin_of(project: Project, side: Side) -> Project | None:
    """The same project on another side, also if the change moved it."""
    projects, name = side.layout.projects, project.manifest.name
    if project.folder in side.snapshot.folders:
        return side.layout.project_of(paths.join(project.folder, "any.py"))
    return next((one for one in projects.values() if name and one.manifest.name == name), None)


class Provisioner:
    """For one project of the head. What it makes, or fails to make, is remembered."""

    def __init__(
        self, job: Job, project: Project, workshop: Workshop, builder: Builder, *, pytest: bool
    ) -> None:
        self.project = project
        self._job = job
        self._workshop = workshop
        self._builder = builder
        self._needs_pytest = pytest
        self._plans: dict[Side, Plan] = {}
        self._runtimes: dict[Side, Runtime | DiffproofError] = {}
        self._builds: bool | None = None

    @cached_property
    def settings(self) -> config.Sandbox:
        folder, snapshot = self.project.folder, self._job.head.snapshot
        settings = self._job.head.layout.settings.for_path(f"{folder}/").sandbox
        if settings.test_command or paths.join(folder, "manage.py") not in snapshot:
            return settings
        # pytest can run Django's tests only if it has been told of them.
        files = (p for p in snapshot.tree if paths.holds_settings(p) or p.endswith("conftest.py"))
        is_told = any(re.search("pytest.django|DJANGO_SETTINGS", snapshot.text(p)) for p in files)
        if is_told or "django" not in snapshot.text(paths.join(folder, "manage.py")):
            return settings
        return settings.model_copy(update={"test_command": "python manage.py test"})

    @property
    def bases(self) -> list[Side]:
        """Those that have the project."""
        return [one for one in self._job.bases if one.snapshot.tree and twin_of(self.project, one)]

    def dependencies_changed(self) -> bool:
        """By the files' content where they cannot be planned, as with a path to elsewhere."""
        try:
            wanted = self._plan(self._job.head).packages
            return any(self._plan(base).packages != wanted for base in self.bases)
        except SettingsError:
            changed = (path for diff in self._job.diffs for path in diff.changed)
            return any(paths.lists_dependencies(p) or p.endswith("pyproject.toml") for p in changed)

    def runtime(self, side: Side) -> Runtime:
        if side not in self._runtimes:
            try:
                self._runtimes[side] = self._make(side)
            except DiffproofError as error:
                self._runtimes[side] = error
        if isinstance(made := self._runtimes[side], DiffproofError):
            raise made
        return made

    @cached_property
    def bare_runtime(self) -> Runtime:
        """With no packages."""
        sandbox, runner = self._workshop.sandbox, self._workshop.runner
        interpreter = sandbox.interpreter(self.project.environment, None, runner)
        return Runtime(interpreter, Packages((), None, ()))

    def _make(self, side: Side) -> Runtime:
        project, workshop = self.project, self._workshop
        if self._builds is None:
            self._builds = self._decide()
        oldest = project.oldest_python if self._builds else None
        interpreter = workshop.sandbox.interpreter(project.environment, oldest, workshop.runner)
        if not self._builds:
            return Runtime(interpreter, own_packages(side, project.environment))
        plan = self._plan(side)
        site = self._builder.site(interpreter, plan.packages, self._base_site(side))
        if not plan.installed:
            return Runtime(interpreter, Packages.built(site))
        tools = self._builder.site(interpreter, plan.build_tools)
        installation = Installation(plan.installed, self._builder.uv(interpreter), tools)
        return Runtime(interpreter, Packages.built(site), installation)

    def _base_site(self, side: Side) -> Path | None:
        """So that the sides differ by what the change asks for, not by what was released since."""
        if side is self._job.head and self.bases and self.dependencies_changed():
            with contextlib.suppress(DiffproofError):
                return self.runtime(self.bases[0]).packages.sites[0]
        return None

    def _plan(self, side: Side) -> Plan:
        if side not in self._plans:
            project = twin_of(self.project, side) or side.layout.projects[""]
            self._plans[side] = plan_for(
                side.layout, project, self.settings, pytest=self._needs_pytest
            )
        return self._plans[side]

    def _decide(self) -> bool:
        reason = next(self._reasons_to_build(), None)
        where = f" for {self.project.folder}" if self.project.folder else ""
        if reason:
            title, other = f"Build an environment{where}", "Use the project's own"
            decision = Decision(
                title, "medium", f"{reason}.", (), (Alternative(other, cons=(reason,)),)
            )
        else:
            decision = Decision(f"Use the project's own environment{where}", "low", self._why_own())
        self._workshop.tracer.decide(decision)
        return reason is not None

    def _why_own(self) -> str:
        if self.settings.environment == "own":
            return "The settings ask for it."
        try:
            self._plan(self._job.head)
        except SettingsError as error:
            return f"No other can be built. {error.cause}."
        return "It has the test requirements, and the change leaves them as they were."

    def _reasons_to_build(self) -> Iterator[str]:
        if not self._workshop.sandbox.shares_system:
            yield "A container cannot use this machine's packages"
        if self.settings.environment == "build":
            yield "`sandbox.environment` is `build`, as it always is on the bot"
        if self.settings.environment == "own":
            return
        if self.dependencies_changed():
            yield "The change alters the dependencies, so each side needs its own"
        try:
            plan = self._plan(self._job.head)
        except SettingsError:
            return  # Nothing could be built, so the project's own is all that there is.
        if lacking := self._lacking(plan):
            yield f"The project's own environment lacks {listed(lacking)}"
        if (self.project.oldest_python or (3, 0)) > self.project.environment.version:
            yield "The project's own environment has too old a Python"
        if plan.installed and self._alters_installation(plan):
            yield "The change alters what is installed: a version, entry point or extension"

    def _lacking(self, plan: Plan) -> set[str]:
        needed = (one for one in map(Requirement, plan.packages.requirements) if not one.marker)
        names: set[str] = {canonicalize_name(one.name) for one in needed}
        return names - self.project.environment.distributions

    def _alters_installation(self, plan: Plan) -> bool:
        if any(self._plan(base).metadata != plan.metadata for base in self.bases):
            return True
        return any(
            path.endswith(_NATIVE_SUFFIXES)
            or (
                path in diff.base.python_files
                and path in diff.head.python_files
                and _VERSION_LINE.findall(diff.base.text(path))
                != _VERSION_LINE.findall(diff.head.text(path))
            )
            for diff in self._job.diffs
            for path in diff.changed
            if not paths.is_test(path) and any(paths.is_within(path, one) for one in plan.installed)
        )
