"""What a build backend starts from, and the patterns with which it chooses."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import Manifest
from diffproof.tables import dig

Placement = Callable[[str], str | None]
"""From a Python file's path in the project to its path in the wheel, if it is shipped."""

_GLOB_PART = re.compile(r"\*\*/|\*\*|\[[^\]/]+\]|.")
_GLOB_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True, eq=False)
class Source:
    """A project's files, by their paths within its folder."""

    manifest: Manifest

    @property
    def folder(self) -> str:
        return self.manifest.folder

    @property
    def snapshot(self) -> Snapshot:
        return self.manifest.dependencies.snapshot

    @property
    def import_name(self) -> str:
        """What the backends take for the module's name, unless they are told another."""
        return (self.manifest.name or "").replace("-", "_")

    @cached_property
    def files(self) -> list[str]:
        prefix = f"{self.folder}/" if self.folder else ""
        inside = (path for path in self.snapshot.python_files if path.startswith(prefix))
        return sorted(p[len(prefix) :] for p in inside if p.endswith(paths.IMPORTABLE_SUFFIXES))

    def tool(self, *keys: str) -> Any:
        return dig(self.manifest.pyproject, "tool", *keys)

    def has(self, *parts: str) -> bool:
        return paths.join(self.folder, *parts) in self.snapshot

    def has_folder(self, *parts: str) -> bool:
        return paths.join(self.folder, *parts) in self.snapshot.folders

    def text(self, file: str) -> str:
        return self.snapshot.text(paths.join(self.folder, file)) if self.has(file) else ""

    def module(self, name: str, roots: Iterable[str]) -> Placement | None:
        """Ships the package or module of this name, from the first root that has it."""
        for root in roots if name else ():
            stem = paths.join(root, name.replace(".", "/"))
            if self.has_folder(stem) or self.has(f"{stem}.py"):
                shipped = stem if self.has_folder(stem) else f"{stem}.py"
                return lambda f, r=root, s=shipped: below(f, r) if paths.is_within(f, s) else None
        return None


def below(file: str, folder: str) -> str | None:
    """The file's path within a folder, if it is in there."""
    if not folder:
        return file
    return file[len(folder) + 1 :] if file.startswith(f"{folder}/") else None


def globs(patterns: Iterable[str], *, with_contents: bool = True) -> Callable[[str], bool]:
    """Whether a path matches, or with `with_contents`, a folder above it. Patterns are anchored."""
    either = "|".join(_expression(paths.join(pattern.strip("/"))) for pattern in patterns)
    try:
        compiled = re.compile(f"(?:{either or '(?!)'})" + ("(?:/.*)?" if with_contents else ""))
    except re.error as error:
        raise ValueError(error) from error
    return lambda path: compiled.fullmatch(path) is not None


def _expression(pattern: str) -> str:
    parts: list[str] = _GLOB_PART.findall(pattern or "**")
    return "".join(
        _GLOB_MEANINGS.get(part) or (part.replace("[!", "[^") if part[1:] else re.escape(part))
        for part in parts
    )
