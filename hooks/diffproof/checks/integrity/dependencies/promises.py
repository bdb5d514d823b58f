"""The declarations that hold for each file: its script's, its folders' and its projects'."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from diffproof.git import paths, tree
from diffproof.project.declared import (
    Declared,
    Purpose,
    declared_by,
    declared_in_script,
)
from diffproof.project.layout import Project
from diffproof.project.manifest import read_manifest
from diffproof.project.wheel import backend_of
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.tables import dig

_LISTS_FOR_CI = re.compile(r"tox\.(ini|toml)|noxfile\.py|(hatch|pixi)\.toml")
_ANY_LINE = re.compile(".+")
_TOX_TABLE = re.compile(r"(?ms)^\[tool\.tox\b.*?(?=^\[|\Z)")
_CI_JOBS = re.compile(r"([^/]*|\..*|ci/.*)\.ya?ml")
_RECIPE = re.compile(r"(?i).*(dockerfile|containerfile|makefile|justfile).*|.*\.sh")
_INSTALLATION = re.compile(r"(?:\binstall|--with|additional_dependencies:)\s(.*)")


@dataclass(frozen=True, eq=False)
class Promise:
    project: Project
    declared: Declared
    script: str = ""
    """The file, if its inline metadata is all that counts."""


class Promises:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._snapshot = side.snapshot
        self.in_folder = cache(self._in_folder)
        self.declared_nearby = cache(self._declared_nearby)
        self.installed_by_recipes = cache(self._installed_by_recipes)
        self._below = cache(self._for_folders)

    def of(self, path: str) -> Promise:
        project = self._side.layout.project_of(path)
        if inline := self._side.index.module(path).fact(inline_metadata):
            return Promise(project, inline, path)
        folders = (f for f in paths.ancestors(path) if f in self.declaring_folders)
        return self._below(project, tuple(folders))

    @cached_property
    def declaring_folders(self) -> set[str]:
        lists = (f for f in self._snapshot.dependency_files if not f.endswith(".lock"))
        folders = (re.sub(r"(^|/)requirements$", "", paths.parent(file)) for file in lists)
        return {*folders, *self._side.layout.projects}

    def _declared_nearby(self, project: Project) -> set[str]:
        """The names in any list within the project, or within the workspace that it belongs to."""
        top = (workspace_of(project) or project).folder
        inside = (folder for folder in self.declaring_folders if paths.is_within(folder, top))
        real = (folder for folder in inside if not paths.is_test(f"{paths.parent(folder)}/"))
        return {each.name for folder in real for each in self.in_folder(folder).declarations}

    def _installed_by_recipes(self, project: Project, *, with_ci: bool) -> set[str]:
        """The words with which Dockerfiles, scripts and CI jobs may name a distribution."""
        snapshot, project_of = self._snapshot, self._side.layout.project_of
        readers = {path: _reader_of(path, with_ci=with_ci) for path in snapshot.tree}
        ours = [path for path in readers if readers[path] and project_of(path) in project.lineage]
        texts = [
            found
            for path, content in tree.read(snapshot.tree, ours).items()
            if (reader := readers[path])
            for found in reader.findall(content.decode(errors="replace").replace("\\\n", " "))
        ]
        return set(re.findall(r"[a-z][a-z\d-]*", re.sub(r"[_.]", "-", " ".join(texts).lower())))

    def _in_folder(self, folder: str) -> Declared:
        project = self._side.layout.projects.get(folder)
        return declared_by(project.manifest if project else read_manifest(self._snapshot, folder))

    def _for_folders(self, project: Project, folders: tuple[str, ...]) -> Promise:
        is_built = backend_of(project.manifest) is not None
        own = [project.folder] if is_built else [*folders, *self._folders_without_code(project)]
        declarations = [each for folder in own for each in self.in_folder(folder).declarations]
        for folder in folders:  # A wheel has no share in what the folders around it declare.
            others = self.in_folder(folder).declarations if folder not in own else ()
            declarations += (replace(each, purpose=Purpose.DEVELOPMENT) for each in others)
        parts = [self.in_folder(folder) for folder in own]
        is_stated = any(self.in_folder(folder).is_stated for folder in own if folder in folders)
        is_readable = all(part.is_readable for part in parts)
        declared = Declared(tuple(declarations), is_stated, is_readable, project.oldest_python)
        return Promise(project, declared)

    def _folders_without_code(self, project: Project) -> Iterator[str]:
        """A list in a folder such as `deploy/` must be meant for code that lies elsewhere."""
        for folder in sorted(self.declaring_folders):
            is_ours = self._side.layout.project_of(f"{folder}/") is project
            if is_ours and folder != project.folder and not self._side.import_path.names_in(folder):
                yield folder


def _reader_of(path: str, *, with_ci: bool) -> re.Pattern[str] | None:
    """What finds the parts of a file that may name distributions."""
    name = paths.name(path)
    if name in ("apt.txt", "Aptfile") or (with_ci and _LISTS_FOR_CI.fullmatch(name)):
        return _ANY_LINE
    if with_ci and name == "pyproject.toml":
        return _TOX_TABLE
    is_recipe = _RECIPE.fullmatch(name) or (with_ci and _CI_JOBS.fullmatch(path))
    return _INSTALLATION if is_recipe else None


def workspace_of(project: Project) -> Project | None:
    """The root of uv's workspace, whose members share one environment."""
    roots = (p for p in project.lineage if dig(p.manifest.pyproject, "tool", "uv", "workspace"))
    return next(roots, None)


def inline_metadata(module: Module) -> Declared | None:
    return declared_in_script(module.path, module.text)
