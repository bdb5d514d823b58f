"""All that can be held against a candidate without running anything."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from diffproof.checks.job import Job
from diffproof.gate.redaction import Redactor
from diffproof.semantic.module import Module
from diffproof.source.patch import Patch
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.tests.records import Case, stem_of
from diffproof_bot.fix.candidate import Candidate, RefusalError, edited
from diffproof_bot.fix.originals import diff_text, patch_of, secret_lines
from diffproof_bot.fix.verifier import form
from diffproof_bot.fix.verifier.cheats import additions, intent, meaning, removals, stubs
from diffproof_bot.fix.verifier.rewrite import Rewrite, functions

_CHEATS = (
    additions.suppressions,
    intent.edited_tests,
    additions.forbidden_names,
    additions.swallowed_exceptions,
    additions.catch_alls,
    additions.imports_for_checkers_only,
    intent.reverted_interfaces,
    removals.removed_annotations,
    removals.removed_bounds,
    removals.removed_guards,
    stubs.hollow_definitions,
    stubs.constants_for_computations,
    stubs.dead_code,
    stubs.special_cases,
    removals.removed_code,
    meaning.changed_meaning,
)
_MOST_REASONS = 3


@dataclass(frozen=True)
class Applied:
    patch: Patch
    diff: str
    context: int
    rewrites: tuple[Rewrite, ...]

    @property
    def contents(self) -> dict[str, bytes]:
        return {source.path: content for source, content in self.patch.items()}


def applied(
    context: Context, candidate: Candidate, redactor: Redactor, *, is_one_fix: bool = True
) -> Applied:
    """The very bytes that would be offered."""
    job = context.job
    too_large = form.size_objections(job, candidate) if is_one_fix else ()
    if objection := next(chain(form.outline_objections(job, candidate), too_large), None):
        raise RefusalError(objection)
    rewrites: list[Rewrite] = []
    for path in candidate.paths:
        before = job.head.index.module(path)
        edits = tuple(edit for edit in candidate.edits if edit.path == path)
        after = Module(path, "\n".join(edited(path, before.lines, edits)))
        if after.tree is None:
            raise RefusalError(f"With it, {path} does not parse.")
        is_by_ruff = candidate.origin == "ruff"
        rewrites.append(Rewrite(job, before, after, edits, candidate.targets, is_by_ruff))
    patch = patch_of(context.change, candidate.edits)
    return Applied(patch, *_safe_diff(context, patch, rewrites, redactor), tuple(rewrites))


def _safe_diff(
    context: Context, patch: Patch, rewrites: list[Rewrite], redactor: Redactor
) -> tuple[str, int]:
    secrets: set[str] = set()
    for one in rewrites:
        secrets |= secret_lines(redactor, one.path, one.before.lines)
        if one.gained(lambda module: re.findall(r"\*{3,}|[\"']\*+[\"']", module.text)):
            raise RefusalError("It contains a masked value. Leave the lines with stars alone.")
        for line in (line for edit in one.edits for line in edit.lines):
            if context.tracer.masked(redactor.masked(line)) != line:
                raise RefusalError("It would show what may be a secret.")
    for lines in (3, 2, 1):
        diff = diff_text(patch, lines)
        if context.tracer.masked(diff) == diff and not any(line in diff for line in secrets):
            return diff, lines
    raise RefusalError("Its diff would show what may be a secret.")


def inspect(done: Applied, failing: Collection[Case]) -> None:
    """`failing` are the tests that it is meant to satisfy."""
    if objections := list(dict.fromkeys(_objections(done, failing))):
        raise RefusalError(" ".join(objections[:_MOST_REASONS]))


def _objections(done: Applied, failing: Collection[Case]) -> Iterator[str]:
    ran = {place for case in failing for place in case.lines_run}
    examples = {value for case in failing for value in _constants_of(case, done.rewrites[0].job)}
    for (source, content), rewrite in zip(done.patch.items(), done.rewrites, strict=True):
        yield from cheats(rewrite)
        yield from stubs.borrowed_values(rewrite, examples)
        yield from intent.reverted_lines(rewrite, ran)
        yield from form.saving_objections(source, content, rewrite)


def _constants_of(case: Case, job: Job) -> Iterator[object]:
    if case.path in job.head.snapshot.python_files:
        name = ".".join(stem_of(case.id).split("::")[1:])
        if test := functions(job.head.index.module(case.path)).get(name):
            yield from stubs.constants_in(test)


def cheats(rewrite: Rewrite) -> Iterator[str]:
    if rewrite.before.tree is not None:
        for rule in _CHEATS:
            yield from rule(rewrite)
        return
    # With no tree to compare, all that a fix may do is to mend the punctuation.
    words = [re.findall(r"\w+", module.text) for module in (rewrite.before, rewrite.after)]
    if words[0] != words[1] or rewrite.gained(lambda module: re.findall("#", module.text)):
        yield "A fix for a syntax error may change only punctuation and indentation."
