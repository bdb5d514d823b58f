"""The text of files of any size, piece by piece.

The hook's first look uses this, so it imports no dataclasses, pathlib or typing.
"""

import codecs
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager

PIECE_BYTES = 1_000_000
CAT_FILE = ("git", "cat-file", "--batch")

# As much as git looks at to tell text from binary.
_SAMPLE_BYTES = 8000
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def blob_texts(
    ids: Iterable[str], start: Callable[[], AbstractContextManager[subprocess.Popen[bytes]]]
) -> Iterator[Iterator[str]]:
    """The text of each blob, to be read before the next is asked for. `start` runs `CAT_FILE`.

    Raises EOFError for a blob that git does not deliver.
    """
    pending = list(ids)[::-1]
    while pending:
        with start() as git:
            while pending:
                blob = _Blob(git, pending.pop())
                yield decoded(iter(blob.read, b""))
                if blob.left > PIECE_BYTES:  # Quicker than to read an image to its end.
                    git.kill()
                    break
                blob.read()


def decoded(pieces: Iterable[bytes]) -> Iterator[str]:
    """Nothing for a binary file, of which only the first piece is read."""
    remaining = iter(pieces)
    first = next(remaining, b"")
    marked = next((name for mark, name in _MARKS.items() if first.startswith(mark)), None)
    if not marked and _is_binary(first[:_SAMPLE_BYTES]):
        return
    decoder = codecs.getincrementaldecoder(marked or "utf-8-sig")(errors="replace")
    yield decoder.decode(first).replace("\0", "")
    yield from (decoder.decode(piece).replace("\0", "") for piece in remaining)


def _is_binary(sample: bytes) -> bool:
    """UTF-16 may lack its mark, as when PowerShell's `>>` adds to a file in UTF-8."""
    if b"\0" not in sample:
        return False
    is_wide = re.search(rb"(?:[ -~]\0){8}", sample)
    return not is_wide or bool(re.search(rb"\0\0|[\x01-\x08\x0e-\x1a]", sample))


class _Blob:
    def __init__(self, git: subprocess.Popen[bytes], name: str) -> None:
        assert git.stdin
        assert git.stdout
        self._name, self._stream = name, git.stdout
        git.stdin.write(f"{name}\n".encode())
        git.stdin.flush()
        header = self._stream.readline().split()
        if header[1:2] != [b"blob"]:
            raise EOFError(name)
        self.left = int(header[2]) + 1  # A line end follows the content.

    def read(self) -> bytes:
        wanted = min(self.left, PIECE_BYTES)
        piece = self._stream.read(wanted)
        if len(piece) < wanted:
            raise EOFError(self._name)
        self.left -= wanted
        return piece if self.left else piece[:-1]
