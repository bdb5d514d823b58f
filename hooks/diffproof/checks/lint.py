"""The lint check: the project's own ruff and settings, as far as they can be had."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from diffproof.checks.job import Job, Outcome
from diffproof.checks.left_out import is_one_of_several, is_sample, selects_no_file
from diffproof.checks.notebooks import as_in_notebooks
from diffproof.checks.parts import Files, in_parts
from diffproof.checks.ruff import (
    COMPILE_ERRORS,
    INVALID_SYNTAX,
    NEWEST_TARGET,
    Group,
    Ruff,
    SettingsRejectedError,
    bundled_ruff,
    groups_of,
    ruff_parts,
)
from diffproof.finding import Finding, Gap, Note
from diffproof.git import paths
from diffproof.masking import mask
from diffproof.project.layout import Project
from diffproof.project.ruff_settings import RuffSettings, ruff_pins

_UNDEFINED_NAMES = {"F821", "F822", "F823"}
_UNTIDY = {"F401", "F541", "F841"}
_ONLY_NAMES_BLOCK = "so only syntax errors and undefined names block"


@dataclass(frozen=True)
class _Run:
    """The groups under one folder's settings. All sides get the same ruff, or none gets it."""

    ruff: Ruff
    isolated: bool
    results: list[tuple[Group, list[Finding]]]
    doubt: Note | None
    """Why these findings may not be the ones that the project's own ruff would give."""


def check_lint(job: Job) -> Outcome:
    return in_parts(job, partial(_check_part, job), ruff_parts(job, "lint"))


def _check_part(job: Job, files: Files) -> Outcome:
    outcome = Outcome({side: [] for side in job.sides}, files=0)
    groups = [group for side in job.sides for group in groups_of(side, files[side])]
    run = _run(job, groups)
    for group, findings in run.results:
        outcome.findings[group.side] += [
            _weighed(finding, group, run)
            for finding in as_in_notebooks(group.side, findings)
            if finding.code not in (INVALID_SYNTAX, *COMPILE_ERRORS)
        ]
        outcome.files += len(group.files) if group.side is job.head else 0
    if not files[job.head] or not (settings := groups[0].settings):
        return outcome
    linted = [path for group, _ in run.results if group.side is job.head for path in group.files]

    def concerns(governed: list[str]) -> bool:
        """A test's input may have settings that are as wrong as its code."""
        is_touched = any(map(job.touched, [settings.path, *settings.extended, *governed]))
        return is_touched and not is_sample(job.head, settings.path)

    if run.doubt and concerns(linted):
        outcome.notes.append(run.doubt)
    if not linted and concerns(files[job.head]):
        outcome.notes += _empty_selection(groups[0], settings, run)
    return outcome


def _run(job: Job, groups: list[Group]) -> _Run:
    """The first group is the head's, if it has any."""
    settings, project = groups[0].settings, job.head.layout.project_of(groups[0].files[0])
    choices = ruff_choices(job, project, configured=settings is not None)
    rejections: list[tuple[Ruff, SettingsRejectedError]] = []
    for ruff, doubt in choices:
        try:
            return _Run(ruff, False, _lint_sides(job, ruff, groups), doubt)
        except SettingsRejectedError as error:
            rejections.append((ruff, error))
    bundled = Ruff(bundled_ruff(), job.runner)
    results = [_lint(bundled, group, _options(group, isolated=True)) for group in groups]
    return _Run(bundled, True, results, _rejection(settings, *rejections[0], choices))


def _rejection(
    settings: RuffSettings | None,
    ruff: Ruff,
    error: SettingsRejectedError,
    choices: list[tuple[Ruff, Note | None]],
) -> Note:
    """Settings are not to blame for as long as the ruff that they are meant for has not run."""
    rejected = settings.path if settings else "its options"
    text = mask(f"ruff {ruff.version()} rejects {rejected} ({error.cause}), {_ONLY_NAMES_BLOCK}.")
    required = settings.required_version if settings else None
    wanted = choices[0][1].subjects if choices[0][1] else ()
    if required and not any(choice.version() in required for choice, _ in choices):
        wanted = (f"ruff{required}",)
    if wanted:
        remedy = f"Install {wanted[0]} in the project's environment."
        return Gap.MISSING_PACKAGE.note(f"{text} {remedy}", wanted)
    remedy = "Correct the settings, or install the project's ruff in its environment."
    return Gap.UNUSABLE_SETTINGS.note(f"{text} {remedy}")


