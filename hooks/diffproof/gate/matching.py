"""Pairing the head's findings with the base's, one to one. What is left over is new, or fixed."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from diffproof.finding import Finding, beyond
from diffproof.gate.anchor import Anchor
from diffproof.gate.edits import Edits
from diffproof.gate.pairing import ALWAYS, Condition, Key, Pairing, equal, new_is, old_is
from diffproof.git.diff import Diff
from diffproof.semantic.side import Side

_UNDEFINED_NAME = ("F821", "reportUndefinedVariable", "name-defined", "unresolved-reference")
_EXACTLY = ("code", "place", "message", "origin", "value_digest")


@dataclass(frozen=True)
class Match:
    new: list[Finding]
    fixed: list[Finding]
    why_old: dict[Finding, str]


def match(old: list[Finding], new: list[Finding], base: Side, head: Side, diff: Diff) -> Match:
    def anchors(side: Side, findings: list[Finding], others: list[Finding]) -> list[Anchor]:
        # Most findings stand unchanged in untouched files, which then need no parsing.
        unchanged = (other for other in others if other.path not in diff.changed)
        rest = beyond(sorted(findings, key=lambda finding: finding.place), unchanged, *_EXACTLY)
        return [Anchor(finding, side.index.module(finding.path)) for finding in rest]

    matcher = _Matcher(anchors(base, old, new), anchors(head, new, old), diff)
    if matcher.old and matcher.new:
        matcher.run(Edits(base, head, diff, matcher.old, matcher.new))
    fresh, fixed = ([anchor.finding for anchor in left] for left in (matcher.new, matcher.old))
    return Match(fresh, fixed, matcher.why_old)


class _Conditions:
    """What may have become of the code around an old finding, for a new one to be the same."""

    def __init__(self, edits: Edits, diff: Diff) -> None:
        same_file = equal(lambda old: diff.new_path(old.finding.path), lambda new: new.finding.path)
        same_symbol = equal(lambda old: old.symbol, lambda new: new.symbol)
        removed, written = old_is(edits.was_removed), new_is(edits.was_written)
        left, arrived = old_is(edits.symbol_left), new_is(edits.symbol_arrived)
        called = Condition(edits.calls, edits.callee_keys, edits.name_keys)

        self.same_place = Condition(edits.in_same_place, edits.old_region, edits.new_region)
        # Not if either statement stands on both sides: it was mended or broken from afar.
        self.both_rewritten = (removed & written) | ((removed | written) & self.same_place)
        # Where the old statement was corrected, its twin elsewhere is a new mistake.
        self.not_mended = (
            (same_file & same_symbol)
            | called
            | old_is(lambda old: not edits.corrections(old))
            | equal(edits.corrections, lambda new: (new.statement,))
        )
        self.moved = (
            old_is(lambda old: old.finding.path in diff.changed)
            & new_is(lambda new: new.finding.path in diff.changed)
            # In a reordered file, the diff may pair the lines with others.
            & ((same_file & left) | ((left | removed) & (written | arrived) & self.not_mended))
        )
        self.moved_with_its_symbol = left & arrived
        # The old statement gave way to a call of a new function with the problem.
        self.extracted = removed & arrived & called

        nearby = same_file & (same_symbol | self.same_place)
        far = Condition(lambda old, new: not nearby.holds(old, new))
        self.renamed = (
            equal(_undefined_name, _undefined_name)
            & equal(edits.foreign_names, edits.foreign_names)
            & Condition(edits.only_renamed)
            & ((nearby & self.both_rewritten) | (far & self.moved))
        )
        # Both are about the signature of one definition, renamed and edited at once.
        self.redeclared = (
            old_is(lambda old: old.is_in_signature)
            & new_is(lambda new: new.is_in_signature)
            & self.moved_with_its_symbol
            & Condition(edits.have_same_body, edits.telling_statements, edits.telling_statements)
            & (
                new_is(lambda new: len(edits.body(new.scope)) > 1)
                | equal(lambda old: old.name, lambda new: new.name)
                | (same_file & self.same_place)
            )
        )


class _Matcher:
    def __init__(self, old: list[Anchor], new: list[Anchor], diff: Diff) -> None:
        self.old = old
        self.new = new
        self.why_old: dict[Finding, str] = {}
        self._reason = ""
        self._diff = diff

    def run(self, edits: Edits) -> None:
        """The passes, from the surest to the loosest."""
        code = _Conditions(edits, self._diff)
        self._reason = "The base has the same finding on the same statement."
        # The symbol comes first, since a diff may pair up look-alike lines.
        self._on_line(lambda a: (a.symbol, a.subject))
        self._in_file(lambda a: (a.symbol, a.statement, a.subject))
        self._on_line(lambda a: a.subject, code.not_mended)
        self._on_line(lambda a: a.offset_in_line, code.not_mended)
        self._reason = "The base has it too; the statement was only edited around the problem."
        self._in_file(lambda a: (a.symbol, a.statement, a.gist))
        self._in_file(lambda a: (a.symbol, a.subject), code.both_rewritten)
        self._in_file(lambda a: (a.symbol, a.gist), code.same_place)
        self._reason = "The base has it too; the code moved, or things in it were renamed."
        self._anywhere(lambda a: (a.symbol, a.statement, a.subject), code.moved)
        self._anywhere(lambda a: (a.statement, a.subject), code.moved)
        self._anywhere(lambda a: (a.symbol, a.statement.shape, a.subject.shape), code.renamed)
        self._anywhere(lambda a: (a.statement.shape, a.subject.shape), code.renamed)
        self._anywhere(lambda a: (a.name, a.subject, a.gist), code.moved_with_its_symbol)
        self._anywhere(lambda a: (a.subject, a.gist), code.extracted)
        self._anywhere(lambda a: a.subject.words == (f"${a.name}",) or a.subject, code.redeclared)
        self._reason = "The base holds the same secret, so it has leaked already."
        self._anywhere(lambda _: None, old_is(lambda old: bool(old.finding.value_digest)))
        self._reason = "The base has the same problem in the lines that these replaced."
        self._in_file(lambda a: (a.subject, a.gist), code.same_place & code.not_mended)

    def _on_line(self, key: Key, condition: Condition = ALWAYS) -> None:
        self._pair(
            lambda a: (self._diff.new_path(a.finding.path), self._mapped_line(a), key(a)),
            lambda a: (a.finding.path, a.finding.line, key(a)),
            condition,
        )

    def _in_file(self, key: Key, condition: Condition = ALWAYS) -> None:
        self._pair(
            lambda a: (self._diff.new_path(a.finding.path), key(a)),
            lambda a: (a.finding.path, key(a)),
            condition,
        )

    def _anywhere(self, key: Key, condition: Condition) -> None:
        self._pair(key, key, condition)

    def _pair(self, old_key: Key, new_key: Key, condition: Condition) -> None:
        rules = {a.rule for a in self.old} & {a.rule for a in self.new}

        def grouped(anchors: list[Anchor], key: Key) -> dict[Hashable, list[Anchor]]:
            groups: dict[Hashable, list[Anchor]] = defaultdict(list)
            for anchor in anchors:
                if anchor.rule in rules:
                    groups[anchor.rule, key(anchor)].append(anchor)
            return groups

        pairing, olds = Pairing(condition), grouped(self.old, old_key)
        for group, news in grouped(self.new, new_key).items():
            if group in olds:
                pairing.add(olds[group], news)
        self.why_old |= {new.finding: self._reason for new in pairing.pairs}
        paired = {*pairing.pairs, *pairing.pairs.values()}
        self.old = [a for a in self.old if a not in paired]
        self.new = [a for a in self.new if a not in paired]

    def _mapped_line(self, old: Anchor) -> int | None:
        path = self._diff.new_path(old.finding.path)
        if path is None or path not in self._diff.changed:
            return old.finding.line
        return self._diff.line_map(path).old_to_new.get(old.finding.line)


def _undefined_name(anchor: Anchor) -> Hashable:
    return anchor.subject if anchor.finding.code in _UNDEFINED_NAME else None
