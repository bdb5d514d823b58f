"""What became of each test in one run, read from the sandbox's records and output."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import TypeAdapter

from diffproof.git import paths
from diffproof_bot.sandbox.workshop import without_colour

START_UP = "(start-up)"
"""The id under which a failure before any test is judged, like a test."""
COMMAND = "(test command)"
"""The id under which a failure is judged that no test accounts for, such as too little coverage."""
IMPORT = "::(import)"
"""Ends the id under which a module's import is."""

# Passed, failed, or found no test.
ORDERLY_ENDS = (0, 1, 5)

Place = tuple[str, int]

_FRAME = re.compile(r'(?m)^(?:E?\s*File "(.+?)", line (\d+)|(\S[^\n:]*\.py):(\d+): in )')
_EXCEPTION = re.compile(r"(?m)^(?:E\s+)?([\w.]*(?:Error|Exception|Exit|Configured|NotReady)\b.*)")
_VERDICT = re.compile(r"(?m)^(?:FAIL|ERROR)\b.*")


@dataclass(frozen=True)
class Case:
    id: str
    outcome: Literal["passed", "failed", "skipped"]
    error: str = ""
    context: str = ""
    """The exceptions behind the error."""
    line: int = 1
    frames: tuple[Place, ...] = ()
    """Outermost first."""
    lines_run: tuple[Place, ...] = ()
    """Of those that were watched; the latest last."""
    is_collector: bool = False
    """A folder, file or class that failed or was skipped as a whole."""
    is_staged: bool = False
    """The first exception came from a mock or the project's own `raise`, not from the system."""
    is_from_output: bool = False
    """Only a run of the whole command shows it."""
    seconds: float = 0
    """With its set-up and tear-down."""

    @property
    def path(self) -> str:
        return self.id.partition("::")[0]

    def covers(self, test: str) -> bool:
        return self.is_collector and (
            not self.id or test.startswith((f"{self.id}/", f"{self.id}::"))
        )


@dataclass(frozen=True)
class _Record:
    event: Literal[
        "collected", "deselected", "collector", "started", "subtest", "result", "finished"
    ]
    id: str = ""
    ids: tuple[str, ...] = ()
    line: int = 1
    output: str = ""
    status: int = 0


_RECORD, _CASE = TypeAdapter(_Record), TypeAdapter(Case)


@dataclass
class Run:
    cases: dict[str, Case] = field(default_factory=dict[str, Case])
    collected: set[str] = field(default_factory=set[str])
    deselected: set[str] = field(default_factory=set[str])
    unfinished: dict[str, int] = field(default_factory=dict[str, int])
    """The tests that were under way when it ended, with their lines."""
    lines_run: set[Place] = field(default_factory=set[Place])
    """Of those that were watched, outside any recorded test, as when the tests were collected."""
    unwatched: set[str] = field(default_factory=set[str])
    """Watched files that ran as scripts or as copies, where their lines cannot be seen."""
    is_recorded: bool = False
    """A test runner that we know was seen at work."""
    status: int | None = None
    """The runner's, if it came to its end."""
    unlisted_passes: int = 0
    """1 for a command that passes, and whose tests are not recorded."""
    with_subtests: set[str] = field(default_factory=set[str])
    """The tests for which their failed subtests stand in `cases`."""
    cut_short: str = ""
    hit_limit: bool = False
    seconds: float = 0
    """Of the test command, or of the step at which the run ended."""
    outputs: dict[str, bytes] = field(default_factory=dict[str, bytes])
    """What the request's extensions wrote."""

    def with_outcome(self, outcome: str) -> list[Case]:
        return [case for case in self.cases.values() if case.outcome == outcome]

    def cases_of(self, test: str) -> list[Case]:
        """The test's own case, and those of its failed subtests."""
        own = [self.cases[test]] if test in self.cases else []
        if test not in self.with_subtests:
            return own
        return own + [case for case in self.cases.values() if case.id.startswith(f"{test}[")]

    def case_for(self, test: str, others: set[str]) -> Case | None:
        """What speaks for a test here. `others` are the tests that are known not to be it."""
        if case := self.cases.get(test):
            return case
        if whole := next((one for one in self.cases.values() if one.covers(test)), None):
            return whole
        if test in self.collected:
            return None
        stem = stem_of(test)
        alike = [c for c in self.cases.values() if stem_of(c.id) == stem and c.id not in others]
        return next((one for one in alike if one.outcome == "failed"), None) or self.cases.get(
            START_UP
        )


def stem_of(test: str) -> str:
    """Without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def read_records(files: Mapping[str, bytes], root: str, folder: str) -> Run:
    run = Run()
    for name, content in sorted(files.items()):
        for line in content.splitlines() if name.endswith(".jsonl") else ():
            with contextlib.suppress(ValueError, RecursionError):  # Cut off, or not ours.
                _take(run, json.loads(line), root, folder)
    return run


def _take(run: Run, data: object, root: str, folder: str) -> None:
    record = _RECORD.validate_python(data)
    match record.event:
        case "collected":
            run.collected.update(record.ids)
        case "deselected":
            run.deselected.update(record.ids)
        case "started":
            run.unfinished[record.id] = record.line
        case "finished":
            run.status = record.status if run.status in (None, *ORDERLY_ENDS) else run.status
        case "subtest":
            run.cases[record.id] = _CASE.validate_python(data)
            run.with_subtests.update(t for t in run.unfinished if record.id.startswith(f"{t}["))
        case "collector" | "result":
            case = replace(_CASE.validate_python(data), is_collector=record.event == "collector")
            run.unfinished.pop(case.id, None)
            if case.id in run.with_subtests and case.outcome != "failed":
                return
            if case.id not in run.cases or run.cases[case.id].outcome != "failed":
                run.cases[case.id] = (
                    described(case, record.output, root, folder) if record.output else case
                )
    run.is_recorded |= not record.id.endswith(IMPORT)


def described(case: Case, output: str, root: str, folder: str) -> Case:
    """With the error and frames that a printed traceback shows. `folder` is where it ran."""
    text = without_colour(output[-100_000:]).replace("INTERNALERROR> ", "")
    frames = [
        (_in_repository(found[1] or found[3], root, folder), int(found[2] or found[4]))
        for found in _FRAME.finditer(text)
    ]
    errors = _EXCEPTION.findall(text) or _VERDICT.findall(text) or text.strip().splitlines()[-1:]
    error = errors[-1] if errors else case.error
    return replace(case, error=error, context="\n".join(errors[-10:-1]), frames=tuple(frames))


def _in_repository(file: str, root: str, folder: str) -> str:
    return paths.relative(paths.join(paths.join(root, folder), file), root)
