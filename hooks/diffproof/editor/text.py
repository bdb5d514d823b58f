"""Places and edits as the protocol has them: from 0, and in UTF-16 code units."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from diffproof.semantic.module import Position
from diffproof.tables import Table

_LINE_END = re.compile(r"\r\n?|\n")


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))


def to_protocol(lines: Sequence[str], position: Position) -> Table:
    line, column = position
    before = lines[line - 1][: column - 1] if 0 < line <= len(lines) else ""
    units = len(before.encode("utf-16-le", errors="surrogatepass")) // 2
    return {"line": max(0, line - 1), "character": units}


def from_protocol(lines: Sequence[str], position: Table) -> Position:
    line: int = position["line"]
    units = (lines[line] if line < len(lines) else "").encode("utf-16-le", errors="surrogatepass")
    before = units[: 2 * position["character"]].decode("utf-16-le", errors="ignore")
    return line + 1, len(before) + 1


def whole_line(lines: Sequence[str], line: int) -> Table:
    text = lines[line - 1] if 0 < line <= len(lines) else ""
    start, end = len(text) - len(text.lstrip()) + 1, len(text) + 1
    return {"start": to_protocol(lines, (line, start)), "end": to_protocol(lines, (line, end))}


def edits_to(text: str, wanted: Sequence[str]) -> list[Table]:
    """Only of the lines that differ, so that cursors stay, and with the text's own line ends."""
    lines, found = lines_of(text), _LINE_END.search(text)
    newline = found[0] if found else "\n"
    old, new = ([*(f"{one}{newline}" for one in side[:-1]), side[-1]] for side in (lines, wanted))

    def before(line: int) -> Table:
        # Neovim adds a last line break of its own to an edit that ends within the last line.
        is_past = line == len(lines) and not (lines[-1] and wanted[-1] == "")
        return to_protocol(lines, (line, len(lines[-1]) + 1) if is_past else (line + 1, 1))

    return [
        {"range": {"start": before(start), "end": before(end)}, "newText": "".join(new[first:last])}
        for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]
