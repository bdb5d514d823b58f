"""Where a user's daemons are found. Whoever can write there can run code as that user."""

import os
import stat
from pathlib import Path

# A socket's path may have 103 bytes on macOS, and our file names take 39.
_LONGEST_FOLDER = 60


class UnavailableError(Exception):
    """No daemon can serve this run. The text says why, with "it" for the daemon."""


def state_folder() -> Path:
    """One for each user, so that the caps hold across installations and cache folders."""
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    folder = Path(runtime, "diffproof")
    fits = folder.is_absolute() and len(os.fsencode(folder)) <= _LONGEST_FOLDER
    # After `su`, the variable can still name the first user's folder.
    if not (fits and os.path.isdir(runtime) and os.stat(runtime).st_uid == os.geteuid()):
        folder = Path(f"/tmp/diffproof-{os.geteuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"{folder} cannot be made: {error.strerror}") from error
    require_private(folder)
    return folder


def require_private(path: Path) -> None:
    status = path.lstat()
    if status.st_uid != os.geteuid():
        raise UnavailableError(f"{path} belongs to another user")
    if stat.S_ISLNK(status.st_mode) or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise UnavailableError(f"{path} is a link, or open to other users")
