"""The type check: each project's tool, in its environment and under its settings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from diffproof.checks.job import Job, Outcome, listed
from diffproof.checks.notebooks import as_in_notebooks
from diffproof.checks.types import mypy_output, pyright, ty
from diffproof.checks.types.answers import gather
from diffproof.checks.types.checker import Checker, ToolSettings
from diffproof.checks.types.django import Django
from diffproof.checks.types.equivalents import pyrights_rule
from diffproof.checks.types.missing_imports import environment_notes, triage_imports
from diffproof.checks.types.policy import Policy
from diffproof.checks.types.program import Program, checker_of, programs_of
from diffproof.config import TypeChecker
from diffproof.finding import Finding, Gap, Note
from diffproof.git import paths
from diffproof.source.side import Side


def check_types(job: Job, tool: TypeChecker | None = None) -> Outcome:
    """`tool` overrules the settings."""
    checkers = {path: checker_of(job.head, path, tool) for path in job.files(job.head, "type")}
    for error in filter(None, (checker.settings_error for checker in checkers.values())):
        raise error
    programs = [p for side in job.sides for p in programs_of(side, job.files(side, "type"), tool)]
    found = {
        side: _worth_comparing(side, findings, tool)
        for side, findings in gather(job, programs, partial(ask, job)).items()
    }

    triages = {side: triage_imports(job, side, findings) for side, findings in found.items()}
    head = triages[job.head]
    policy = Policy(job, head)
    # Weighing can search the repository, and is wasted on what will not be reported.
    on_bases = [set(triages[base].kept) for base in job.bases]
    old = {f for f in head.kept if not job.touched(f.path) and all(f in one for one in on_bases)}
    return Outcome(
        findings={side: triage.kept for side, triage in triages.items()}
        | {job.head: [f if f in old else policy.weighed(f, checkers[f.path]) for f in head.kept]},
        files=sum(len(program.files) for program in programs if program.side is job.head),
        notes=[
            *environment_notes(job, head),
            *_empty_selections(job.head, set(checkers.values()), programs, tool),
            *_left_out(job, checkers),
            *_unread_files(job, head.kept),
        ],
    )


def ask(job: Job, program: Program) -> list[Finding]:
    """The tool's own findings, in order of place."""
    if not program.files:
        return []
    findings = None
    if job.is_warm and not job.exhaustive and program.checker.suits_a_server(program.files):
        from diffproof.checks.types.server.pool import Servers  # Slow to import.

        findings = job.kept.get(Servers).ask(program, job)
    if findings is None:
        findings = program.checker.run(program.files, job)
    return sorted(findings, key=lambda finding: finding.place)


def _worth_comparing(
    side: Side, findings: list[Finding], tool: TypeChecker | None
) -> list[Finding]:
    django = Django(side)
    return [
        one
        for one in as_in_notebooks(side, findings)
        if not _belongs_to_ruff(side, one)
        and (checker_of(side, one.path, tool).keeps_severities or not django.explains(one))
    ]


def _empty_selections(
    head: Side,
    governing: set[Checker[ToolSettings]],
    programs: list[Program],
    tool: TypeChecker | None,
) -> Iterator[Note]:
    """Settings that leave out every file are a mistake, and must not look like a pass."""
    in_use = {program.checker.settings for program in programs}
    for settings in {checker.settings for checker in governing if checker.settings.files} - in_use:
        covered = filter(settings.covers, head.layout.sources)
        if not any(checker_of(head, path, tool).settings is settings for path in covered):
            text = f"Nothing was type-checked under {settings.files[0]}, which selects no file."
            yield Gap.UNUSABLE_SETTINGS.note(f"{text} Correct its `include` or `exclude`.")


def _left_out(job: Job, checkers: Mapping[str, Checker[ToolSettings]]) -> Iterator[Note]:
    """The project chose that, but may not know that this change reaches them."""
    by_file: dict[str, list[str]] = defaultdict(list)
    for path, checker in checkers.items():
        is_concerned = job.scope is not None or job.touched(path)
        if is_concerned and checker.settings.files and not checker.settings.covers(path):
            by_file[checker.settings.files[0]].append(path)
    for file, left in by_file.items():
        callers = [path for path in left if not job.touched(path) and not paths.is_test(path)]
        if callers:
            text = f"The change may break {listed(callers)}, which {file} leaves out"
            yield Note(f"{text} of type checks.", gap=True)
        else:
            yield Note(f"{file} leaves {listed(left)} out of type checks.")


def _unread_files(job: Job, findings: list[Finding]) -> Iterator[Note]:
    """The error that stops mypy may be an old one, which no finding would then mention."""
    stops = (finding for finding in findings if finding.code == mypy_output.NO_RULE)
    if unread := [f.path for f in stops if job.touched(f.path) and not job.wrote(f)]:
        text = f"Mypy stops at an error in {listed(unread)}, and checks nothing else there."
        yield Gap.UNREAD_FILE.note(f"{text} `diffproof check --all --only type` shows it.")


def _belongs_to_ruff(side: Side, finding: Finding) -> bool:
    if finding.code in (pyright.NO_RULE, ty.NO_RULE):
        return bool(re.search(r"Python 3\.\d+", finding.message))  # The syntax check knows better.
    if pyrights_rule(finding.code) != "reportUndefinedVariable":
        return False
    settings, name = side.layout.ruff_settings(finding.path), re.split('["`]', finding.message)[1:2]
    return settings is not None and any(one in settings.builtins for one in name)
