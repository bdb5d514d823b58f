"""A project's own pyright settings, with `extends` followed and paths made repository paths."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import Manifest, read_toml
from diffproof.tables import Table, dig, items, strings, table_of

PATH_LISTS = ("include", "exclude", "ignore", "strict", "extraPaths")
SINGLE_PATHS = ("stubPath", "typeshedPath", "venvPath", "root")
_EXCLUDED_BY_DEFAULT = ("**/node_modules", "**/__pycache__", "**/.*", "**/__editable__.*")


@dataclass(frozen=True, eq=False)
class PyrightSettings:
    folder: str
    options: Table
    files: tuple[str, ...] = ()
    """Where the options came from; empty for a project that does not configure pyright."""

    @property
    def venv(self) -> str | None:
        folder, name = self.options.get("venvPath"), self.options.get("venv")
        return paths.join(folder, name) if folder is not None and isinstance(name, str) else None

    def covers(self, path: str) -> bool:
        """Pyright checks any file that we name, so its own selection is applied here."""
        excluded = (*self.options.get("exclude", ()), *self.options.get("ignore", ()))
        return self.includes(path) and not selects(excluded, path)

    def includes(self, path: str) -> bool:
        return selects(tuple(self.options.get("include") or [self.folder]), path)

    def skips_by_default(self, path: str) -> bool:
        return selects(_EXCLUDED_BY_DEFAULT, paths.relative(path, self.folder))


def selects(patterns: tuple[str, ...], path: str) -> bool:
    return any(_regex(pattern).match("/" + path) for pattern in patterns)


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    def segment(part: str) -> str:
        if part == "**":
            return "(?:/[^/]+)*?"
        return "/" + re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")

    return re.compile("".join(segment(part) for part in pattern.split("/") if part) + "(?:$|/)")


def read_pyright_settings(snapshot: Snapshot, manifest: Manifest) -> PyrightSettings | None:
    path = paths.join(manifest.folder, "pyrightconfig.json")
    if path not in snapshot:
        if dig(manifest.pyproject, "tool", "pyright") is None:
            return None
        path = paths.join(manifest.folder, "pyproject.toml")
    options: dict[str, Any] = {}
    files: list[str] = []
    while path not in files:
        files.append(path)
        layer = _anchored(_read(snapshot, path), paths.parent(path))
        extends = layer.pop("extends", None)
        options = layer | options
        if not isinstance(extends, str):
            break
        path = paths.join(paths.parent(path), extends)
        if path not in snapshot:
            raise SettingsError(
                f"{files[-1]} extends {extends}, which is not in the repository",
                "Add that file, or correct `extends`.",
            )
    return PyrightSettings(manifest.folder, options, tuple(files))


def _read(snapshot: Snapshot, path: str) -> Table:
    if path.endswith(".toml"):
        return table_of(dig(read_toml(snapshot, path), "tool", "pyright"))
    text = snapshot.settings_text(path).strip() or "{}"
    try:
        return table_of(json.loads(text))
    except ValueError:
        import json5  # Pyright allows comments and trailing commas. Slow, so only when needed.

        try:
            return table_of(json5.loads(text))
        except ValueError as error:
            problem = str(error).replace("<string>:", "line ")
            cause = f"{path} is not valid JSON: {problem}"
            raise SettingsError(cause, "Correct that line.") from error


def _anchored(layer: Table, folder: str) -> dict[str, Any]:
    def anchor(path: str) -> str:
        return paths.join(folder, path.replace("\\", "/"))

    result = dict(layer)
    for key in layer.keys() & PATH_LISTS:
        result[key] = [anchor(path) for path in strings(layer[key])]
    for key in layer.keys() & SINGLE_PATHS:
        result[key] = anchor(str(layer[key]))
    if "executionEnvironments" in layer:
        environments = items(layer["executionEnvironments"])
        result["executionEnvironments"] = [_anchored(table_of(one), folder) for one in environments]
    return result
