"""Asking the type checker no more than is needed, and nothing twice."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from operator import attrgetter

from diffproof.checks.job import Job
from diffproof.checks.types.program import Program
from diffproof.finding import Finding
from diffproof.semantic.side import Side

Ask = Callable[[Program], list[Finding]]

# Up to here the base is asked about the whole scope, which also shows what was fixed in it.
_FEW_FILES = 8
_STORED = attrgetter(
    "code", "severity", "path", "line", "column", "end_line", "end_column", "message"
)


def gather(job: Job, programs: Sequence[Program], ask: Ask) -> dict[Side, list[Finding]]:
    found: dict[Side, list[Finding]] = {side: [] for side in job.sides}

    def collect(batch: Sequence[Program], answer: Ask) -> None:
        # A language server holds one side at a time, and the last head is this base.
        workers = 1 if job.is_warm and not job.exhaustive else None
        for program, findings in zip(batch, job.runner.map(answer, batch, workers), strict=True):
            found[program.side] += findings

    heads = [program for program in programs if program.side is job.head]
    bases = [program for program in programs if program.side is not job.head]
    if job.scope is None or job.afresh:
        collect([*bases, *heads], ask)
        return found

    def recall(program: Program) -> list[Finding]:
        return ask(program) if program.checker.is_incremental else _recalled(program, ask)

    changed = {path for diff in job.diffs for path in diff.changed}
    first = job.scope if len(job.scope) <= _FEW_FILES else changed
    # Without a server, the sides run at once anyway. Other projects may hold code moved from here.
    ours = {path for program in programs for path in program.files}
    is_alone = all(
        path in ours for side in job.sides for path in changed & side.snapshot.python_files
    )
    if job.is_warm and not job.counts_fixed and is_alone:
        first = frozenset[str]()
    collect([*_narrowed(bases, first), *heads], recall)
    # Of a file with no finding, the base has nothing to tell, unless code was moved out of it.
    needed = {one.path for one in found[job.head]}
    if any(
        diff.wrote(one.path, one.lines) or diff.old_path(one.path) != one.path
        for one in found[job.head]
        for diff in job.diffs
    ):
        needed |= changed
    collect(_narrowed(bases, needed - first), recall)
    return {side: sorted(findings, key=attrgetter("place")) for side, findings in found.items()}


def _narrowed(programs: Sequence[Program], files: Collection[str]) -> list[Program]:
    narrowed = (replace(one, files=[f for f in one.files if f in files]) for one in programs)
    return [program for program in narrowed if program.files]


def _recalled(program: Program, ask: Ask) -> list[Finding]:
    checker, store = program.checker, program.side.store
    key = "types", checker.identity, checker.environment.stamp, program.side.snapshot.digest
    known = {path: rows for path in program.files if (rows := store.get(*key, path)) is not None}
    missing = [path for path in program.files if path not in known]
    fresh = ask(replace(program, files=missing)) if missing else []
    rows_of: dict[str, list[object]] = {path: [] for path in missing}
    for finding in fresh:
        rows_of.get(finding.path, []).append(_STORED(finding))
    for path in rows_of.keys() - checker.provisional:
        store.put(*key, path, answer=rows_of[path])
    return [*fresh, *(Finding("type", *row) for rows in known.values() for row in rows)]
