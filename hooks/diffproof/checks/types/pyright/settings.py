"""A project's own pyright settings, with `extends` followed and paths made repository paths."""

import json
from typing import Any

from diffproof.checks.types.settings import Nearest, ToolSettings, selects, tool_tables
from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.layout import ToolHints
from diffproof.project.manifest import oldest_python, read_toml
from diffproof.tables import Table, dig, items, strings, table_of

PATH_LISTS = ("include", "exclude", "ignore", "strict", "extraPaths")
SINGLE_PATHS = ("stubPath", "typeshedPath", "venvPath", "root")
_EXCLUDED_BY_DEFAULT = ("**/node_modules", "**/__pycache__", "**/.*", "**/__editable__.*")


class PyrightSettings(ToolSettings):
    @property
    def hints(self) -> ToolHints:
        folder, name = self.options.get("venvPath"), self.options.get("venv")
        tables = [{**self.options, "root": ""}, *self.options.get("executionEnvironments", ())]
        return ToolHints(
            paths.join(folder, name) if folder is not None and isinstance(name, str) else None,
            tuple((t.get("root", ""), path) for t in tables for path in t.get("extraPaths", ())),
            oldest_python(str(self.options.get("pythonVersion", ""))),
            self.files,
            self.error,
        )

    def covers(self, path: str) -> bool:
        excluded = (*self.options.get("exclude", ()), *self.options.get("ignore", ()))
        return self.includes(path) and not selects(excluded, path)

    def includes(self, path: str) -> bool:
        return selects(tuple(self.options.get("include") or [self.folder]), path)

    def skips_by_default(self, path: str) -> bool:
        return selects(_EXCLUDED_BY_DEFAULT, paths.relative(path, self.folder))


def _in_folder(snapshot: Snapshot, folder: str) -> PyrightSettings | None:
    path = paths.join(folder, "pyrightconfig.json")
    if path not in snapshot:
        if not tool_tables(snapshot, folder, "pyright"):
            return None
        path = paths.join(folder, "pyproject.toml")
    try:
        return _with_extended(snapshot, path)
    except SettingsError as error:
        return PyrightSettings(folder, {}, error=error)


def _with_extended(snapshot: Snapshot, path: str) -> PyrightSettings:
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
    return PyrightSettings(paths.parent(files[0]), options, tuple(files))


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


pyright_settings = Nearest(_in_folder, PyrightSettings("", {}))


def pyright_hints(snapshot: Snapshot) -> dict[str, ToolHints]:
    folders = {
        paths.parent(path)
        for path, entry in snapshot.tree.items()
        if path.endswith("pyproject.toml")
        or (path.endswith("pyrightconfig.json") and not entry.context)
    }
    found = {pyright_settings(snapshot, folder) for folder in ("", *folders)}
    return {each.folder: each.hints for each in found if each.files or each.error}
