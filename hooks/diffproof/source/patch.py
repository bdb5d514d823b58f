"""New contents for some files: as a diff, or written in place."""

import difflib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.source.saved import SourceFile

Patch = Mapping[SourceFile, bytes]


def unified_diff(patch: Patch, context: int = 3) -> bytes:
    return b"".join(line for one in patch.items() for line in _file_diff(*one, context))


def write_patch(patch: Patch) -> None:
    """Every draft is complete before any file is replaced, so a full disk costs nothing."""
    drafts: dict[SourceFile, Path] = {}
    try:
        for source, content in patch.items():
            if source.file.exists() and not os.access(source.file, os.W_OK):
                raise DiffproofError(
                    f"{source.path} is read-only, so nothing was written", "Make it writable."
                )
            handle, name = tempfile.mkstemp(".diffproof-draft", ".", source.file.parent)
            drafts[source] = Path(name)
            with os.fdopen(handle, "wb") as draft:
                draft.write(content)
                draft.flush()
                os.fsync(handle)
        for source, path in drafts.items():
            source.require_unchanged()
            shutil.copymode(source.file, path)
        for source, path in drafts.items():
            path.replace(source.file)
    finally:
        for path in drafts.values():
            path.unlink(missing_ok=True)


def _file_diff(source: SourceFile, new: bytes, context: int) -> Iterator[bytes]:
    before, after = (_file_name(f"{prefix}/{source.path}") for prefix in "ab")
    # With this header, git takes the paths from the repository's root, wherever it runs.
    yield b"diff --git %b %b\n" % (before, after)
    tab = b"\t" if b" " in before else b""
    # Not splitlines(): to git, a lone carriage return ends no line.
    old_lines, new_lines = (io.BytesIO(content).readlines() for content in (source.content, new))
    lines = difflib.diff_bytes(
        difflib.unified_diff, old_lines, new_lines, before + tab, after + tab, n=context
    )
    for line in lines:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _file_name(path: str) -> bytes:
    name = os.fsencode(path)
    if path.isprintable() and '"' not in path:
        return name
    return b'"%b"' % b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte
        for byte in name
    )
