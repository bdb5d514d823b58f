"""Which daemon may serve a run: the one for this work tree that runs the very same code."""

import hashlib
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parents[2]
# What Python needs in order to start as it did for the client. A daemon inherits nothing else.
_START_UP_VARIABLES = (
    "DYLD_LIBRARY_PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LD_LIBRARY_PATH",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONHASHSEED",
    "PYTHONHOME",
    "PYTHONNOUSERSITE",
    "PYTHONPYCACHEPREFIX",
    "PYTHONUSERBASE",
    "PYTHONUTF8",
)


def work_tree_around(folder: Path) -> Path | None:
    """Found without git, since it only chooses the daemon. The run itself asks git."""
    if chosen := os.environ.get("GIT_WORK_TREE"):
        return (folder / chosen).resolve()
    return next((one for one in (folder, *folder.parents) if os.path.lexists(one / ".git")), None)


def daemon_name(work_tree: Path) -> str:
    """`ROLE-BUILD`. A daemon replaces any other of its role."""
    cache = os.environ.get("DIFFPROOF_CACHE_DIR")
    usual_cache = [os.environ.get("XDG_CACHE_HOME"), os.environ.get("HOME")]
    role = (work_tree, _PACKAGE, sys.prefix, os.path.abspath(cache) if cache else usual_cache)
    folders = _import_path(work_tree)
    build = (
        sys.version,
        os.path.realpath(sys.executable),
        os.stat(sys.executable).st_mtime_ns,
        sys.getfilesystemencoding(),
        folders,
        sorted(stamp for folder in folders for stamp in _installed(folder)),
        sorted(_sources(str(_PACKAGE))),
    )
    return f"{_digest(role)}-{_digest(build)}"


def role_of(name: str) -> str:
    return name.partition("-")[0]


def start_up_variables(work_tree: Path) -> dict[str, str]:
    kept = {name: os.environ[name] for name in _START_UP_VARIABLES if name in os.environ}
    return kept | {"PYTHONPATH": os.pathsep.join(_import_path(work_tree))}


def _import_path(work_tree: Path) -> list[str]:
    """Ours, less the repository's folders. An installation may itself lie in the repository."""
    installation = {str(_PACKAGE.parent), *site.getsitepackages(), site.getusersitepackages()}
    standard_library = os.path.dirname(os.__file__)
    unasked = None if sys.flags.safe_path else sys.path[0]  # The script's folder, or the current.
    return [
        folder
        for folder in dict.fromkeys([*sys.path, str(_PACKAGE.parent)])
        if folder in installation
        or folder.startswith(standard_library)
        or (
            folder != unasked
            and os.path.isabs(folder)
            and not Path(os.path.realpath(folder)).is_relative_to(work_tree)
        )
    ]


def _installed(folder: str) -> Iterator[tuple[str, int]]:
    with suppress(OSError):
        for entry in os.scandir(folder):
            if entry.name.endswith((".dist-info", ".egg-info")):
                yield entry.path, entry.stat().st_mtime_ns


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        if entry.is_file():
            status = entry.stat()
            yield entry.path, status.st_size, status.st_mtime_ns
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
