"""The head's files as they were saved, and what edits make of them."""

import os
from collections.abc import Collection

from diffproof.gate.redaction import Redactor
from diffproof.git import tree
from diffproof.git.change import Change
from diffproof.source.patch import Patch, unified_diff
from diffproof.source.saved import SourceFile
from diffproof_bot.model import Edit

_HEADER_LINES = 3


def patch_of(change: Change, edits: Collection[Edit]) -> Patch:
    contents = tree.read(change.head, sorted({edit.path for edit in edits}))
    sources = [SourceFile(change.root, path, contents[path]) for path in sorted(contents)]
    return {
        source: source.with_lines(
            (one.start, one.end, one.lines) for one in sorted(set(edits)) if one.path == source.path
        )
        for source in sources
    }


def diff_text(patch: Patch, context: int) -> str:
    return "".join(
        os.fsdecode(line) if number < _HEADER_LINES else _decoded(line, source)
        for source, new in patch.items()
        for number, line in enumerate(unified_diff({source: new}, context).splitlines(True))
    )


def _decoded(line: bytes, source: SourceFile) -> str:
    return line.decode(source.encoding, errors="replace")


def secret_lines(redactor: Redactor, path: str, lines: list[str]) -> set[str]:
    pairs = zip(lines, redactor.masked_lines(path), strict=True)
    return {line.strip() for line, masked in pairs if line != masked}
