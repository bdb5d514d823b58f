"""What the whole gate says once a candidate is applied."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.finding import CHECK_NAMES, Finding, Gap, Note, Result, where
from diffproof.gate.matching import match
from diffproof.gate.options import Options
from diffproof.gate.verdict import forbidding_gaps
from diffproof.git.diff import Diff
from diffproof.semantic.module import Module
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.gate import run_gate
from diffproof_bot.fix.candidate import Candidate, RefusalError, edits_between, spliced
from diffproof_bot.fix.ruff_edits import has_sound_edits
from diffproof_bot.fix.verifier.inspection import Applied

_MOST_QUOTED = 5
_OF_THE_WHOLE_RUN = (Gap.FAILED, Gap.OUT_OF_TIME, Gap.STOPPED, Gap.UNUSABLE_SETTINGS)


@dataclass(frozen=True)
class Shift:
    gone: list[Finding]
    brought: list[Finding]
    unfinished: list[str]


class Gate:
    def __init__(self, context: Context, static: Result) -> None:
        self._context = context
        self._static = static
        self._options = Options(python=context.choices.gate.python)
        self._known: dict[frozenset[tuple[str, bytes]], Shift] = {}

    @cached_property
    def _before(self) -> Result:
        """Whatever the report was narrowed to, a fix faces every check on every file."""
        chosen = self._context.choices.gate
        if set(chosen.only) == set(self._options.only) and not chosen.paths:
            return self._static
        with self._context.patched({}) as whole:
            return whole_result(whole, self._options)

    def shift(self, contents: Mapping[str, bytes]) -> Shift:
        key = frozenset(contents.items())
        if key not in self._known:
            head, before = self._context.job.head, list(self._before.findings)
            with self._context.patched(contents) as patched:
                after, side = whole_result(patched, self._options), patched.job.head
                diff = Diff(head.snapshot, side.snapshot)
                matched = match(before, list(after.findings), head, side, diff)
            self._known[key] = Shift(
                matched.fixed,
                [finding for finding in matched.new if finding.severity != "info"],
                list(unchecked(after, contents, self._before)),
            )
        return self._known[key]

    def require_mended(self, candidate: Candidate, done: Applied) -> list[Finding]:
        """All the static findings that it removes."""
        shift = self.shift(done.contents)
        if shift.unfinished:
            raise RefusalError(f"The gate could not check it. {shift.unfinished[0]}")
        static = [target for target in candidate.targets if target.check in CHECK_NAMES]
        if left := [one for one in static if not any(_is_same(one, gone) for gone in shift.gone)]:
            raise RefusalError(f"It leaves {quoted(left)}")
        if shift.brought:
            tidied = self._tidied(candidate, done, shift.brought)
            raise RefusalError(f"It brings in {quoted(shift.brought)}", tidied)
        return self.gone_with(done)

    def gone_with(self, done: Applied) -> list[Finding]:
        gone = self.shift(done.contents).gone
        return [one for one in self._static.findings if any(_is_same(one, g) for g in gone)]

    def _tidied(self, candidate: Candidate, done: Applied, new: list[Finding]) -> Candidate | None:
        after: dict[str, Module] = {one.path: one.after for one in done.rewrites}
        head = self._context.job.head
        if not all(f.path in after and has_sound_edits(head, after[f.path], f) for f in new):
            return None
        edits = [
            edit
            for one in done.rewrites
            for edit in edits_between(
                one.path,
                one.before.lines,
                spliced(one.after, (e for f in new if f.path == one.path for e in f.edits)),
            )
        ]
        return replace(candidate, edits=tuple(edits))


def whole_result(context: Context, options: Options) -> Result:
    """The gate answers a cancellation with what it has so far, which verifies nothing."""
    result = run_gate(context, options)
    context.job.runner.checkpoint()
    return result


def unchecked(result: Result, edited: Mapping[str, bytes], before: Result | None) -> Iterator[str]:
    """What keeps the result from vouching for an edit. An old gap elsewhere does not."""
    old = set(forbidding_gaps(before.checks if before else ()))
    for check in result.checks:
        if check.status == "failed":
            reasons = [note.text for note in check.notes] or ["It did not finish."]
        else:
            gaps = forbidding_gaps([check])
            reasons = [gap.text for gap in gaps if gap not in old or _may_concern(gap, edited)]
        yield from (f"{check.name}: {reason}" for reason in reasons)


def _may_concern(gap: Note, edited: Mapping[str, bytes]) -> bool:
    """Whether it may be about an edited file, or about a module that one of them names."""
    is_abridged = not gap.subjects and re.search(r" and \d+ more\b", gap.text)
    if gap.kind in _OF_THE_WHOLE_RUN or is_abridged:
        return True
    said = " ".join((gap.text, *gap.subjects))
    modules = {stem.encode() for stem in re.findall(r"(\w+)(?:/__init__)?\.pyi?\b", said)}
    return any(
        re.search(rf"(?<![\w/.-]){re.escape(path)}(?![\w/])", said)
        or not modules.isdisjoint(re.findall(rb"\w+", content))
        for path, content in edited.items()
    )


def _is_same(one: Finding, other: Finding) -> bool:
    """A narrowed run may have shown another tool's finding for the same problem."""
    return (one.path, one.line) == (other.path, other.line) and (
        one.column == other.column or one.fingerprint == other.fingerprint
    )


def quoted(findings: list[Finding]) -> str:
    headlines = (
        f"{one.code} at {where(one)}: " + one.message.partition("\n")[0]
        for one in findings[:_MOST_QUOTED]
    )
    return "; ".join(headlines) + "."
