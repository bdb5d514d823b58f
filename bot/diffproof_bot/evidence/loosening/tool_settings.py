"""The tools' settings that a change edits, and its files with those edits undone."""

import configparser
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import tomli_w

from diffproof.checks.job import Job
from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_ini, read_toml
from diffproof.tables import Table, dig, table_of

_STATIC_TOOLS = ("ruff", "pyright", "mypy", "ty", "importlinter")
_TOOLS = (*_STATIC_TOOLS, "pytest", "diffproof")
_OWN_FILES = {
    "ruff.toml": "ruff",
    "pyrightconfig.json": "pyright",
    "mypy.ini": "mypy",
    "ty.toml": "ty",
    "importlinter": "importlinter",
    "pytest.ini": "pytest",
    "pytest.toml": "pytest",
    "diffproof.toml": "diffproof",
}


@dataclass(frozen=True)
class EditedSettings:
    path: str
    tools: tuple[str, ...]
    undone: bytes | None
    """The head's file with the base's settings, or None if that leaves no file."""

    @property
    def bears_on_static_checks(self) -> bool:
        return any(tool in _STATIC_TOOLS for tool in self.tools)


def edited_settings(job: Job) -> Iterator[EditedSettings]:
    for diff in job.diffs[:1]:
        extended, moved = _extended_files(job), _moved_with_their_code(diff)
        for path in sorted(diff.changed):
            name = paths.name(path)
            if path in moved or job.head.layout.settings.excludes(path):
                continue
            if name == "pyproject.toml":
                yield from _in_pyproject(diff.base, diff.head, path)
            elif name in ("setup.cfg", "tox.ini"):
                yield from _in_ini(diff.base, diff.head, path)
            elif tool := _OWN_FILES.get(name.removeprefix(".")) or extended.get(path):
                old = diff.base.text(path).encode() if path in diff.base else None
                yield EditedSettings(path, (tool,), old)


def _moved_with_their_code(diff: Diff) -> set[str]:
    """The old and new paths of the settings files in a folder that was renamed."""
    moved: set[str] = set()
    for old in filter(paths.holds_settings, diff.changed - diff.head.tree.keys()):
        folder = paths.parent(old)
        for source in (path for path in diff.base.sources if paths.is_within(path, folder)):
            now = diff.new_path(source) or source
            new = paths.join(now.removesuffix(paths.relative(source, folder)), paths.name(old))
            if new in diff.head and new not in diff.base:
                if _settings_in(diff.base, old) == _settings_in(diff.head, new):
                    moved |= {old, new}
                break
    return moved


def _settings_in(snapshot: Snapshot, path: str) -> object:
    """A project that moves is often renamed too."""
    with suppress(SettingsError):
        if paths.name(path) == "pyproject.toml":
            return [dig(read_toml(snapshot, path), "tool", tool) for tool in _TOOLS]
    return snapshot.text(path)


def _extended_files(job: Job) -> dict[str, str]:
    """Those that the tools' own files name, each with its tool."""
    found: dict[str, str] = {}
    for side in job.bases:
        for hints in side.layout.hints.values():
            found |= dict.fromkeys(hints.files, "pyright")
        for ruff in filter(None, set(map(side.layout.ruff_settings, side.layout.sources))):
            if isinstance(other := ruff.options.get("extend"), str):
                found[paths.join(ruff.folder, other)] = "ruff"
    return found


def _in_pyproject(base: Snapshot, head: Snapshot, path: str) -> Iterator[EditedSettings]:
    try:
        old, new = (
            read_toml(side, path) if path in side else table_of({}) for side in (base, head)
        )
    except SettingsError:
        return  # No settings were in force on one side, so there are none to compare.
    before, after = table_of(old.get("tool")), table_of(new.get("tool"))
    if tools := tuple(tool for tool in _TOOLS if before.get(tool) != after.get(tool)):
        undone = {**new, "tool": _swapped(after, before, set(tools))}
        yield EditedSettings(path, tools, tomli_w.dumps(undone).encode())


def _in_ini(base: Snapshot, head: Snapshot, path: str) -> Iterator[EditedSettings]:
    before, after = read_ini(base, path), read_ini(head, path)
    edited = {
        title: tool
        for title in sorted(before.keys() | after.keys())
        if (tool := re.split("[-:]", title.removeprefix("tool:"))[0]) in _TOOLS
        and before.get(title) != after.get(title)
    }
    if edited:
        parser, text = configparser.ConfigParser(interpolation=None), io.StringIO()
        parser.read_dict(_swapped(after, before, set(edited)))
        parser.write(text)
        yield EditedSettings(path, tuple(dict.fromkeys(edited.values())), text.getvalue().encode())


def _swapped(table: Table, other: Table, keys: set[str]) -> Table:
    kept = {key: value for key, value in table.items() if key not in keys}
    return kept | {key: value for key, value in other.items() if key in keys}
