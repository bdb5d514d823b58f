"""The suppressions that a change adds, and the tool settings that it edits."""

import re
from collections import Counter
from collections.abc import Iterator

from diffproof.checks.job import Job
from diffproof.semantic.side import Side
from diffproof_bot.evidence.loosening.tool_settings import edited_settings
from diffproof_bot.model import Caveat

_SUPPRESSION = re.compile(
    r"(?i)#\s*(?:(?:(?:ruff|flake8)\s*:\s*)?noqa(?:\s*:\s*[A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*)?"
    r"|(?:type|pyright|ty|ruff|diffproof)\s*:\s*(?:file-)?(?:ignore|disable)(?:\[[\w\s,-]*\])?"
    r"|mypy\s*:\s*(?:ignore|disable|allow|no)[\w-]*"
    r"|pyright\s*:\s*(?:basic|standard|report\w+\s*=\s*\w+))"
)


def caveats_in(job: Job) -> list[Caveat]:
    found: list[Caveat] = []
    for edited in edited_settings(job):
        later = " diffproof's own apply once it is merged." * ("diffproof" in edited.tools)
        found.append(
            Caveat(edited.path, 1, f"Changes the settings of {', '.join(edited.tools)}.{later}")
        )
    return [*found, *_added_suppressions(job)]


def _added_suppressions(job: Job) -> Iterator[Caveat]:
    """One that only moved, within a file or to another, is not new."""
    for base, diff in zip(job.bases[:1], job.diffs, strict=False):
        changed = sorted(diff.changed)
        removed = Counter(
            text for path, line, text in _suppressions(base, changed) if diff.removed(path, [line])
        )
        for path, line, text in _suppressions(job.head, changed):
            if diff.wrote(path, [line]):
                removed[text] -= 1
                if removed[text] < 0:
                    yield Caveat(path, line, f"Adds the suppression {text}")


def _suppressions(side: Side, files: list[str]) -> Iterator[tuple[str, int, str]]:
    sources = set(side.layout.sources)
    for path in files:
        if path in sources and _SUPPRESSION.search(side.snapshot.text(path)):
            for line, comment in side.index.module(path).comments.items():
                for text in _SUPPRESSION.findall(comment):
                    yield path, line, " ".join(text.split())
