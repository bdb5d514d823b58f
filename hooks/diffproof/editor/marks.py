"""The type checkers count a closed file's byte-order mark as a column, and no editor does."""

import codecs
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from pygls import uris

from diffproof.tables import dig


def move_past_marks(answer: object, is_open: Callable[[str], bool], uri: str = "") -> None:
    """In place, wherever an answer has a position. `uri` is the file that they are in."""
    if isinstance(answer, list):
        for item in cast(list[object], answer):
            move_past_marks(item, is_open, uri)
    elif isinstance(answer, dict):
        table = cast(dict[str, Any], answer)
        uri = table.get("uri") or dig(table, "textDocument", "uri") or uri
        if table.get("line") == 0 and table.get("character") and not is_open(uri):
            table["character"] -= _has_mark(uri)
        for key, value in table.items():  # The keys of an edit's `changes` are URIs.
            move_past_marks(value, is_open, key if key.startswith("file:") else uri)


def _has_mark(uri: str) -> bool:
    with suppress(OSError), open(uris.to_fs_path(uri) or "", "rb") as file:
        return file.read(3) == codecs.BOM_UTF8
    return False
