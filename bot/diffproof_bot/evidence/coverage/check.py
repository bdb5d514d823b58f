"""The `coverage` check: the changed statements that no test ran, and the mutants that survive."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from diffproof.checks.job import Job, gap_for
from diffproof.decision import counted, listed
from diffproof.errors import RunCancelledError
from diffproof.finding import CheckReport, Finding, Gap, Note
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.coverage.choice import choose_mutants
from diffproof_bot.evidence.coverage.findings import Findings
from diffproof_bot.evidence.coverage.mutations import Mutant
from diffproof_bot.evidence.coverage.runs import Fate, try_mutants
from diffproof_bot.evidence.coverage.statements import Statement, changed_statements
from diffproof_bot.evidence.suites import Suite, Suites
from diffproof_bot.evidence.tests.records import Case, Place, Run
from diffproof_bot.evidence.tests.runs import Request
from diffproof_bot.model import CoverageReport

_LEAST_SECONDS = 3
_SHARE_OF_THE_TESTS = 0.2
_PRECEDENCE: tuple[Fate, ...] = ("caught", "out_of_time", "unjudged", "survived")


@dataclass
class _FirstRun:
    request: Request
    run: Run
    passing: dict[Place, list[Case]] = field(init=False)
    """The passing tests that ran each watched line."""

    def __post_init__(self) -> None:
        self.passing = defaultdict(list)
        for case in self.run.with_outcome("passed"):
            for place in case.lines_run:
                self.passing[place].append(case)

    @property
    def is_whole(self) -> bool:
        """Whether the tests had their chance to run every line."""
        run = self.run
        has_passes = run.unlisted_passes or any(
            case.id in run.collected for case in run.cases.values()
        )
        return bool(has_passes) and not (run.cut_short or run.unfinished)

    @property
    def lines_run(self) -> set[Place]:
        return self.run.lines_run.union(*(case.lines_run for case in self.run.cases.values()))


def check_coverage(context: Context) -> CoverageReport:
    started, job, suites = time.monotonic(), context.job, context.suites
    assert isinstance(suites, Suites)
    if not any(each.coverage.enabled for each in job.head.layout.settings.by_folder.values()):
        return _skipped("Switched off in the settings.")
    runs = {
        suite: _FirstRun(*first)
        for suite, first in context.observations.first_runs.items()
        if suite.has_tests
    }
    if not runs:
        return _skipped("The change reaches no tests.")
    lines_run = set[Place]().union(*(first.lines_run for first in runs.values()))
    statements, notes = _observed(list(changed_statements(job, suites)), suites, runs, lines_run)
    unrun = [statement for statement in statements if statement.place not in lines_run]
    describe = Findings(job)
    findings: list[Finding] = describe.of_unrun(statements, unrun)
    fates: dict[Mutant, Fate] = {}
    try:
        fates = _try_some_mutants(job, suites, statements, unrun, runs)
    except (Exception, RunCancelledError) as error:
        notes.append(gap_for(error))
    for mutant in (mutant for mutant, fate in fates.items() if fate == "survived"):
        cases = (case for run in runs.values() for case in run.passing[mutant.statement.place])
        findings += describe.of_survivor(mutant, [case.id for case in cases])
    files = len({statement.path for statement in statements})
    status = "skipped" if notes and not statements else "ran"
    report = CheckReport("coverage", status, files, time.monotonic() - started)
    return CoverageReport(
        report.noting([*notes, *_notes_on(fates)]),
        tuple(sorted(findings, key=lambda finding: finding.place)),
        len(statements),
        len(statements) - len(unrun),
        sum(fate in ("caught", "survived") for fate in fates.values()),
        sum(fate == "caught" for fate in fates.values()),
    )


def _skipped(why: str) -> CoverageReport:
    return CoverageReport(CheckReport("coverage", "skipped", notes=(Note(why),)))


def _observed(
    every: list[Statement], suites: Suites, runs: Mapping[Suite, _FirstRun], lines_run: set[Place]
) -> tuple[list[Statement], list[Note]]:
    """Those that these runs could have shown to run. The tests' check tells of its own gaps."""
    whole = [suite for suite, first in runs.items() if first.is_whole]
    unwatched = {path for first in runs.values() for path in first.run.unwatched}
    observed: list[Statement] = []
    left_out: dict[str, list[str]] = defaultdict(list)
    for statement in every:
        path = statement.path
        if suites.around(path) not in whole:
            left_out["whose tests did not run to their end"].append(path)
        elif path in unwatched:
            left_out["which ran as a script or a copy, where no line can be watched"].append(path)
        elif statement.place not in lines_run and statement.depends_on_the_system:
            place = f"{path}:{statement.node.lineno}"
            left_out["which may be for another platform or Python"].append(place)
        else:
            observed.append(statement)
    return observed, [Note(f"Left out {listed(names)}, {why}.") for why, names in left_out.items()]


def _try_some_mutants(
    job: Job,
    suites: Suites,
    statements: list[Statement],
    unrun: list[Statement],
    runs: Mapping[Suite, _FirstRun],
) -> dict[Mutant, Fate]:
    """In a repository of several projects, a mutant survives only the tests of them all."""
    settings = job.head.layout.settings
    reached: dict[Suite, list[Statement]] = defaultdict(list)
    for statement in statements:
        # Any test may depend on what ran on import, and a mutant is switched on only after that.
        is_shared = any(statement.place in first.run.lines_run for first in runs.values())
        if not is_shared and any(first.passing[statement.place] for first in runs.values()):
            reached[suites.around(statement.path)].append(statement)
    fates: dict[Mutant, Fate] = {
        mutant: "survived"
        for suite, own in reached.items()
        for mutant in choose_mutants(
            own, unrun, settings.for_path(f"{suite.folder}/").coverage.mutants
        )
    }
    for suite, first in runs.items():
        alive = (mutant for mutant, fate in fates.items() if fate != "caught")
        if plan := {m: cases for m in alive if (cases := first.passing[m.statement.place])}:
            seconds = sum(case.seconds for case in first.run.cases.values())
            budget = settings.for_path(f"{suite.folder}/").coverage.budget_seconds
            budget = budget or max(_LEAST_SECONDS, _SHARE_OF_THE_TESTS * seconds)
            for mutant, fate in try_mutants(suite.head, first.request, plan, budget).items():
                fates[mutant] = next(f for f in _PRECEDENCE if f in (fate, fates[mutant]))
    return fates


def _notes_on(fates: Mapping[Mutant, Fate]) -> Iterator[Note]:
    if late := [mutant for mutant, fate in fates.items() if fate == "out_of_time"]:
        yield Gap.SEARCH_BUDGET.note(
            f"The time ran out for {len(late)} of {counted(len(fates), 'mutant')}. "
            "Raise `coverage.budget_seconds`."
        )
    if unjudged := [mutant for mutant, fate in fates.items() if fate == "unjudged"]:
        places = listed(f"{mutant.statement.path}:{mutant.old.lineno}" for mutant in unjudged)
        yield Note(
            f"Could not judge {counted(len(unjudged), 'mutant')}, at {places}. "
            "The tests reach that code through something that they share, or fail when run apart."
        )
