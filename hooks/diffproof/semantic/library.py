"""Reading installed packages, so that a third party's base classes can be followed too."""

import os
import tokenize
from collections.abc import Sequence
from pathlib import Path

from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Finder, Location


class LibraryFinder(Finder):
    """Files are named by their absolute paths."""

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__()
        self._root = Location(None, tuple(folder.as_posix() for folder in folders))

    def _top_level(self, importer: str, name: str) -> Location | None:
        return self.child(self._root, name)

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def _is_namespace(self, folder: str, name: str) -> bool:
        return os.path.isdir(paths.join(folder, name))


def read_installed(path: str) -> Module:
    try:
        with tokenize.open(path) as file:
            return Module(path, file.read())
    except (OSError, SyntaxError, ValueError):
        return Module(path, "")  # Its names then resolve to nothing, which keeps the rules silent.
