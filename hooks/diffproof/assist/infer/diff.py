"""A diff that shows no secret, and that `git apply` still takes.

Git needs no context above a change, and one line below it unless the file ends there.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from diffproof.gate.redaction import Redactor
from diffproof.source.patch import Patch, unified_diff
from diffproof.source.saved import SourceFile

_HEADER_LINES = 3
_HUNK = re.compile(rb"@@ -(\d+)\S* \+(\d+)")


@dataclass(frozen=True)
class _Line:
    hunk: int
    old: int
    new: int
    text: bytes
    is_secret: bool

    @property
    def is_context(self) -> bool:
        return self.text.startswith(b" ")


def safe_diff(patch: Patch, redactor: Redactor) -> bytes | None:
    """None if a line with a secret is changed, or follows a changed one."""
    diffs = [_file_diff(source, new, redactor) for source, new in patch.items()]
    return None if None in diffs else b"".join(filter(None, diffs))


def _file_diff(source: SourceFile, new: bytes, redactor: Redactor) -> bytes | None:
    whole = io.BytesIO(unified_diff({source: new})).readlines()
    lines = list(_numbered(whole[_HEADER_LINES:], _secret_lines(source, redactor)))
    if not any(line.is_secret for line in lines):
        return b"".join(whole)
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        if not line.is_context and (line.is_secret or (following and following.is_secret)):
            return None
    shown = whole[:_HEADER_LINES]
    for (_, is_secret), group in groupby(lines, lambda line: (line.hunk, line.is_secret)):
        run = list(group)
        if not is_secret and not all(line.is_context for line in run):
            old, added = (sum(line.text[:1] != sign for line in run) for sign in (b"+", b"-"))
            shown.append(b"@@ -%d,%d +%d,%d @@\n" % (run[0].old, old, run[0].new, added))
            shown += (line.text for line in run)
    return b"".join(shown)


def _secret_lines(source: SourceFile, redactor: Redactor) -> set[int]:
    """As git counts them, for which a lone carriage return ends no line."""
    found: set[int] = set()
    number = 1
    pairs = zip(source.content.splitlines(True), redactor.masked_lines(source.path), strict=False)
    for line, masked in pairs:
        if masked.count("*") > line.decode(source.encoding, errors="replace").count("*"):
            found.add(number)
        number += line.endswith(b"\n")
    return found


def _numbered(body: list[bytes], secret: set[int]) -> Iterator[_Line]:
    hunk = old = new = 0
    for text, following in zip(body, [*body[1:], b""], strict=False):
        if header := _HUNK.match(text):
            hunk, old, new = hunk + 1, int(header[1]), int(header[2])
        elif not text.startswith(b"\\"):
            remark = following if following.startswith(b"\\") else b""  # On a missing line end.
            yield _Line(hunk, old, new, text + remark, text[:1] != b"+" and old in secret)
            old, new = old + (text[:1] != b"+"), new + (text[:1] != b"-")
