"""A project's own mypy settings, from whichever of its four files holds them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from diffproof.checks.types.settings import Nearest, ToolSettings, selects, tool_tables
from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_ini
from diffproof.tables import Table, items, strings, table_of

_EXCLUDED_BY_DEFAULT = ("**/site-packages", "**/node_modules", "**/__pycache__", "**/.*")
_FOR_PLUGINS = re.compile("mypy|stubs")


@dataclass(frozen=True, eq=False)
class MypySettings(ToolSettings):
    overrides: tuple[Table, ...] = ()
    """Each with its patterns as a list under `module`."""
    plugin_sections: Table = field(default_factory=dict[str, Table])

    @property
    def is_toml(self) -> bool:
        return any(file.endswith(".toml") for file in self.files)

    def listed(self, key: str, separators: str = ",") -> list[str]:
        parts = (re.split(f"[{separators}]", text) for text in strings(self.options.get(key)))
        return [part.strip() for some in parts for part in some if part.strip()]

    def paths_under(self, key: str, separators: str = ",") -> list[str]:
        listed = self.listed(key, separators)
        plain = (re.sub(r"\$\{?MYPY_CONFIG_FILE_DIR\}?", ".", entry) for entry in listed)
        return [paths.join(self.folder, entry) for entry in plain]

    def covers(self, path: str) -> bool:
        inner = paths.relative(path, self.folder)
        if not self.includes(path):
            return False
        places = [inner, *(f"{folder}/" for folder in paths.ancestors(inner) if folder)]
        excluded = any(pattern.search(place) for pattern in self._excluded for place in places)
        return not excluded or path in self._included

    def includes(self, path: str) -> bool:
        return selects(self._included, path)

    def skips_by_default(self, path: str) -> bool:
        """Mypy skips some names as it searches a folder, but not the folder that it is given."""
        given = (entry for entry in self._included if paths.is_within(path, entry))
        start = max(given, key=len, default=self.folder)
        return path != start and selects(_EXCLUDED_BY_DEFAULT, paths.relative(path, start))

    def ignores_errors(self, module: str) -> bool:
        """As in mypy, a module's own name outranks `a.*.b`, which outranks `a.b.*`, then `a.*`."""
        value, best = self.options.get("ignore_errors"), (0, 0)
        for override in self.overrides:
            for pattern in override["module"] if "ignore_errors" in override else ():
                if (rank := _rank(pattern.strip(), module)) and rank >= best:
                    value, best = override["ignore_errors"], rank
        return _is_true(value)

    @cached_property
    def hides_errors(self) -> bool:
        """Whether mypy might be silent on a broken call, even in a file that it is given."""
        reads_all = self.options.get("check_untyped_defs", self.options.get("strict"))
        keys = {key for override in self.overrides for key in override}
        return (
            not _is_true(reads_all)
            or _is_true(self.options.get("ignore_errors"))
            or not keys.isdisjoint(("check_untyped_defs", "ignore_errors", "follow_imports"))
        )

    @cached_property
    def _included(self) -> tuple[str, ...]:
        names = (
            name.replace(".", "/") for name in self.listed("packages") + self.listed("modules")
        )
        endings = ("", ".py", ".pyi")
        modules = (paths.join(self.folder, "**", n + ending) for n in names for ending in endings)
        return (*self.paths_under("files"), *modules) or (self.folder,)

    @cached_property
    def _excluded(self) -> list[re.Pattern[str]]:
        patterns = (pattern.strip() for pattern in strings(self.options.get("exclude")))
        return [re.compile(pattern) for pattern in patterns if pattern]


def _is_true(value: object) -> bool:
    return str(value).lower() in ("1", "on", "true", "yes")


def _rank(pattern: str, module: str) -> tuple[int, int] | None:
    """How closely a section's pattern names the module, if at all."""
    regex = re.escape(pattern).replace(r"\.\*", r"(\..*)?").replace(r"\*", ".*")
    if not re.fullmatch(regex, module):
        return None
    if "*" not in pattern:
        return 3, 0
    return (2, 0) if "*" in pattern[:-1] else (1, len(pattern))


def _read(snapshot: Snapshot, folder: str) -> MypySettings | None:
    try:
        settings = (
            _from_ini(snapshot, folder, "mypy.ini")
            or _from_ini(snapshot, folder, ".mypy.ini")
            or _from_pyproject(snapshot, folder)
            or _from_ini(snapshot, folder, "setup.cfg")
        )
        return settings and _with_valid_exclude(settings)
    except SettingsError as error:
        return MypySettings(folder, {}, error=error)


def _with_valid_exclude(settings: MypySettings) -> MypySettings:
    try:
        for pattern in strings(settings.options.get("exclude")):
            re.compile(pattern.strip())
    except re.error as error:
        cause = f"Mypy's `exclude` in {settings.files[0]} is not a regular expression: {error}"
        raise SettingsError(cause, "Correct it.") from error
    return settings


def _from_ini(snapshot: Snapshot, folder: str, name: str) -> MypySettings | None:
    path, is_shared = paths.join(folder, name), name == "setup.cfg"
    if path not in snapshot:
        return None
    sections = read_ini(snapshot, path, must_parse=not is_shared)
    if is_shared and "mypy" not in sections:
        return None
    options = sections.pop("mypy", {})
    overrides = tuple(
        {**sections.pop(title), "module": title.removeprefix("mypy-").split(",")}
        for title in list(sections)
        if title.startswith("mypy-")
    )
    return MypySettings(folder, options, (path,), overrides, _for_plugins(sections))


def _from_pyproject(snapshot: Snapshot, folder: str) -> MypySettings | None:
    tables = dict(tool_tables(snapshot, folder, "mypy"))
    if not tables:
        return None
    options = dict(table_of(tables.pop("mypy")))
    listed = map(table_of, items(options.pop("overrides", None)))
    overrides = tuple({**one, "module": strings(one.get("module"))} for one in listed)
    path = paths.join(folder, "pyproject.toml")
    return MypySettings(folder, options, (path,), overrides, _for_plugins(tables))


def _for_plugins(sections: Table) -> Table:
    return {title: section for title, section in sections.items() if _FOR_PLUGINS.search(title)}


mypy_settings = Nearest(_read, MypySettings("", {}))
