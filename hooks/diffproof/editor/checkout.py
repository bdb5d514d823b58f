"""Where the code under an editor comes from, and what its unsaved buffers make of it."""

import io
import tokenize
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from diffproof.config import Lsp
from diffproof.editor.text import lines_of
from diffproof.errors import SettingsError
from diffproof.git import paths, tree
from diffproof.git.change import Change, Selector, select_change
from diffproof.git.repository import Repository
from diffproof.process import Runner
from diffproof.project.discovery import Environments
from diffproof.project.settings import SettingsMap, read_settings
from diffproof.tables import Table


@dataclass(frozen=True)
class Saved:
    """All that a check needs, but the buffers."""

    change: Change
    settings: SettingsMap
    choices: Lsp
    python: str | None = None
    environments: Sequence[Environments] = field(default=(), compare=False)

    def differs_from(self, other: "Saved") -> bool:
        mine, theirs = (
            (one.change.head, one.change.bases, one.settings, one.choices) for one in (self, other)
        )
        return mine != theirs


class Checkout(Protocol):
    @property
    def root(self) -> Path: ...

    def saved(self, runner: Runner) -> Saved: ...


@dataclass(frozen=True)
class WorkTree:
    root: Path
    is_in_git: bool
    python: str | None
    config: Path | None
    overrides: Table
    """The editor's own choices, which outrank the section `lsp`."""

    @staticmethod
    def around(folder: Path, python: str | None, config: Path | None, own: Table) -> "WorkTree":
        repository = Repository.find(folder, Runner())
        root = repository.root if repository else folder
        return WorkTree(root.resolve(), repository is not None, python, config, own)

    def saved(self, runner: Runner) -> Saved:
        change = select_change(self.root, Selector(everything=not self.is_in_git), runner)
        settings = read_settings(change, self.config)
        choices = chosen(settings.root.lsp, self.overrides)
        if choices.base and self.is_in_git:
            change = select_change(self.root, Selector(base=choices.base), runner)
        return Saved(change, settings, choices, self.python)


def chosen(settings: Lsp, overrides: Table) -> Lsp:
    try:
        return Lsp.model_validate({**settings.model_dump(), **overrides})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"The editor's `initializationOptions` are amiss: {problem['msg']}"
        raise SettingsError(cause, "They take the keys of `lsp`; see docs/editors.md.") from None


def with_buffers(change: Change, buffers: Mapping[str, str]) -> Change:
    overlays: dict[str, bytes] = {}
    for path, text in buffers.items():
        entry = change.head.get(path)
        if entry is None:  # A file that is there and not listed is one that git ignores.
            is_wanted = path.endswith(paths.PYTHON_SUFFIXES) and not (change.root / path).exists()
        else:
            is_wanted = entry.mode != tree.LINK and not _is_saved(change.root / path, text)
        if is_wanted and not paths.is_notebook(path):  # Plug-ins show one as anything but JSON.
            overlays[path] = _as_if_saved(text)
    head = dict(tree.overlaid(change.head, overlays))
    for path in overlays:
        if path in change.head and change.head[path].context:
            head[path] = replace(head[path], context=True, ignored_by=change.head[path].ignored_by)
    return replace(change, head=head)


def _is_saved(file: Path, text: str) -> bool:
    """Editors differ in the marks and line ends that they keep in a buffer."""
    with suppress(OSError, SyntaxError, ValueError, LookupError):
        return lines_of(decode_source(file.read_bytes())) == lines_of(text)
    return False


def _as_if_saved(text: str) -> bytes:
    content = text.removeprefix("\ufeff").encode(errors="replace")
    with suppress(SyntaxError, LookupError):  # The syntax check reports a bad coding line.
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        return content.decode().encode(encoding, errors="replace")
    return content
