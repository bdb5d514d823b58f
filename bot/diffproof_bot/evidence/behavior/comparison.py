"""Where the observations of one input differ between the sides, beyond their noise."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from diffproof_bot.evidence.behavior.plan import MADE_UP
from diffproof_bot.evidence.behavior.records import Observation

OUTCOME, ERROR, PRINTED, RESULT = "outcome", "error", "printed", "result"
RETURNS = "returns"
_NUMBER = re.compile(r"-?\d{1,300}(\.\d+)?(e[-+]\d+)?|True|False")
_STEP = re.compile(r"[.\[#]")


class Row(NamedTuple):
    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Comparison:
    base: Observation
    head: Observation
    rows: tuple[Row, ...] = ()
    """Those that differ, the outermost first."""
    has_equal_inputs: bool = True
    noise: frozenset[str] = frozenset()
    """The paths, or their shapes, at which one side differs from itself."""

    @property
    def kind(self) -> tuple[str, ...]:
        """Alike for differences that show in the same way."""
        if self.rows and self.rows[0].path == OUTCOME:
            return _outcome(self.base).partition("|")[0], _outcome(self.head).partition("|")[0]
        return tuple(sorted({root_of(row.path) for row in self.rows}))

    @property
    def says_something(self) -> bool:
        """False where all that came of the call is opaque or noise."""
        is_opaque = self.base.result.get(RESULT, "").startswith("<") and len(self.base.result) == 1
        is_blank = is_opaque or not self.noise.isdisjoint((RESULT, OUTCOME))
        return self.has_equal_inputs and bool(self.rows or self.base.changed or not is_blank)


def shape_of(path: str) -> str:
    return re.sub(r"\[\d+:?\]", "[]", path)


def root_of(path: str) -> str:
    return _STEP.split(path, maxsplit=1)[0]


def is_inside_the_contract(base: Observation, head: Observation, origin: Observation) -> bool:
    """Whether the base took an input, or knowingly refused it. `origin` lacks its last edit."""
    if base.lost or (head.lost and not head.hangs) or False in (base.fits, head.fits):
        return False
    if base.error and (base.error.is_unbound or not (base.error.is_deliberate or base.is_recorded)):
        return False
    # A call that we made up, and that the new signature refuses, says no more than the signature.
    if base.test == MADE_UP and head.error and head.error.is_unbound:
        return False
    # Of a type that nothing vouches for, only code that treats it apart shows that it is meant.
    is_doubtful = (base.is_foreign or head.is_foreign) and not base.fits
    return not is_doubtful or (base.route != origin.route and not origin.error)


def compare(
    bases: Sequence[Observation],
    heads: Sequence[Observation],
    renamed: Mapping[str, str],
    known_noise: Collection[str] = (),
) -> Comparison:
    """Each side's are repeats of one input. `renamed` has the new names of classes."""
    base, head = bases[0], heads[0]
    (given, noise), (later, more) = (_steady([s.given for s in side]) for side in (bases, heads))
    (own, hidden), (other, also) = (_steady([s.private for s in side]) for side in (bases, heads))
    unequal = {row.path for row in _differing(given, later, renamed)}
    computed = (*base.computed, *head.computed)
    mismatches = {path for path in unequal if not path.startswith(computed)}
    mismatches |= {row.path for row in _differing(own, other, renamed)}
    mismatches |= base.private.keys() ^ head.private.keys()
    has_equal_inputs = all(_is_under(path, known_noise) for path in mismatches)
    written = {path for seen in (*bases, *heads) for path in seen.changed} - unequal
    (old, old_noise), (new, new_noise) = (
        _steady([_effects(seen, written) for seen in side]) for side in (bases, heads)
    )
    noise = noise.union(more, hidden, also, old_noise, new_noise)
    # What is noise in every item of a list is so in a longer one too.
    quiet = set(map(shape_of, [*given, *own, *old])) if noise else set[str]()
    silenced = frozenset(noise).union(set(map(shape_of, noise)) - quiet, known_noise)
    rows = [row for row in _differing(old, new, renamed) if not _is_under(row.path, silenced)]
    if OUTCOME in silenced:
        rows = []
    elif base.error or head.error or head.hangs:
        rows = [row for row in rows if root_of(row.path) in (OUTCOME, ERROR)]
    return Comparison(base, head, tuple(rows), has_equal_inputs, silenced)


def _is_under(path: str, noise: Collection[str]) -> bool:
    forms = {path, shape_of(path)} if noise else ()
    starts = (form[: step.start()] for form in forms for step in _STEP.finditer(f"{form}."))
    return any(start in noise for start in starts)


def _outcome(seen: Observation) -> str:
    return "|".join(seen.error.kinds) if seen.error else seen.lost or RETURNS


def _effects(seen: Observation, written: Collection[str]) -> dict[str, str]:
    """`written` are the paths in the arguments that any side has changed."""
    state = seen.given | seen.changed
    printed = {} if seen.printed is None else {PRINTED: seen.printed}
    arguments = {path: state[path] for path in sorted(written, key=len) if path in state}
    codes = seen.error.codes if seen.error else {}
    return {OUTCOME: _outcome(seen), **codes, **seen.result, **arguments, **printed}


def _steady(tables: Sequence[dict[str, str]]) -> tuple[dict[str, str], set[str]]:
    """The rows on which all agree, and the paths of the others."""
    first, *others = tables
    steady = {p: row for p, row in first.items() if all(t.get(p) == row for t in others)}
    return steady, set[str]().union(*tables) - steady.keys()


def _differing(
    old: Mapping[str, str], new: Mapping[str, str], renamed: Mapping[str, str]
) -> Iterator[Row]:
    """A path that one side lacks is layout, or is told by the row of its container."""
    for path, row in old.items():
        if (other := new.get(path, row)) != row and not _agree(path, row, other, renamed):
            yield Row(path, row, other)


def _agree(path: str, old: str, new: str, renamed: Mapping[str, str]) -> bool:
    if path == OUTCOME:  # Whoever catches the old exception catches its subclass too.
        return _is_a(new, old, renamed)
    if _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new):
        a, b = (float({"True": 1, "False": 0}.get(text, text)) for text in (old, new))
        is_whole = old.lstrip("-").isdigit() and new.lstrip("-").isdigit()
        return not is_whole and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
    if old.startswith("<?") or new.startswith("<?"):
        return "None" not in (old, new)
    if old.startswith("<") and new.startswith("<"):
        return _is_a(new.strip("<>"), old.strip("<>"), renamed)
    # An object of the project's own may pass for a container, which we cannot tell.
    return any(a.startswith("<") and " of " in b[:12] for a, b in ((old, new), (new, old)))


def _is_a(lineage: str, other: str, renamed: Mapping[str, str]) -> bool:
    name = other.partition("|")[0]
    return not {name, renamed.get(name)}.isdisjoint(lineage.split("|"))


def may_rest_on_order(comparison: Comparison) -> bool:
    """Whether the two sides gave the same things in another order."""
    before, after = ("".join(row[side] for row in comparison.rows) for side in (1, 2))
    return sorted(before) == sorted(after)
