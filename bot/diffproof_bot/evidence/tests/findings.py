"""Broken and abandoned tests as findings, each placed as near to its cause as can be shown."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from diffproof.checks.job import Job
from diffproof.decision import counted
from diffproof.finding import Cause, Finding, Severity
from diffproof.gate.redaction import Redactor
from diffproof.gate.suppression import apply_choices
from diffproof.git import paths
from diffproof.semantic.syntax_tree import Function, statements
from diffproof_bot.evidence.tests.causes import Causes
from diffproof_bot.evidence.tests.excuses import excuse_for
from diffproof_bot.evidence.tests.guard import Redefinition
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.evidence.tests.records import COMMAND, IMPORT, START_UP, Case, Place, stem_of

# More failures than this with one cause are one problem.
_MOST_APART = 3
_MOST_NAMED = 20
_LONGEST_ERROR = 300
_MISSING = re.compile(r"(Import|ModuleNotFound|Attribute|Name)Error|TypeError: \S+\(\) ")


@dataclass(frozen=True)
class _Placed:
    case: Case
    place: Place
    causes: tuple[Cause, ...]
    """Changed lines that it ran, where its traceback has none."""


def findings_for(
    job: Job, broken: Sequence[Case], causes: Causes, redactor: Redactor, seen: Observations
) -> Iterator[Finding]:
    by_place: dict[object, list[_Placed]] = defaultdict(list)
    for placed in (_placed(job, case, causes) for case in broken):
        by_place[placed.place, excuse_for(job, placed.case)].append(placed)
    seen.lines_of_broken_tests.update(*(case.lines_run for case in broken))
    seen.lines_of_broken_tests.update(_functions_in_tracebacks(job, broken))
    groups = list(by_place.values())
    signs = _crash, _missing_name, _line_run, partial(_declarations_met, causes)
    for sign in signs:
        groups = _merged(job, groups, sign)
    for group in groups:
        finding = _finding(job, group, redactor)
        seen.blame(finding, (placed.case for placed in group))
        yield from apply_choices(job.head, [finding])


def _functions_in_tracebacks(job: Job, cases: Iterable[Case]) -> Iterator[Place]:
    for path, line in {place for case in cases for place in case.frames}:
        is_product = path in job.head.snapshot.python_files and not paths.is_test(path)
        tree = job.head.index.module(path).tree if is_product else None
        for node in statements(tree) if tree else ():
            if isinstance(node, Function) and node.lineno <= line <= (node.end_lineno or 0):
                yield path, node.lineno


def _merged(
    job: Job, groups: list[list[_Placed]], sign: Callable[[_Placed], object]
) -> list[list[_Placed]]:
    """With those joined that show the same sign of their cause, if they are many."""
    alike: dict[object, list[list[_Placed]]] = defaultdict(list)
    for group in groups:
        first = group[0]
        # One that stands on a changed line of the product has a cause of its own.
        is_apart = not paths.is_test(first.place[0]) and _wrote(job, *first.place)
        key = None if is_apart else sign(first)
        alike[(key, excuse_for(job, first.case)) if key else id(group)].append(group)
    merged: list[list[_Placed]] = []
    for similar in alike.values():
        is_many = len({placed.place for group in similar for placed in group}) > _MOST_APART
        merged += [[placed for group in similar for placed in group]] if is_many else similar
    return merged


def _crash(placed: _Placed) -> object:
    """The line outside the tests at which it raised, and what."""
    frames = placed.case.frames
    is_outside = frames and not paths.is_test(frames[-1][0])
    return (frames[-1], placed.case.error.partition(":")[0]) if is_outside else None


def _missing_name(placed: _Placed) -> object:
    """An error that names what is missing. Equal assertions may fail for any number of reasons."""
    error = placed.case.error
    return error if _MISSING.match(error) and "NoneType" not in error else None


def _line_run(placed: _Placed) -> object:
    return placed.causes[:1]


def _declarations_met(causes: Causes, placed: _Placed) -> object:
    return None if placed.causes else causes.declarations_met_by(placed.case)


def warnings_for(
    job: Job, redefined: Iterable[Redefinition], redactor: Redactor
) -> Iterator[Finding]:
    """One for each rule and cause. Where a rule has many causes, they are one decision."""
    by_cause: dict[str, dict[object, list[Redefinition]]] = defaultdict(lambda: defaultdict(list))
    for found in (found for found in redefined if found.code):
        by_cause[found.code][found.causes[:1] or found.case.path].append(found)
    groups: list[list[Redefinition]] = []
    for apart in (sorted(alike.values(), key=len, reverse=True) for alike in by_cause.values()):
        groups += apart if len(apart) <= _MOST_APART else [list(chain.from_iterable(apart))]
    for first, *others in groups:
        error, *details = shown_error(first.case, redactor).split("\n")
        more = f" (and {counted(len(others), 'more test')})" if others else ""
        lines = [
            f"{first.case.id}{more} {first.how}. Its old version now fails: {error}",
            *details,
            *(f"Also: {found.case.id} {found.how}" for found in others[:_MOST_NAMED]),
        ]
        causes = tuple(
            replace(cause, message=cause.message.replace("the test", "the old test", 1))
            for cause in first.causes
        )
        place = _place_of(job, first)
        finding = _at(job, place, first.code, "warning", lines, first.case, causes, redactor)
        yield from apply_choices(job.head, [finding])


def _place_of(job: Job, found: Redefinition) -> Place:
    """A line that the change wrote: in the test, or else in the code, or else near either."""
    test, diff = found.successor, job.diffs[0]
    own = [(test.path, line) for line in test.lines] if test else []
    places = [*own, *((cause.path, cause.line) for cause in found.causes)]
    if written := next((place for place in places if _wrote(job, *place)), None):
        return written
    changed = changed_lines(diff)
    near = (place for place in places if place[1] in changed.get(place[0], ()))
    files = [diff.new_path(found.case.path) or "", *sorted(changed, key=paths.is_test)]
    elsewhere = ((path, line) for path in files for line in changed.get(path, ()))
    return next(chain(near, own, elsewhere), (found.case.path, 1))


def shown_error(case: Case, redactor: Redactor) -> str:
    """Masked before it is cut short."""
    text = redactor.masked(case.error.strip())
    lines = [line.rstrip() for line in text.splitlines() if line.strip()][:5]
    return "\n".join(
        line if len(line) <= _LONGEST_ERROR else f"{line[:_LONGEST_ERROR]}..." for line in lines
    )


def _placed(job: Job, case: Case, causes: Causes) -> _Placed:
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
    return _Placed(case, place, causes.lines_run_by(case))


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
    case = group[0].case
    code, headline = _rule(job, case)
    excuse = excuse_for(job, case)
    error, *details = shown_error(case, redactor).split("\n")
    others = [f"Also fails: {one.case.id}" for one in group[1 : _MOST_NAMED + 1]]
    if len(group) > 1:
        headline += f" (and {counted(len(group) - 1, 'more test')})"
    lines = [f"{headline}: {error}".rstrip(": "), *filter(None, [excuse.hint]), *details, *others]
    severity = "warning" if excuse.only_warns else "error"
    return _at(job, group[0].place, code, severity, lines, case, group[0].causes, redactor)


def _at(
    job: Job,
    place: Place,
    code: str,
    severity: Severity,
    lines: list[str],
    case: Case,
    causes: tuple[Cause, ...],
    redactor: Redactor,
) -> Finding:
    path, line = place
    text = job.head.snapshot.lines(path)[line - 1] if path in job.head.snapshot else ""
    # A subtest's id holds its parameters, and a short password can be guessed from a hash.
    test = redactor.masked(stem_of(case.id))
    finding = Finding(
        "test",
        code,
        severity,
        path,
        line,
        len(text) - len(text.lstrip()) + 1,
        line,
        len(text.rstrip()) + 1,
        redactor.masked("\n".join(lines)),
        hashlib.sha256(ascii((code, test, path)).encode()).hexdigest()[:32],
        in_diff=bool(job.diffs) and _wrote(job, path, line),
        cause=causes,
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
