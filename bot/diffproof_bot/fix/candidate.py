"""A patch that has yet to be verified, and the arithmetic of its edits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from diffproof.finding import Finding, TextEdit
from diffproof.semantic.module import Module
from diffproof_bot.model import Edit, Origin


@dataclass(frozen=True)
class Candidate:
    title: str
    origin: Origin
    targets: tuple[Finding, ...]
    edits: tuple[Edit, ...]

    @property
    def paths(self) -> list[str]:
        return sorted({edit.path for edit in self.edits})


class RefusalError(Exception):
    """Why a candidate is not offered, in words that a model can act on."""

    def __init__(self, reason: str, tidied: Candidate | None = None) -> None:
        """`tidied` is the candidate with ruff's fixes for the lint that it brought in."""
        super().__init__(reason)
        self.tidied = tidied


def edits_between(path: str, old: Sequence[str], new: Sequence[str]) -> tuple[Edit, ...]:
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 1500).get_opcodes()
    return tuple(
        Edit(path, start + 1, end + 1, tuple(new[first:last]))
        for tag, start, end, first, last in steps
        if tag != "equal"
    )


def edited(path: str, lines: Sequence[str], edits: Iterable[Edit]) -> list[str]:
    result = list(lines)
    for edit in sorted((one for one in edits if one.path == path), reverse=True):
        result[edit.start - 1 : edit.end - 1] = edit.lines
    return result


def overlap(edits: Iterable[Edit]) -> bool:
    return any(a.path == b.path and b.start < a.end for a, b in pairwise(sorted(set(edits))))


def spliced(module: Module, changes: Iterable[TextEdit]) -> list[str]:
    """The module's lines after these changes. Of two that overlap, the later one is made."""
    text, limit = module.text, len(module.text)
    for change in sorted(set(changes), reverse=True):
        start, end = module.offset_of(change.start), module.offset_of(change.end)
        if end <= limit:
            text, limit = text[:start] + change.text + text[end:], start
    return text.split("\n")


def edits_for(module: Module, changes: Iterable[TextEdit]) -> tuple[Edit, ...]:
    return edits_between(module.path, module.lines, spliced(module, changes))
