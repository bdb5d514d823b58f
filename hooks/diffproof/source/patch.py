"""New contents for some files: as a diff, or written in place."""

import difflib
import io
import os
from collections.abc import Iterator, Mapping

from diffproof.source.saved import SourceFile
from diffproof.source.writer import Replacement, write_files

Patch = Mapping[SourceFile, bytes]


def unified_diff(patch: Patch, context: int = 3) -> bytes:
    return b"".join(line for pair in patch.items() for line in _file_diff(*pair, context))


def write_patch(patch: Patch) -> None:
    for source in patch:
        source.require_unchanged()
    write_files([Replacement(s.file, s.path, s.content, new) for s, new in patch.items()])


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
