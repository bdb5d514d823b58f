"""A project's own ty settings."""

from diffproof.checks.types.settings import Nearest, ToolSettings, selects, tool_tables
from diffproof.config import matches
from diffproof.errors import SettingsError
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.manifest import read_toml
from diffproof.tables import dig, strings, table_of

EXCLUDED_BY_DEFAULT = tuple(
    f"**/{name}/"
    for name in (
        *(".bzr", ".direnv", ".eggs", ".git", ".git-rewrite", ".hg", ".mypy_cache", ".nox"),
        *(".pants.d", ".pytype", ".ruff_cache", ".svn", ".tox", ".venv", "__pypackages__"),
        *("_build", "buck-out", "dist", "node_modules", "venv"),
    )
)


class TySettings(ToolSettings):
    def covers(self, path: str) -> bool:
        return self.includes(path) and not self._is_excluded(path, ())

    def includes(self, path: str) -> bool:
        included = strings(dig(self.options, "src", "include"))
        inner = paths.relative(path, self.folder)
        return not included or any(_matches(pattern, inner) for pattern in included)

    def skips_by_default(self, path: str) -> bool:
        return self._is_excluded(path, EXCLUDED_BY_DEFAULT)

    def _is_excluded(self, path: str, defaults: tuple[str, ...]) -> bool:
        inner = paths.relative(path, self.folder)
        excluded = [*defaults, *strings(dig(self.options, "src", "exclude"))]
        last = next((p for p in reversed(excluded) if _matches(p.removeprefix("!"), inner)), "!")
        return not last.startswith("!")

    def folders(self, key: str) -> list[str]:
        """A list of the `environment` table, as repository paths."""
        listed = strings(dig(self.options, "environment", key))
        return [paths.join(self.folder, entry) for entry in listed]


def _matches(pattern: str, path: str) -> bool:
    """As in .gitignore, but always from the settings' folder."""
    pattern = paths.join(pattern)
    return matches((f"/{pattern}",), path) if "[" in pattern else selects((pattern,), path)


def _read(snapshot: Snapshot, folder: str) -> TySettings | None:
    own = paths.join(folder, "ty.toml")
    if own in snapshot:
        try:
            return TySettings(folder, read_toml(snapshot, own), (own,))
        except SettingsError as error:
            return TySettings(folder, {}, error=error)
    options = tool_tables(snapshot, folder, "ty").get("ty")
    if options is None:
        return None
    return TySettings(folder, table_of(options), (paths.join(folder, "pyproject.toml"),))


ty_settings = Nearest(_read, TySettings("", {}))
