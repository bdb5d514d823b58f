"""Folders of the cache, which a cleaner, a backup or a full disk may have damaged."""

import os
import shutil
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path


def make(folder: Path) -> None:
    """A private folder, in place of any file of that name."""
    if folder.is_file():
        folder.unlink(missing_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def remove(path: Path) -> None:
    """Whatever is there, if anything."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def mark(folder: Path) -> None:
    """Record what a folder holds, in a file beside it."""
    contents = _fingerprint(folder)
    remove(_mark_of(folder))
    _mark_of(folder).write_bytes(contents)


def is_as_marked(folder: Path) -> bool:
    try:
        return _mark_of(folder).read_bytes() == _fingerprint(folder)
    except OSError:
        return False


def _mark_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.contents")


def _fingerprint(folder: Path) -> bytes:
    return blake2b(ascii(sorted(_stamps(str(folder)))).encode(), digest_size=16).digest()


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in list(os.scandir(folder)):
        status = entry.stat(follow_symlinks=False)
        is_junction = getattr(status, "st_reparse_tag", 0)
        if entry.name == "__pycache__":
            continue
        if entry.is_dir(follow_symlinks=False) and not is_junction:
            yield entry.path, 0, 0
            yield from _stamps(entry.path)
        else:
            yield entry.path, status.st_size, status.st_ctime_ns
