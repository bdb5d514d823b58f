"""A Jupyter notebook as one script: its Python cells from top to bottom, without their outputs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from diffproof.finding import Cell
from diffproof.tables import Table, dig, items, strings, table_of

MAGIC_MARK = "  # IPython: "
"""In the script, what follows this is the command that the line stands in for."""

_CELL_MARK = "# %%"
_CELL_MAGIC = re.compile(r"\s*%%(\w*)")
_MAGICS_AROUND_PYTHON = {"capture", "debug", "ipytest", "prun", "time", "timeit"}
# IPython takes these without their `%`, unless they are used as variables.
_BARE_MAGIC = re.compile(
    r"\s*(cat|cd|conda|cp|env|load_ext|ls|matplotlib|mkdir|mv|pip|pwd|rm|run|uv|who|whos)"
    r"( +(?!(if|in|is|and|or|not)\b)([\w\"'~]|[-./][\w./-]|\.\s*$).*)\s*|\s*(ls|pwd|who|whos)\s*"
)
_NAMES = r"[\w.]+(?: *, *[\w.]+)*"
_MAGIC = re.compile(
    rf"(?P<margin>[ \t]*)(?P<command>(?:(?P<targets>{_NAMES}) *= *[%!]"
    rf"|%time +(?P<timed>{_NAMES}) *=(?!=)|[%!?]|[\w.*]+\?(?=\??[ \t]*\n))(?:\\\n|.)*)\n"
)
_PIECE = re.compile(
    r"#.*|(\"{3}|'{3})(?s:\\.|.)*?(?:\1|\Z)|([\"'])(?:\\(?s:.)|[^\\\n])*?\2|\\\n|[][(){}\n]"
)
_JSON_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"(\s*:)?')
_LINE_END = re.compile(r"\r\n?|\n")


class UnsupportedError(Exception):
    """A file that is in order, though we cannot check it."""


@dataclass(frozen=True)
class _CodeCell:
    number: int
    """Among all cells, from 1, as ruff counts them."""
    start: int
    """The line of the script that holds its first line."""
    code: str
    """Empty if it is in another language."""


class Notebook:
    def __init__(self, content: bytes) -> None:
        """Raises ValueError, or RecursionError, if it is no notebook."""
        # An editor's "New file" leaves a notebook empty.
        self._json = content.decode("utf-8-sig").rstrip() or '{"cells": []}'
        document = table_of(json.loads(self._json))
        if "worksheets" in document:
            raise UnsupportedError("it is in notebook format 3; open and save it in Jupyter")
        if not isinstance(document.get("cells"), list):
            raise ValueError("it has no list of cells")
        named = (("language_info", "name"), ("kernelspec", "language"))
        languages = filter(None, (dig(document, "metadata", *keys) for keys in named))
        self.is_python = "python" in str(next(languages, "python")).lower()
        self._cells: list[_CodeCell] = []
        lines: list[str] = []
        for number, cell in enumerate(map(table_of, items(document["cells"])), start=1):
            if cell.get("cell_type") == "code":
                source = _LINE_END.sub("\n", "".join(strings(cell.get("source"))))
                code, script = _as_python(source.encode(errors="replace").decode())
                self._cells.append(_CodeCell(number, len(lines) + 2, code))
                lines += [_CELL_MARK, *script.split("\n")]
        self.script = "".join(f"{line}\n" for line in lines)

    def bare(self) -> bytes:
        """For ruff, which has its own rules for notebooks. Every cell keeps its number."""
        codes = {cell.number: cell.code for cell in self._cells}
        blank: Table = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
        cells = [blank | {"source": codes.get(n + 1, "")} for n in range(max(codes, default=1))]
        document: Table = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return json.dumps(document).encode()

    def script_line(self, number: int, line: int) -> int:
        starts = (cell.start for cell in self._cells if cell.number >= number)
        return next(starts, 1) + line - 1

    def cell_at(self, line: int, end_line: int) -> Cell | None:
        """Where lines of the script stand in their cell."""
        for cell in reversed(self._cells):
            if line >= cell.start - 1:
                edges = (max(1, edge - cell.start + 1) for edge in (line, end_line))
                return Cell(cell.number, *edges)
        return None

    def file_line(self, number: int, line: int) -> int:
        """The line of the JSON that holds a line of a cell."""
        place, passed = "1", 0
        for piece in strings(table_of(self._numbered_cells[number - 1]).get("source")):
            place, _, text = piece.partition(" ")
            passed += len(_LINE_END.findall(text))
            if passed >= line:
                break
        return int(place)

    @cached_property
    def _numbered_cells(self) -> list[object]:
        """Each string but the keys starts with its line, since the parser keeps no places."""
        line, counted = 1, 0

        def numbered(found: re.Match[str]) -> str:
            nonlocal line, counted
            line, counted = line + self._json.count("\n", counted, found.start()), found.start()
            return found[0] if found[2] else f'"{line} {found[1]}"'

        return json.loads(_JSON_STRING.sub(numbered, self._json))["cells"]


def _as_python(source: str) -> tuple[str, str]:
    """A cell for ruff, and for the script. Both keep its lines where they are."""
    magic = _CELL_MAGIC.match(source)
    if (magic and magic[1] not in _MAGICS_AROUND_PYTHON) or _BARE_MAGIC.fullmatch(source):
        return "", MAGIC_MARK + source.strip().partition("\n")[0]
    # IPython forgives a cell that was pasted with its indentation.
    if margin := re.match(r"(?:[ \t]*\n)*([ \t]+)\S", source):
        source = re.sub(f"(?m)^{margin[1]}", "", source)
    return source, "".join(_statements(f"{source}\n")).removesuffix("\n")


def _statements(source: str) -> Iterator[str]:
    """A line that starts with `%` or `!` is no command within brackets or a string."""
    start = 0
    while start < len(source):
        if magic := _MAGIC.match(source, start):
            targets = magic["targets"] or magic["timed"]
            stand_in = f"{targets} = get_ipython()" if targets else "pass"
            command = magic["command"].replace("\n", "\n# ")
            yield f"{magic['margin']}{stand_in}{MAGIC_MARK}{command}\n"
            start = magic.end()
            continue
        depth, end = 0, len(source)
        for piece in _PIECE.finditer(source, start):
            depth += (piece[0] in "([{") - (piece[0] in ")]}")
            if piece[0] == "\n" and depth <= 0:
                end = piece.end()
                break
        yield source[start:end]
        start = end
