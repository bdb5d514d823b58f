"""Finding a project's environment, also from inside pre-commit's own virtualenv."""

import base64
import contextlib
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import platformdirs

from diffproof.errors import DiffproofError
from diffproof.git import paths
from diffproof.git.change import Change
from diffproof.process import Runner
from diffproof.project.environment import Environment, open_interpreter, open_prefix
from diffproof.project.manifest import Manifest

_LOCAL_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_OF_AN_ENVIRONMENT = re.compile(
    r"pyvenv\.cfg|conda-meta/.*|bin(/(ruff|python[\d.]*))?|scripts(/.*\.exe)?|python\.exe"
    r"|lib(64)?(/[^/]*)?/site-packages(/.*)?"
)


class Environments:
    """One for each project, shared by all sides of a change."""

    def __init__(
        self, change: Change, runner: Runner, python: str | None, cache: Path | None = None
    ) -> None:
        self._copies = {cache / name for name in ("workspaces", "environments") if cache}
        self._checkout = change.root.resolve()
        self._change = change
        self._runner = runner
        self._chosen = _open_chosen(python, runner) if python else None
        self._by_folder: dict[str, Environment | None] = {}
        self._by_name: dict[str | None, Environment | None] = {}

    def own(self, manifest: Manifest, configured: str | None) -> Environment | None:
        """The environment that belongs to this very project; a tool may name `configured`."""
        if self._chosen:
            return self._chosen
        if manifest.name in self._by_name and not (self._checkout / manifest.folder).exists():
            return self._by_name[manifest.name]  # The change moved the project, environment too.
        if manifest.folder not in self._by_folder:
            found = (self._open(prefix) for prefix in self._candidates(manifest, configured))
            self._by_folder[manifest.folder] = next(filter(None, found), None)
        if manifest.name:
            self._by_name.setdefault(manifest.name, self._by_folder[manifest.folder])
        return self._by_folder[manifest.folder]

    @cached_property
    def ambient(self) -> Environment:
        """The environment that was active, or else the first Python on PATH."""
        if self._chosen:
            return self._chosen
        # pre-commit replaces VIRTUAL_ENV, but the old one is still on PATH, behind its own.
        pythons = self.on_path("python3", "python")
        active = [
            os.environ.get("VIRTUAL_ENV"),
            *(python.parent.parent for python in pythons[:1]),
            os.environ.get("CONDA_PREFIX"),
        ]
        for prefix in filter(None, active):
            if not _belongs_to_a_hook(Path(prefix)) and (found := self._open(Path(prefix))):
                return found
        for python in pythons:
            with contextlib.suppress(DiffproofError):  # A version manager's shim may lead nowhere.
                return open_interpreter(python, self._runner)
        return Environment(Path(sys.base_prefix), sys.version_info[:2], (), dedicated=False)

    def on_path(self, *names: str) -> list[Path]:
        """The programs of these names, in order, less a hook's own and the change's author's."""
        folders = (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
        return [
            Path(found)
            for folder in folders
            if not _belongs_to_a_hook(folder.parent)
            for name in names
            # Windows looks in the current folder first.
            if (found := shutil.which(name, path=folder)) and Path(found).parent == folder
            if not self._is_the_authors(folder.parent) and self.may_run(Path(found))
        ]

    def may_run(self, program: Path) -> bool:
        """False if git tracks the program, or a link on the way to it."""
        ways = (Path(os.path.realpath(way)) for way in (program, *program.parents))
        places = {program, *program.parents, *ways}
        places.add(Path(os.path.realpath(program.parent), program.name))
        inside = (place for place in places if place.is_relative_to(self._checkout))
        names = {place.relative_to(self._checkout).as_posix().casefold() for place in inside}
        return program.is_absolute() and not (names and names.intersection(self._tracked))

    @cached_property
    def _tracked(self) -> list[str]:
        """In lower case, since macOS and Windows do not tell the cases apart."""
        return [
            path.casefold()
            for path, entry in self._change.head.items()
            if entry.store is self._change.repository or entry.converted
        ]

    @cached_property
    def work_trees(self) -> list[Path]:
        """A linked work tree often has no environment of its own."""
        repository = self._change.repository
        main = [repository.main_work_tree()] if repository else []
        return list(dict.fromkeys([self._checkout, *main]))

    def _open(self, prefix: Path) -> Environment | None:
        if any(map(self._is_the_authors, (prefix, Path(os.path.realpath(prefix))))):
            return None
        return open_prefix(prefix, self._runner)

    def _is_the_authors(self, prefix: Path) -> bool:
        """In git, or in a copy that we made of it. The change's author would choose what we run."""
        if not self._copies.isdisjoint(prefix.parents):
            return True
        if not prefix.is_relative_to(self._checkout) or not os.path.isdir(prefix):
            return False
        folder = paths.join(prefix.relative_to(self._checkout).as_posix()).casefold()
        inside = (path for path in self._tracked if paths.is_within(path, folder))
        if not folder:  # Its folders mingle with the project's.
            return any(map(_OF_AN_ENVIRONMENT.fullmatch, inside))
        return any(paths.name(path) not in (".gitignore", ".gitkeep") for path in inside)

    def _candidates(self, manifest: Manifest, configured: str | None) -> Iterator[Path]:
        for work_tree in self.work_trees:
            folder = work_tree / manifest.folder
            if configured:
                yield Path(os.path.normpath(work_tree / configured))
            if uv_choice := os.environ.get("UV_PROJECT_ENVIRONMENT"):
                yield folder / uv_choice
            yield from (folder / name for name in _LOCAL_NAMES)
            if manifest.name:
                yield from _poetry_prefixes(manifest.name, folder)
            yield from _conda_prefixes(folder)


def _open_chosen(python: str, runner: Runner) -> Environment:
    found = python if os.path.exists(python) else shutil.which(python)
    if found is None:
        raise DiffproofError(
            f"--python {python} does not exist", "Name an interpreter or a virtualenv."
        )
    # Not resolve(): a virtualenv's interpreter is a link that leads out of it.
    return open_interpreter(Path(os.path.normpath(Path(found).absolute())), runner)


def _belongs_to_a_hook(prefix: Path) -> bool:
    markers = (".install_state_v1", ".install_state_v2", ".prek-hook.json")
    return any(os.path.exists(prefix / marker) for marker in markers)


def _poetry_prefixes(name: str, folder: Path) -> list[Path]:
    """Poetry names an environment after the project and a hash of its path."""
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_dir("pypoetry", False)
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).digest()
    found = list(home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*"))
    found.sort(key=lambda prefix: (not prefix.name.startswith(name[:42]), -prefix.stat().st_mtime))
    return found


def _conda_prefixes(folder: Path) -> Iterator[Path]:
    """Conda lists its environments in one file; environment.yml says which is the project's."""
    for file in folder.glob("environment.y*ml"):
        with contextlib.suppress(OSError, RuntimeError):
            declared = file.read_text(encoding="utf-8-sig", errors="replace")
            names = re.findall(r"""(?m)^name:\s*["']?([\w.-]+)""", declared)
            known = (Path.home() / ".conda" / "environments.txt").read_text(errors="replace")
            yield from (Path(line) for line in known.splitlines() if Path(line).name in names)
