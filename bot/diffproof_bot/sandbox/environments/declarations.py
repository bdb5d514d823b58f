"""What one project's files say that it needs: to run, to be tested, and to be built."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_ini, read_manifest, read_toml, setup_arguments
from diffproof.tables import Table, dig, items, strings, table_of
from diffproof_bot.sandbox.environments.needs import (
    Need,
    in_poetry_table,
    in_requirements_file,
    parsed,
)

_RUNTIME_FILES = ("requirements.txt", "requirements/base.txt")
_GROUP_FILES = (
    *("requirements-{}.txt", "requirements_{}.txt", "requirements.{}.txt", "requirements/{}.txt"),
    *("{}-requirements.txt", "{}_requirements.txt", "{}/requirements.txt"),
)
# What a back end asks for only once it runs, which is too late: by then there is no network.
_EDITABLE_NEEDS = {"hatchling": "editables", "pdm": "editables", "setuptools": "wheel"}


class Declarations:
    def __init__(self, snapshot: Snapshot, folder: str) -> None:
        self.folder = folder
        self.source = paths.join(folder, "pyproject.toml")
        self.pyproject = read_toml(snapshot, self.source)
        self.name = read_manifest(snapshot, folder).name
        self._snapshot = snapshot
        self._poetry = table_of(dig(self.pyproject, "tool", "poetry"))
        self._setup = setup_arguments(snapshot, folder)
        self._setup_cfg = read_ini(snapshot, paths.join(folder, "setup.cfg"))

    @property
    def is_installable(self) -> bool:
        switches = (dig(self.pyproject, "tool", "uv", "package"), self._poetry.get("package-mode"))
        has_back_end = "build-system" in self.pyproject or self._setup is not None
        return False not in switches and (has_back_end or True in switches)

    @property
    def metadata(self) -> object:
        """What an installation records, other than requirements."""
        keys = ("version", "scripts", "gui-scripts", "entry-points", "entry_points", "plugins")
        tables = (dig(self.pyproject, "project"), self._poetry, self._setup)
        return (
            [dig(table, key) for table in tables for key in keys],
            dig(self._setup_cfg, "metadata", "version"),
            self._setup_cfg.get("options.entry_points"),
        )

    def to_build(self) -> Iterator[Requirement]:
        system = dig(self.pyproject, "build-system")
        back_end = str(dig(system, "build-backend") or "setuptools").partition(".")[0]
        written = strings(dig(system, "requires")) or ["setuptools"]
        written += strings(dig(self._setup, "setup_requires"))
        written += strings(_EDITABLE_NEEDS.get(back_end))
        return (parsed(line, self.source) for line in written)

    def to_run(self) -> Iterator[Need]:
        yield from self._lines(dig(self.pyproject, "project", "dependencies"))
        yield from self._in_files(dig(self._dynamic, "dependencies", "file"))
        yield from in_poetry_table(self._poetry.get("dependencies"), self.folder, optional=False)
        yield from self._lines(dig(self._setup, "install_requires"))
        yield from self._lines(dig(self._setup_cfg, "options", "install_requires"))

    def in_runtime_files(self) -> Iterator[Need]:
        return self._in_files(self._existing(_RUNTIME_FILES))

    def extra(self, name: str) -> Iterator[Need]:
        for table in (
            dig(self.pyproject, "project", "optional-dependencies"),
            dig(self._setup, "extras_require"),
            self._setup_cfg.get("options.extras_require"),
        ):
            yield from self._lines(_entry(table, name))
        yield from self._in_files(
            dig(_entry(self._dynamic.get("optional-dependencies"), name), "file")
        )
        members = strings(_entry(self._poetry.get("extras"), name))
        chosen = {member: _entry(self._poetry.get("dependencies"), member) for member in members}
        yield from in_poetry_table(chosen, self.folder)

    def named(self, name: str) -> list[Need]:
        """An extra, a dependency group or a requirements file."""
        if name.endswith((".txt", ".in")):
            return list(self._in_files(name))
        files = self._existing(pattern.format(name) for pattern in _GROUP_FILES)
        found = [*self.extra(name), *self._group(name, ()), *self._in_files(files)]
        tables = [dig(_entry(self._poetry.get("group"), name), "dependencies")]
        if name == "dev":
            tables.append(self._poetry.get("dev-dependencies"))
            found += self._lines(dig(self.pyproject, "tool", "uv", "dev-dependencies"))
        if name == "test":
            found += self._lines(dig(self._setup, "tests_require"))
        return found + [need for table in tables for need in in_poetry_table(table, self.folder)]

    @cached_property
    def _dynamic(self) -> Table:
        return table_of(dig(self.pyproject, "tool", "setuptools", "dynamic"))

    def _group(self, name: str, within: tuple[str, ...]) -> Iterator[Need]:
        for item in items(_entry(self.pyproject.get("dependency-groups"), name)):
            for included in strings(dig(item, "include-group")):
                if included not in within:
                    yield from self._group(included, (*within, name))
            yield from self._lines(item)

    def _lines(self, value: object) -> Iterator[Need]:
        for text in strings(list(items(value))):
            if text.startswith("file:"):
                yield from self._in_files(re.split(r"[\s,]+", text.removeprefix("file:").strip()))
                continue
            lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in text.splitlines())
            yield from (parsed(line, self.folder or "The project") for line in lines if line)

    def _existing(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if paths.join(self.folder, name) in self._snapshot]

    def _in_files(self, names: object) -> Iterator[Need]:
        for name in strings(names):
            yield from in_requirements_file(
                self._snapshot, paths.join(self.folder, name), self.folder
            )


def _entry(table: object, name: str) -> object:
    wanted = canonicalize_name(name)
    found = (
        value for key, value in table_of(table).items() if canonicalize_name(str(key)) == wanted
    )
    return next(found, None)
