"""The one writer of the user's files: all of them or none, with nothing changed but their bytes."""

import contextlib
import os
import signal
import stat
import threading
import uuid
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from diffproof.errors import DiffproofError

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@dataclass(frozen=True)
class Replacement:
    """New content for a file, worked out from what it held when it was read."""

    file: Path
    name: str
    """As messages call it."""
    old: bytes | None
    """None if there was no such file."""
    new: bytes


def write_files(replacements: Sequence[Replacement]) -> None:
    """Drafts and backups are complete before any file is touched, so a full disk costs nothing."""
    with _signals_deferred(), contextlib.ExitStack() as cleanup:
        writes = [cleanup.enter_context(contextlib.closing(_Write(r))) for r in replacements]
        for write in writes:
            write.prepare()
        for write in writes:
            write.require_unchanged()
        with contextlib.ExitStack() as rollback:
            for write in writes:
                write.require_unchanged()  # It may be a second name of a file just written.
                rollback.callback(write.undo)
                write.commit()
            rollback.pop_all()


def changed_meanwhile(name: str) -> DiffproofError:
    return DiffproofError(
        f"{name} changed after it was read, so nothing was written", "Run it again."
    )


class _Write:
    """A rename where the draft can take the file's place in every respect, and else in place."""

    def __init__(self, replacement: Replacement) -> None:
        self._name, self._old, self._new = replacement.name, replacement.old, replacement.new
        self._file = replacement.file.resolve()
        stem = f".{uuid.uuid4().hex[:12]}.diffproof"
        self._draft = self._file.with_name(f"{stem}-draft")
        self._backup = self._file.with_name(f"{stem}-backup")
        self._is_in_place = False
        self._keeps_backup = False

    def prepare(self) -> None:
        self.require_unchanged()
        if self._old is None:
            _create(self._draft, self._new, 0o666)
            return
        if not os.access(self._file, os.W_OK):
            raise DiffproofError(
                f"{self._name} is read-only, so nothing was written", "Make it writable."
            )
        _create(self._backup, self._old, 0o600)
        _create(self._draft, self._new, 0o600)
        is_alike = all(_copy_metadata(self._file, copy) for copy in (self._backup, self._draft))
        self._is_in_place = not is_alike or self._file.stat().st_nlink > 1

    def require_unchanged(self) -> None:
        if self._content() not in (self._old, self._new):
            raise changed_meanwhile(self._name)

    def commit(self) -> None:
        if not self._is_in_place:
            try:
                self._draft.replace(self._file)
                return
            except OSError:  # As for a file that is mounted into a container.
                if self._old is None:
                    raise
                self._is_in_place = True
        self._draft.unlink()  # That frees the room which the file may need.
        _overwrite(self._file, self._new)

    def undo(self) -> None:
        try:
            if self._content() == self._old:
                return
            if self._old is None:
                self._file.unlink()
            elif self._is_in_place:
                _overwrite(self._file, self._old)
            else:
                self._backup.replace(self._file)
        except OSError as error:
            self._keeps_backup = True
            remedy = "Delete it." if self._old is None else f"Its old content is in {self._backup}."
            cause = f"{self._name} could not be put back after a failed write: {error.strerror}"
            raise DiffproofError(cause, remedy) from error

    def close(self) -> None:
        self._draft.unlink(missing_ok=True)
        if not self._keeps_backup:
            self._backup.unlink(missing_ok=True)

    def _content(self) -> bytes | None:
        return self._file.read_bytes() if self._file.exists() else None


def _create(file: Path, content: bytes, mode: int) -> None:
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _overwrite(file: Path, content: bytes) -> None:
    """It is cut to length last, so the room that it had is never given up."""
    mode = file.stat().st_mode
    with file.open("r+b") as stream:
        stream.write(content)
        stream.truncate()
        os.fsync(stream.fileno())
    if file.stat().st_mode != mode:  # Writing clears the set-id bits.
        with contextlib.suppress(PermissionError):
            file.chmod(stat.S_IMODE(mode))


def _copy_metadata(source: Path, copy: Path) -> bool:
    """Whether the copy now has the same owner, mode and attributes, access lists among them."""
    if not hasattr(os, "listxattr"):  # Only on Linux can Python see them all.
        return False
    try:
        wanted = owner, group, mode, attributes = _metadata(source)
        os.chown(copy, owner, group)
        for name, value in attributes.items():
            os.setxattr(copy, name, value)
        copy.chmod(mode)
        return _metadata(copy) == wanted
    except OSError:
        return False


def _metadata(file: Path) -> tuple[int, int, int, dict[str, bytes]]:
    status = file.stat()
    attributes = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), attributes


@contextlib.contextmanager
def _signals_deferred() -> Generator[None]:
    """A signal to stop takes effect afterwards. Only the main thread is ever interrupted."""
    names = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    numbers: list[int] = [getattr(signal, name) for name in names if hasattr(signal, name)]
    received: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
