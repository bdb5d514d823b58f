"""The files of settings and deployment, which may name code though no tool of ours reads them."""

import re
from collections.abc import Iterable

from diffproof.git import paths, tree

_SUFFIXES = (
    *(".toml", ".cfg", ".ini", ".conf", ".yaml", ".yml", ".json"),
    *(".sh", ".bash", ".service", ".tf", ".mk", ".env", ".dockerfile"),
)
_VARIANT = re.compile(r"(Dockerfile|Containerfile|Procfile|\.env)\.")
_MOST_BYTES = 200_000


def configuration_files(files: tree.Tree) -> list[str]:
    return [
        path
        for path, entry in files.items()
        if path.endswith(_SUFFIXES) or "." not in (name := paths.name(path)) or _VARIANT.match(name)
        if entry.mode in (tree.FILE, tree.EXECUTABLE) and not entry.context
    ]


def read_configuration(files: tree.Tree, wanted: Iterable[str]) -> dict[str, str]:
    """All at once, since git may have to be asked. A large file is data, and is left out."""
    contents = tree.read(files, wanted, _MOST_BYTES)
    return {path: content.decode("utf-8-sig", "replace") for path, content in contents.items()}
