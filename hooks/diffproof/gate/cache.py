"""The private folders in which snapshots are kept between runs."""

import hashlib
import itertools
import os
import shutil
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from diffproof import folders
from diffproof.errors import DiffproofError
from diffproof.store import Store

_KEEP_SECONDS = 14 * 24 * 3600


def cache_folder() -> Path:
    chosen = os.environ.get("DIFFPROOF_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("diffproof", appauthor=False)).resolve()


@contextmanager
def workspace(checkout: Path) -> Generator[Path]:
    """A folder that this run has to itself. A concurrent run takes another rather than wait."""
    home = cache_folder() / "workspaces"
    key = hashlib.sha256(os.fsencode(checkout)).hexdigest()[:16]
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        folders.make(home)
        home.chmod(0o700)
        # Should the cache lie inside a checkout, neither git nor we take it for source.
        (home / ".gitignore").write_text("*\n")
        (home / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
        folder, lock = _claim(home, key)
    except OSError as error:
        raise DiffproofError(
            f"Cannot use the cache folder {home}: {error.strerror}",
            "Set DIFFPROOF_CACHE_DIR to a folder that you own.",
        ) from error
    try:
        folders.make(folder)
        os.utime(folder)
        _evict_unused(home)
        with _watched(folder / "mypy"):
            yield folder
    finally:
        lock.release()


def shared_store(folder: Path) -> AbstractContextManager[Store]:
    """One for all repositories, beside their workspaces and as private as they."""
    return closing(Store(folder.parent / "answers.sqlite3"))


@contextmanager
def _watched(folder: Path) -> Generator[None]:
    """A tool's own cache, which it trusts. It goes unless it is as the last run left it."""
    if not folders.is_as_marked(folder):
        folders.remove(folder)
    try:
        yield
    finally:
        with suppress(OSError):  # Most runs never make it.
            folders.mark(folder)


def _claim(home: Path, key: str) -> tuple[Path, FileLock]:
    numbers = itertools.count()
    while True:
        folder = home / f"{key}-{next(numbers)}"
        lock = FileLock(f"{folder}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return folder, lock


def _evict_unused(home: Path) -> None:
    for folder in home.iterdir():
        with suppress(OSError):  # In use, or another run is removing it.
            if folder.is_dir() and folder.stat().st_mtime < time.time() - _KEEP_SECONDS:
                with FileLock(f"{folder}.lock", blocking=False):
                    shutil.rmtree(folder)
