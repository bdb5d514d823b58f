"""The gate: a change goes in, a result comes out."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from diffproof.checks.architecture.check import check_architecture
from diffproof.checks.job import Check, Comparison, Job, Outcome
from diffproof.checks.lint import check_lint
from diffproof.checks.syntax import check_syntax, stops_parsing
from diffproof.checks.types.check import check_types
from diffproof.checks.warm import Warm
from diffproof.decision import Decision
from diffproof.errors import DiffproofError, OutOfTimeError, RunCancelledError
from diffproof.finding import CheckName, CheckReport, Finding, Gap, Note, Result
from diffproof.gate import decisions, preparation
from diffproof.gate.broken_files import BrokenFiles
from diffproof.gate.cells import in_cells
from diffproof.gate.comparison import compare, confirm
from diffproof.gate.duplicates import distinct, gathered
from diffproof.gate.options import Options
from diffproof.gate.presentation import present
from diffproof.gate.scope import EVERY_FILE, Scope
from diffproof.gate.verdict import verdict_on
from diffproof.git import paths
from diffproof.git.change import Change, Selector, repository_paths, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings


def _check_constraints(job: Job) -> Outcome:
    from diffproof.checks.constraints.check import check_constraints  # Slow to import.

    return check_constraints(job)


CHECKS: dict[CheckName, Check] = {
    "syntax": check_syntax,
    "type": check_types,
    "lint": check_lint,
    "architecture": check_architecture,
    "constraint": _check_constraints,
}


@dataclass
class _Run:
    report: CheckReport
    outcome: Outcome | None = None
    comparison: Comparison = field(default_factory=Comparison)


def run_gate(
    start: Path, selector: Selector, options: Options, runner: Runner, warm: Warm | None = None
) -> Result:
    change = select_change(start, selector, runner)
    settings = read_settings(change, options.config)
    if options.budgeted:
        runner.budget_seconds = settings.root.commit_budget_seconds
    with preparation.open_job(change, settings, options.python, runner, warm) as job:
        return run_checks(change, job, options)


def run_checks(change: Change, whole: Job, options: Options) -> Result:
    narrowed = repository_paths(change, options.paths) or [""]
    job = replace(whole, exhaustive=options.exhaustive, counts_fixed=not options.budgeted)
    is_empty = not preparation.affects_python(job)
    scope = Scope(job, options, is_empty=is_empty)
    # Syntax always runs: no other check can vouch for a file that does not parse.
    names: list[CheckName] = list(dict.fromkeys(["syntax", *options.only]))
    done = job.runner.map(lambda name: _run(job, scope, name), names, workers=len(names))
    return _conclude(change, job, scope, options, narrowed, dict(zip(names, done, strict=True)))


def _run(job: Job, scope: Scope, name: CheckName) -> _Run:
    if not any(settings.enables(name) for settings in job.head.layout.settings.by_folder.values()):
        return _Run(CheckReport(name, "skipped", notes=(Note("Switched off in the settings."),)))
    started = time.monotonic()
    try:
        reasons = scope.of(name)
        job = replace(job, scope=None if EVERY_FILE in reasons else frozenset(reasons))
        outcome = CHECKS[name](job)
        comparison = compare(job, outcome)
        if name == "type" and not scope.is_preview:
            comparison = confirm(job, CHECKS[name], comparison)
    except RunCancelledError as stop:
        late = isinstance(stop, OutOfTimeError)
        note = (Gap.OUT_OF_TIME if late else Gap.STOPPED).note(str(stop))
        return _Run(CheckReport(name, "failed", 0, time.monotonic() - started, (note,), late))
    except Exception as error:  # Whatever went wrong, the other checks still have their say.
        if os.environ.get("DIFFPROOF_DEBUG") and not isinstance(error, DiffproofError):
            raise
        note = Gap.FAILED.note(str(DiffproofError.wrapping(error)))
        return _Run(CheckReport(name, "failed", 0, time.monotonic() - started, (note,)))
    seconds = time.monotonic() - started
    shown = {EVERY_FILE, *job.head.layout.sources}
    why = tuple(sorted(one for one in {**outcome.reasons, **reasons}.items() if one[0] in shown))
    report = CheckReport(name, "ran", outcome.files, seconds, tuple(outcome.notes), reasons=why)
    return _Run(report, outcome, comparison)


def _conclude(
    change: Change,
    job: Job,
    scope: Scope,
    options: Options,
    narrowed: list[str],
    runs: dict[CheckName, _Run],
) -> Result:
    def reported(findings: Iterable[Finding]) -> list[Finding]:
        return distinct(
            f for f in findings if any(paths.is_within(f.path, one) for one in narrowed)
        )

    syntax = runs["syntax"]
    no_errors = Outcome({side: [] for side in job.sides}, files=0)
    # Only an error that is itself reported may hide others.
    broken = BrokenFiles(job, syntax.outcome or no_errors, reported(syntax.comparison.new))
    first = options.only[0]
    unread = {path for run in runs.values() if run.outcome for path in run.outcome.unread}
    if "syntax" not in options.only:
        runs = _fold_syntax_into(first, runs)
    _add_notes(runs[first], [*preparation.file_notes(job), *broken.notes(unread)])
    _add_notes(runs.get("type", runs[first]), preparation.dependency_notes(job))

    comparisons = [run.comparison for run in runs.values()]
    everything = [f for one in comparisons for f in one.head if not broken.is_echo(f)]
    fresh = (f for one in comparisons for f in one.new if not broken.is_echo(f))
    new = list(
        present(job, scope, reported(f for f in fresh if not broken.was_hidden(f)), everything)
    )
    fixed = reported(f for one in comparisons for f in one.fixed if not broken.is_unknowable(f))
    reports = tuple(run.report for run in runs.values())
    decided: list[Decision] = []
    if options.explains:
        old = _old(comparisons, reported(everything))
        old = ((in_cells(finding, job.head.snapshot), why) for finding, why in old)
        decided = [*decisions.about_scope(job, reports), *decisions.about_old(old)]
    return Result(
        verdict=verdict_on(new, reports, job.head.layout.settings),
        base=change.base_commit,
        head=change.head_commit,
        findings=tuple(gathered(new)),
        existing=max(0, len(reported(everything)) - len(new)),
        fixed=len(fixed),
        checks=reports,
        compared=bool(job.bases),
        decisions=tuple(decided),
    )


def _old(comparisons: list[Comparison], shown: list[Finding]) -> Iterator[tuple[Finding, str]]:
    new = {finding for one in comparisons for finding in one.new}
    reasons = {finding: why for one in comparisons for finding, why in one.why_old.items()}
    for finding in shown:
        if finding not in new:
            yield finding, reasons.get(finding, "The base has the very same finding.")


def _fold_syntax_into(name: CheckName, runs: dict[CheckName, _Run]) -> dict[CheckName, _Run]:
    """Syntax was not asked for, so report only the errors that keep another check from its work."""
    syntax, run = runs["syntax"], runs[name]
    errors = [replace(f, check=name) for f in syntax.comparison.new if stops_parsing(f)]
    comparison = replace(
        run.comparison, head=run.comparison.head + errors, new=run.comparison.new + errors
    )
    report = replace(syntax.report, name=name) if syntax.report.status == "failed" else run.report
    rest: dict[CheckName, _Run] = {key: value for key, value in runs.items() if key != "syntax"}
    rest[name] = _Run(report, run.outcome, comparison)
    return rest


def _add_notes(run: _Run, notes: Iterable[Note]) -> None:
    if run.report.status != "failed":
        run.report = replace(run.report, notes=(*run.report.notes, *notes))