def _empty_selection(group: Group, settings: RuffSettings, run: _Run) -> Iterator[Note]:
    head, folder = group.side, settings.folder
    if is_one_of_several(head, folder):
        selects = settings.includes
    else:
        within = [path for path in head.snapshot.sources if paths.is_within(path, folder)]
        options = _options(group, isolated=run.isolated)
        selects = set(run.ruff.selected(replace(group, files=within), options)).__contains__
    if selects_no_file(head, folder, selects):
        text = f"Nothing was linted under {settings.path}, which selects no file."
        yield Gap.UNUSABLE_SETTINGS.note(f"{text} Correct ruff's `include` or `exclude` there.")


def ruff_choices(job: Job, project: Project, *, configured: bool) -> list[tuple[Ruff, Note | None]]:
    """The programs to try, best first, each with the reason to doubt it."""
    bundled = Ruff(bundled_ruff(), job.runner)
    own = project.environment.program("ruff") if project.environment.dedicated else None
    programs = [Ruff(own, job.runner), bundled] if own and own != bundled.program else [bundled]
    found = (ruff_pins(job.head.snapshot, above.manifest) for above in project.lineage)
    pins = next(filter(None, found), None)
    if not pins or not configured:
        return [(ruff, None) for ruff in programs]

    def doubt(version: str) -> Note | None:
        if any(version in pin for pin in pins.values()):
            return None
        source, pin = next(iter(pins.items()))
        return Gap.MISSING_PACKAGE.note(
            f"The ruff that ran is {version}, but the project asks for ruff{pin} ({source}), "
            f"{_ONLY_NAMES_BLOCK}. Install that version in the project's environment.",
            [f"ruff{pin}"],
        )

    choices = [(ruff, doubt(ruff.version())) for ruff in programs]
    return sorted(choices, key=lambda choice: choice[1] is not None)


def _lint_sides(job: Job, ruff: Ruff, groups: list[Group]) -> list[tuple[Group, list[Finding]]]:
    """Unless fixed findings are counted, the bases matter only if the head has any."""
    lint = partial(_lint_side, job, ruff, heads=groups[0].settings)
    first = groups if job.counts_fixed else [group for group in groups if group.side is job.head]
    results = job.runner.map(lint, first)
    if any(findings for _, findings in results):
        results += job.runner.map(lint, groups[len(first) :])
    return results


def _lint_side(
    job: Job, ruff: Ruff, group: Group, heads: RuffSettings | None
) -> tuple[Group, list[Finding]]:
    """`heads` are the head's settings. A base gets them too if ruff rejects its own."""
    try:
        return _lint(ruff, group, _options(group, isolated=False))
    except SettingsRejectedError:
        if group.side is job.head:
            raise
        if heads is None or heads.path not in job.head.snapshot:
            return _lint(ruff, group, _options(group, isolated=True))
        return _lint(ruff, group, [f"--config={job.head.snapshot.root / heads.path}"])


def _options(group: Group, *, isolated: bool) -> list[str]:
    if group.settings and not isolated:
        return []
    # For an older target, ruff calls a newer builtin undefined even behind a version check.
    return [*replace(group, target=NEWEST_TARGET).isolated_options, "--select=F"]


def _lint(ruff: Ruff, group: Group, options: list[str]) -> tuple[Group, list[Finding]]:
    if group.settings:
        group = replace(group, files=ruff.selected(group, options))
    return group, ruff.findings(group, group.with_excludes(options), "lint")


def _weighed(finding: Finding, group: Group, run: _Run) -> Finding:
    if run.doubt:
        blocks = finding.code in _UNDEFINED_NAMES
    else:
        # A cell often imports or defines again what an earlier one did.
        is_repeat = finding.code == "F811" and paths.is_notebook(finding.path)
        blocks = group.settings is not None or not (is_repeat or finding.code in _UNTIDY)
    return finding if blocks else replace(finding, severity="warning")
