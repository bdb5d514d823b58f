"""diffproof's settings for each part of a repository. Every side of a change gets the same."""

from dataclasses import dataclass, field
from pathlib import Path

from diffproof.config import Settings, load_settings, matches, parse_settings
from diffproof.errors import SettingsError
from diffproof.git import paths, tree
from diffproof.git.change import Change

_FILE_NAMES = ("diffproof.toml", "pyproject.toml")


@dataclass(frozen=True)
class SettingsMap:
    """The nearest settings above a file govern it, whole; they are not merged."""

    by_folder: dict[str, Settings]
    files: dict[str, str] = field(default_factory=dict[str, str])
    """For each folder, the file that its settings came from."""
    proposed: "SettingsMap | None" = None
    """A pull request's own, where these are its target's. Only their contracts count."""

    @property
    def root(self) -> Settings:
        return self.by_folder[""]

    def folder_for(self, path: str) -> str:
        if len(self.by_folder) == 1:
            return ""
        return next((folder for folder in paths.ancestors(path) if folder in self.by_folder), "")

    def for_path(self, path: str) -> Settings:
        return self.by_folder[self.folder_for(path)]

    def ignored_codes(self, path: str) -> set[str]:
        inner = paths.relative(path, self.folder_for(path))
        ignores = self.for_path(path).per_path_ignores.items()
        return {code for pattern, codes in ignores if matches((pattern,), inner) for code in codes}

    def excludes(self, path: str) -> bool:
        return any(
            settings.exclude and matches(settings.exclude, paths.relative(path, folder))
            for folder, settings in self.by_folder.items()
            if paths.is_within(path, folder)
        )


def read_settings(change: Change, chosen: Path | None) -> SettingsMap:
    if chosen:
        return SettingsMap({"": load_settings(chosen)}, {"": chosen.as_posix()})
    found = [
        path
        for path, entry in change.head.items()
        if paths.name(path) in _FILE_NAMES and not entry.context and entry.mode != tree.LINK
    ]
    settings = SettingsMap({})
    contents = tree.read(change.head, found)
    for path in sorted(contents, key=lambda path: (path.count("/"), path)):
        folder = paths.parent(path)
        if folder in settings.by_folder or settings.excludes(path):
            continue
        if folder and paths.name(path) == "pyproject.toml" and b"diffproof" not in contents[path]:
            continue
        try:
            parsed = parse_settings(contents[path].decode("utf-8-sig"), path)
        except UnicodeDecodeError as error:
            raise SettingsError(f"{path} is not UTF-8", "Save it as UTF-8.") from error
        if parsed:
            settings.by_folder[folder], settings.files[folder] = parsed, path
    personal = change.root / "diffproof.toml"  # Ignored by git, untracked or a link.
    if "diffproof.toml" not in contents and not change.head_commit and personal.is_file():
        settings.by_folder[""], settings.files[""] = load_settings(personal), personal.name
    settings.by_folder.setdefault("", Settings())
    return settings
