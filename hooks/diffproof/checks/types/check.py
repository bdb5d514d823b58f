"""The type check: pyright over each project, in its environment and under its settings."""

import re
from collections.abc import Iterator
from pathlib import Path

from diffproof.checks.job import Job, Outcome
from diffproof.checks.types.answers import gather
from diffproof.checks.types.missing_imports import environment_notes, triage_imports
from diffproof.checks.types.policy import Policy
from diffproof.checks.types.pyright import NO_RULE, Program, run_pyright
from diffproof.checks.types.site import link_environment
from diffproof.finding import Finding, Note
from diffproof.project.environment import Environment
from diffproof.project.pyright_settings import PyrightSettings
from diffproof.source.side import Side


def check_types(job: Job) -> Outcome:
    programs = [program for side in job.sides for program in _programs(job, side)]
    sites: dict[Environment, Path] = {}
    for program in programs:
        if program.environment not in sites:
            site = sites[program.environment] = job.scratch / f"environment-{len(sites)}"
            link_environment(program.environment, job.head.import_path, site)

    def run(program: Program) -> list[Finding]:
        return run_pyright(program, sites[program.environment], job.runner)

    found = {
        side: [f for f in findings if not _belongs_to_ruff(side, f)]
        for side, findings in gather(job, programs, run).items()
    }

    triages = {side: triage_imports(job, side, findings) for side, findings in found.items()}
    head = triages[job.head]
    policy = Policy(job, head)
    return Outcome(
        findings={side: triage.kept for side, triage in triages.items()}
        | {job.head: [policy.weighed(finding) for finding in head.kept]},
        files=sum(len(program.files) for program in programs if program.side is job.head),
        notes=[*environment_notes(job, head), *_empty_selections(job, programs)],
    )


def _programs(job: Job, side: Side) -> Iterator[Program]:
    grouped: dict[tuple[PyrightSettings, Environment, bool], list[str]] = {}
    for path in job.files(side, "type"):
        project = side.layout.project_of(path)
        if project.pyright.covers(path):
            strict = side.layout.settings.for_path(path).type_checking.strict
            grouped.setdefault((project.pyright, project.environment, strict), []).append(path)
    return (Program(side, *key, files) for key, files in grouped.items())


def _empty_selections(job: Job, programs: list[Program]) -> Iterator[Note]:
    """Settings that leave out every file are a mistake, and must not look like a pass."""
    governing = {job.head.layout.project_of(path).pyright for path in job.files(job.head, "type")}
    for settings in governing - {program.settings for program in programs}:
        if settings.files:
            text = f"Nothing was type-checked under {settings.files[0]}, which selects no file."
            yield Note(f"{text} Correct its `include` or `exclude`.", gap=True)


def _belongs_to_ruff(side: Side, finding: Finding) -> bool:
    if finding.code == NO_RULE:
        return bool(re.search(r"Python 3\.\d+", finding.message))  # The syntax check knows better.
    settings = side.layout.ruff_settings(finding.path)
    return (
        finding.code == "reportUndefinedVariable"
        and settings is not None
        and any(finding.message.startswith(f'"{name}"') for name in settings.builtins)
    )
