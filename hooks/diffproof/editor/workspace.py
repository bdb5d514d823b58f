"""Which checkout a URI belongs to."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pygls import uris

from diffproof.config import Lsp
from diffproof.editor.checkout import Checkout
from diffproof.editor.project import Notify, Project
from diffproof.errors import DiffproofError
from diffproof.process import Runner
from diffproof.tables import Table

Finder = Callable[[Path, Table], Checkout]
"""Gives the checkout around a folder, under the editor's own choices."""


@dataclass(frozen=True)
class Document:
    project: Project
    path: str


def file_of(uri: str) -> Path | None:
    name = uris.to_fs_path(uri) if uri.startswith("file:") else None
    return Path(name) if name and "\0" not in name else None


class Workspace:
    def __init__(self, find: Finder, capabilities: Table, own: Table, notify: Notify) -> None:
        self.projects: dict[Path, Project] = {}
        self._find = find
        self._capabilities = capabilities
        self._own = own
        self._notify = notify
        self._folders: dict[str, Path] = {}
        """Several folders may lie in one checkout."""

    def add(self, uri: str) -> None:
        folder = file_of(uri)
        if folder is None or not folder.is_dir():
            raise DiffproofError(f"{uri} is no folder on this machine", "Open a local one.")
        checkout = self._find(folder.resolve(), self._own)
        self._folders[uri] = root = checkout.root
        if root not in self.projects:
            # Through a link, the editor knows its files by other names than git does.
            above = Path(os.path.normpath(folder / os.path.relpath(root, folder.resolve())))
            shown = above if above.resolve() == root else root
            self.projects[root] = Project(
                checkout,
                _first_choices(checkout),
                lambda path: (shown / path).as_uri(),
                self._capabilities,
                self._notify,
            )

    def remove(self, uri: str) -> None:
        root = self._folders.pop(uri, None)
        if root and root not in self._folders.values():
            self.projects.pop(root).close()

    def document(self, uri: str) -> Document | None:
        """None for what lies in no checkout."""
        if file := file_of(uri):
            real = Path(os.path.realpath(file))
            for root in sorted(self.projects, key=lambda one: -len(one.parts)):
                if real.is_relative_to(root) and real != root:
                    return Document(self.projects[root], real.relative_to(root).as_posix())
        return None

    def close(self) -> None:
        while self.projects:
            self.projects.popitem()[1].close()


def _first_choices(checkout: Checkout) -> Lsp:
    try:
        return checkout.saved(Runner()).choices
    except DiffproofError:
        return Lsp()  # The first check says what is wrong.
