"""A file as the user saved it, and additions that leave its other bytes alone."""

import io
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.source.module import Module, Position

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Insertion:
    position: Position
    text: str


class SourceFile:
    def __init__(self, root: Path, module: Module) -> None:
        self.path = module.path
        self.file = root / module.path
        self.content = self.file.read_bytes()
        self.encoding = tokenize.detect_encoding(io.BytesIO(self.content).readline)[0]
        self._text = self.content.decode(self.encoding, errors="replace")
        if _LINE_END.sub("\n", self._text) != module.text:
            raise self._changed()

    @property
    def is_editable(self) -> bool:
        """Some legacy encodings spell a character in two ways, and would get the other back."""
        return self._text.encode(self.encoding, errors="replace") == self.content

    def can_hold(self, text: str) -> bool:
        return text.encode(self.encoding, errors="replace").decode(self.encoding) == text

    def with_insertions(self, insertions: Iterable[Insertion]) -> bytes:
        """Insertions at one position keep their order."""
        ends = list(_LINE_END.finditer(self._text))
        line_starts = [0, *(end.end() for end in ends)]
        newline = ends[0][0] if ends else "\n"
        pieces: list[str] = []
        copied = 0
        for insertion in sorted(insertions, key=lambda one: one.position):
            line, column = insertion.position
            offset = line_starts[line - 1] + column - 1
            pieces += [self._text[copied:offset], insertion.text.replace("\n", newline)]
            copied = offset
        return "".join([*pieces, self._text[copied:]]).encode(self.encoding)

    def require_unchanged(self) -> None:
        if not self.file.is_file() or self.file.read_bytes() != self.content:
            raise self._changed()

    def _changed(self) -> DiffproofError:
        return DiffproofError(
            f"{self.path} changed after it was read, so nothing was written", "Run it again."
        )
