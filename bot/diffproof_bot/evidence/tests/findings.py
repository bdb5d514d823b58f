"""Broken tests as findings, each placed as near to its cause as can be shown."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from diffproof.checks.job import Job
from diffproof.decision import counted
from diffproof.finding import Cause, Finding
from diffproof.gate.redaction import Redactor
from diffproof.gate.suppression import apply_choices
from diffproof.git import paths
from diffproof_bot.evidence.tests.excuses import excuse_for
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.evidence.tests.records import COMMAND, IMPORT, START_UP, Case, Place, stem_of

# More failures than this behind one changed line are one problem.
_MOST_APART = 3
_MOST_NAMED = 20
_MOST_CAUSES = 3
_LONGEST_ERROR = 300


@dataclass(frozen=True)
class _Placed:
    case: Case
    place: Place
    causes: tuple[Place, ...]
    """Changed lines that it ran, where its traceback has none."""


def findings_for(
    job: Job, broken: Sequence[Case], redactor: Redactor, seen: Observations
) -> Iterator[Finding]:
    by_place: dict[object, list[_Placed]] = defaultdict(list)
    by_file = changed_lines(job.diffs[0]) if job.diffs and broken else {}
    changed = {(path, line) for path, lines in by_file.items() for line in lines}
    for one in (_placed(job, case, changed) for case in broken):
        by_place[one.place, excuse_for(job, one.case)].append(one)
    by_cause: dict[object, list[list[_Placed]]] = defaultdict(list)
    for key, group in by_place.items():
        by_cause[
            (group[0].causes[0], excuse_for(job, group[0].case)) if group[0].causes else key
        ].append(group)
    for groups in by_cause.values():
        merged = (
            groups if len(groups) <= _MOST_APART else [[one for group in groups for one in group]]
        )
        for group in merged:
            finding = _finding(job, group, redactor)
            seen.blame(finding, (one.case for one in group))
            yield from apply_choices(job.head, [finding])


def shown_error(case: Case, redactor: Redactor) -> str:
    """Masked before it is cut short."""
    text = redactor.masked(case.error.strip())
    lines = [line.rstrip() for line in text.splitlines() if line.strip()][:5]
    return "\n".join(
        line if len(line) <= _LONGEST_ERROR else f"{line[:_LONGEST_ERROR]}..." for line in lines
    )


def _placed(job: Job, case: Case, changed: set[Place]) -> _Placed:
    snapshot = job.head.snapshot
    frames = [place for place in reversed(case.frames) if _exists(job, place)]
    written = [(path, line) for path, line in frames if job.diffs and _wrote(job, path, line)]
    written.sort(key=lambda place: paths.is_test(place[0]))
    own = [place for place in frames if place[0] == case.path or paths.is_test(place[0])]
    start = [(case.path, case.line)] if _exists(job, (case.path, case.line)) else []
    touched = (path for path in (*job.head.layout.sources, *snapshot.tree) if job.touched(path))
    place = next(iter(written or own or frames or start), None) or _first_written(
        job, next(touched, "")
    )
    if written and not paths.is_test(place[0]):
        return _Placed(case, place, ())
    ran = [place for place in reversed(case.lines_run) if place in changed]
    apart = [(path, line) for path, line in ran if (path, line + 1) not in ran]
    return _Placed(case, place, tuple(apart[:_MOST_CAUSES]))


def _exists(job: Job, place: Place) -> bool:
    path, line = place
    return path in job.head.snapshot and 1 <= line <= len(job.head.snapshot.lines(path))


def _wrote(job: Job, path: str, line: int) -> bool:
    return all(diff.wrote(path, [line]) for diff in job.diffs)


def _first_written(job: Job, path: str) -> Place:
    count = len(job.head.snapshot.lines(path)) if path in job.head.snapshot.python_files else 0
    return path, next((line for line in range(1, count + 1) if _wrote(job, path, line)), 1)


def _finding(job: Job, group: list[_Placed], redactor: Redactor) -> Finding:
    group = sorted(group, key=lambda one: _rule(job, one.case)[0], reverse=True)
    case, (path, line) = group[0].case, group[0].place
    code, headline = _rule(job, case)
    excuse = excuse_for(job, case)
    error, *details = shown_error(case, redactor).split("\n")
    others = [f"Also fails: {one.case.id}" for one in group[1 : _MOST_NAMED + 1]]
    if len(group) > 1:
        headline += f" (and {counted(len(group) - 1, 'more test')})"
    lines = [f"{headline}: {error}".rstrip(": "), *filter(None, [excuse.hint]), *details, *others]
    text = job.head.snapshot.lines(path)[line - 1] if path in job.head.snapshot else ""
    # A subtest's id holds its parameters, and a short password can be guessed from a hash.
    test = redactor.masked(stem_of(case.id))
    finding = Finding(
        "test",
        code,
        "warning" if excuse.only_warns else "error",
        path,
        line,
        len(text) - len(text.lstrip()) + 1,
        line,
        len(text.rstrip()) + 1,
        redactor.masked("\n".join(lines)),
        hashlib.sha256(ascii((code, test, path)).encode()).hexdigest()[:32],
        in_diff=bool(job.diffs) and _wrote(job, path, line),
        cause=tuple(_cause(job, place) for place in group[0].causes),
    )
    return redactor.redacted(finding) if path in job.head.snapshot else replace(finding, path=".")


def _rule(job: Job, case: Case) -> tuple[str, str]:
    if case.id.endswith(IMPORT):
        return "TEST003", f"{job.head.import_path.module_name(case.path)} no longer imports"
    if case.id == START_UP:
        return "TEST002", "The tests no longer start"
    if case.id == COMMAND:
        return "TEST001", "The test command fails"
    if case.is_collector:
        return "TEST002", f"{case.id or 'The project'} cannot be collected"
    return "TEST001", f"{case.id} fails"


def _cause(job: Job, place: Place) -> Cause:
    is_written = _wrote(job, *place)
    what = "this changed line" if is_written else "this line, above which code was removed"
    return Cause(*place, f"the test ran {what}")
