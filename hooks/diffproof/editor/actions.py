"""Code actions: verified fixes, and ignoring a finding."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from diffproof.checks.syntax import stops_parsing
from diffproof.editor.analyst import Sitting
from diffproof.editor.diagnostics import diagnostic_of
from diffproof.editor.text import edits_to
from diffproof.errors import DiffproofError
from diffproof.finding import Finding
from diffproof.semantic.module import Module
from diffproof.source.saved import SourceFile
from diffproof.tables import Table

_MOST_FINDINGS = 20


@dataclass(frozen=True)
class Offer:
    title: str
    findings: tuple[Finding, ...]
    files: Mapping[str, Sequence[str]]
    """The lines that each is to have."""
    is_fix: bool = True


Fixer = Callable[[Sitting, Sequence[Finding]], list[Offer]]


def code_actions(
    sitting: Sitting, path: str, lines: range, fixer: Fixer | None, uri_of: Callable[[str], str]
) -> list[Table]:
    every = sitting.result.findings if sitting.result else ()
    here = [one for one in every if one.path == path and any(n in lines for n in one.lines)]
    here = here[:_MOST_FINDINGS]
    fixes = fixer(sitting, here) if fixer and here else []
    ignoring = {offer.title: offer for one in here for offer in _ignoring(sitting, one)}
    offers = (offer for offer in (*fixes, *ignoring.values()) if _is_current(offer, sitting))
    return [_action(offer, sitting, uri_of) for offer in offers]


def _is_current(offer: Offer, sitting: Sitting) -> bool:
    """Edits go by position, and so would garble a closed file that changed since it was read."""
    try:
        for path in offer.files.keys() - sitting.buffers.keys():
            SourceFile.on_disk(sitting.change.root, sitting.job.head.index.module(path))
    except (DiffproofError, OSError, SyntaxError):
        return False
    return True


def _action(offer: Offer, sitting: Sitting, uri_of: Callable[[str], str]) -> Table:
    def text_of(path: str) -> str:
        if path in sitting.buffers:
            return sitting.buffers[path]
        is_windows = b"\r\n" in (sitting.change.root / path).read_bytes()
        return sitting.job.head.snapshot.text(path).replace("\n", "\r\n" if is_windows else "\n")

    changes = {uri_of(path): edits_to(text_of(path), new) for path, new in offer.files.items()}
    return {
        "title": offer.title,
        "kind": "quickfix",
        "isPreferred": offer.is_fix,
        "diagnostics": [diagnostic_of(one, sitting, uri_of) for one in offer.findings],
        "edit": {"changes": changes},
    }


def _ignoring(sitting: Sitting, finding: Finding) -> Iterator[Offer]:
    """Only where a comment can stand: not within a string, or after a backslash."""
    module = sitting.job.head.index.module(finding.path)
    if finding.cell or stops_parsing(finding) or module.tree is None:
        return
    for number in dict.fromkeys((finding.line, finding.end_line)):
        lines = list(module.lines)
        lines[number - 1] = f"{module.line(number).rstrip()}  # diffproof: ignore[{finding.code}]"
        after = Module(module.path, "\n".join(lines)).tree
        if after is not None and ast.dump(after) == ast.dump(module.tree):
            title = f"Ignore {finding.code} on line {number}"
            yield Offer(title, (finding,), {finding.path: lines}, is_fix=False)
            return
