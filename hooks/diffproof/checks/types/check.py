"""The type check: pyright over each project, in its environment and under its settings."""

import re
from collections.abc import Iterator
from functools import partial

from diffproof.checks.job import Job, Outcome
from diffproof.checks.types.answers import gather
from diffproof.checks.types.missing_imports import environment_notes, triage_imports
from diffproof.checks.types.policy import Policy
from diffproof.checks.types.program import Program, checker_of, programs_of
from diffproof.checks.types.pyright import NO_RULE
from diffproof.finding import Finding, Note
from diffproof.source.side import Side


def check_types(job: Job) -> Outcome:
    programs = [one for side in job.sides for one in programs_of(side, job.files(side, "type"))]

    found = {
        side: [f for f in findings if not _belongs_to_ruff(side, f)]
        for side, findings in gather(job, programs, partial(ask, job)).items()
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


def ask(job: Job, program: Program) -> list[Finding]:
    """The tool's own findings, in order of place."""
    if not program.files:
        return []
    findings = None
    if job.warm and not job.exhaustive and program.checker.suits_a_server(program.files):
        from diffproof.checks.types.server.pool import Servers  # Slow to import.

        findings = job.warm.get(Servers).ask(program, job)
    if findings is None:
        findings = program.checker.run(program.files, job)
    return sorted(findings, key=lambda finding: finding.place)


def _empty_selections(job: Job, programs: list[Program]) -> Iterator[Note]:
    """Settings that leave out every file are a mistake, and must not look like a pass."""
    head = job.head
    governing = {checker_of(head, path).settings for path in job.files(head, "type")}
    for settings in governing - {program.checker.settings for program in programs}:
        covered = (path for path in head.layout.sources if settings.covers(path))
        if settings.files and not any(checker_of(head, p).settings is settings for p in covered):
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
