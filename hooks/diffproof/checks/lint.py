"""The lint check: the project's own ruff and settings, as far as they can be had."""

from dataclasses import dataclass, field, replace

from diffproof.checks.job import Job, Outcome
from diffproof.checks.notebooks import as_in_notebooks
from diffproof.checks.ruff import (
    COMPILE_ERRORS,
    INVALID_SYNTAX,
    NEWEST_TARGET,
    Group,
    Ruff,
    SettingsRejectedError,
    bundled_ruff,
    groups_of,
)
from diffproof.finding import Finding, Note
from diffproof.git import paths
from diffproof.masking import mask
from diffproof.project.layout import Project
from diffproof.project.ruff_settings import ruff_pins

_UNDEFINED_NAMES = {"F821", "F822", "F823"}
_UNTIDY = {"F401", "F541", "F841"}
_ONLY_NAMES_BLOCK = "so only syntax errors and undefined names block"


@dataclass
class _Run:
    """The groups under one folder's settings. All sides get the same ruff, or none gets it."""

    results: list[tuple[Group, list[Finding]]] = field(
        default_factory=list[tuple[Group, list[Finding]]]
    )
    doubt: str | None = None
    """Why these findings may not be the ones that the project's own ruff would give."""


def check_lint(job: Job) -> Outcome:
    related: dict[tuple[str, Project], list[Group]] = {}
    for side in job.sides:
        for group in groups_of(side, job.files(side, "lint")):
            project = job.head.layout.project_of(group.files[0])
            related.setdefault((group.folder, project), []).append(group)

    outcome = Outcome({side: [] for side in job.sides}, files=0)
    runs = job.runner.map(lambda item: _run(job, item[0][1], item[1]), related.items())
    for run in runs:
        for group, findings in run.results:
            outcome.findings[group.side] += [
                _weighed(finding, group, run)
                for finding in as_in_notebooks(group.side, findings)
                if finding.code not in (INVALID_SYNTAX, *COMPILE_ERRORS)
            ]
            outcome.files += len(group.files) if group.side is job.head else 0
        groups = [group for group, _ in run.results]
        files = (path for g in groups for path in (*g.files, g.settings.path if g.settings else ""))
        if (
            run.doubt
            and any(map(job.touched, files))
            and (note := Note(mask(run.doubt))) not in outcome.notes
        ):
            outcome.notes.append(note)
    return outcome


def _run(job: Job, project: Project, groups: list[Group]) -> _Run:
    bundled = Ruff(bundled_ruff(), job.runner)
    settings = next((group.settings for group in groups if group.settings), None)
    rejection = ""
    for ruff, doubt in ruff_choices(job, project, configured=settings is not None):
        try:
            return _Run([_lint(ruff, group, isolated=False) for group in groups], doubt)
        except SettingsRejectedError as error:
            rejection = rejection or f"ruff {ruff.version()} rejects {{}} ({error.cause})"
    rejection = rejection.replace("{}", settings.path if settings else "its options", 1)
    doubt = f"{rejection}, {_ONLY_NAMES_BLOCK}. Install the project's ruff in its environment."
    return _Run([_lint(bundled, group, isolated=True) for group in groups], doubt)


def ruff_choices(job: Job, project: Project, *, configured: bool) -> list[tuple[Ruff, str | None]]:
    """The programs to try, best first, each with the reason to doubt it."""
    bundled = Ruff(bundled_ruff(), job.runner)
    own = project.environment.program("ruff") if project.environment.dedicated else None
    programs = [Ruff(own, job.runner), bundled] if own and own != bundled.program else [bundled]
    found = (ruff_pins(job.head.snapshot, above.manifest) for above in project.lineage)
    pins = next(filter(None, found), None)
    if not pins or not configured:
        return [(ruff, None) for ruff in programs]

    def doubt(version: str) -> str | None:
        if any(version in pin for pin in pins.values()):
            return None
        source, pin = next(iter(pins.items()))
        return (
            f"The ruff that ran is {version}, but the project asks for ruff{pin} ({source}), "
            f"{_ONLY_NAMES_BLOCK}. Install that version in the project's environment."
        )

    choices = [(ruff, doubt(ruff.version())) for ruff in programs]
    return sorted(choices, key=lambda choice: choice[1] is not None)


def _lint(ruff: Ruff, group: Group, *, isolated: bool) -> tuple[Group, list[Finding]]:
    options: list[str] = []
    if isolated or not group.settings:
        # For an older target, ruff calls a newer builtin undefined even behind a version check.
        options = [*replace(group, target=NEWEST_TARGET).isolated_options, "--select=F"]
    group = replace(group, files=ruff.selected(group, options))
    return group, ruff.findings(group, options, "lint")


def _weighed(finding: Finding, group: Group, run: _Run) -> Finding:
    if run.doubt:
        blocks = finding.code in _UNDEFINED_NAMES
    else:
        # A cell often imports or defines again what an earlier one did.
        is_repeat = finding.code == "F811" and paths.is_notebook(finding.path)
        blocks = group.settings is not None or not (is_repeat or finding.code in _UNTIDY)
    return finding if blocks else replace(finding, severity="warning")
