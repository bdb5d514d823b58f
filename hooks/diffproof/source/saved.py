"""A file as the user saved it, and edits that leave its other bytes alone."""

import io
import re
import tokenize
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from diffproof.semantic.module import Module, Position
from diffproof.source.writer import changed_meanwhile

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Insertion:
    position: Position
    text: str


class SourceFile:
    def __init__(self, root: Path, path: str, content: bytes) -> None:
        self.path = path
        self.file = root / path
        self.content = content
        self.encoding = tokenize.detect_encoding(io.BytesIO(self.content).readline)[0]
        self._text = self.content.decode(self.encoding, errors="replace")

    @staticmethod
    def on_disk(root: Path, module: Module) -> "SourceFile":
        source = SourceFile(root, module.path, (root / module.path).read_bytes())
        if _LINE_END.sub("\n", source._text) != module.text:
            raise changed_meanwhile(source.path)
        return source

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
        for insertion in sorted(insertions, key=lambda insertion: insertion.position):
            line, column = insertion.position
            offset = line_starts[line - 1] + column - 1
            pieces += [self._text[copied:offset], insertion.text.replace("\n", newline)]
            copied = offset
        return "".join([*pieces, self._text[copied:]]).encode(self.encoding)

    def with_lines(self, replacements: Iterable[tuple[int, int, Sequence[str]]]) -> bytes:
        """Each is a first line, the line after the last, and what stands there instead."""
        ends = _LINE_END.findall(self._text)
        ends.append(ends[-1] if ends else "\n")
        lines = list(zip(_LINE_END.split(self._text), ends, strict=True))
        for start, end, new in sorted(replacements, reverse=True):
            lines[start - 1 : end - 1] = [(line, ends[min(start, len(ends)) - 1]) for line in new]
        pieces = [piece for line in lines for piece in line]
        return "".join(pieces[:-1]).encode(self.encoding, errors="replace")

    def require_unchanged(self) -> None:
        is_there = self.file.is_file() and not self.file.is_symlink()
        if not is_there or self.file.read_bytes() != self.content:
            raise changed_meanwhile(self.path)
