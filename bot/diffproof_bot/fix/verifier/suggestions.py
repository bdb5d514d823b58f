"""A fix as one run of whole lines, which a forge can apply with a click."""

from itertools import pairwise, product

from diffproof.masking import mask
from diffproof_bot.fix.verifier.inspection import Applied
from diffproof_bot.model import Edit

_WIDEST_GAP = 2
_MOST_LINES = 100


def suggestions_for(done: Applied) -> tuple[Edit, ...]:
    """Nothing where a forge's result is in doubt: CRLF, other encodings, no last newline.

    They take in no more of the lines around than the patch shows, and so no secret.
    """
    if len(done.rewrites) != 1:
        return ()
    [rewrite], [(source, verified)] = done.rewrites, done.patch.items()
    edits = sorted(rewrite.edits)
    is_scattered = any(b.start - a.end > _WIDEST_GAP for a, b in pairwise(edits))
    if is_scattered or b"\r" in source.content or not source.encoding.startswith("utf-8"):
        return ()
    old = source.content.split(b"\n")
    growth = len(rewrite.after.lines) - len(rewrite.before.lines)
    found: list[Edit] = []
    for above, below in sorted(product(range(done.context + 1), repeat=2), key=sum):
        start, end = edits[0].start - above, edits[-1].end + below
        lines = rewrite.after.lines[start - 1 : end - 1 + growth]
        if 1 <= start < end <= min(len(old), start + _MOST_LINES) and _survive_a_comment(lines):
            applied = [*old[: start - 1], *map(str.encode, lines), *old[end - 1 :]]
            if b"\n".join(applied) == verified:
                found.append(Edit(rewrite.path, start, end, tuple(lines)))
    return tuple(found)


def _survive_a_comment(lines: list[str]) -> bool:
    """Blank lines at either end of a block might be dropped, and the trace masks line by line."""
    has_firm_ends = bool(lines and lines[0].strip() and lines[-1].strip())
    return has_firm_ends and all(
        line.replace("\t", "").isprintable() and mask(line) == line for line in lines
    )
