"""The syntax check. Ruff's parser judges, since it knows every Python version and we know one."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from diffproof.checks.job import Job, Outcome
from diffproof.checks.left_out import is_imported, is_sample, selects_no_file
from diffproof.checks.parts import Files, in_parts
from diffproof.checks.ruff import (
    COMPILE_ERRORS,
    INVALID_SYNTAX,
    Group,
    Ruff,
    SettingsRejectedError,
    also_excluding,
    bundled_ruff,
    groups_of,
    ruff_parts,
)
from diffproof.config import matches
from diffproof.finding import Finding, Gap, Note, Severity
from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.semantic.module import quiet_parser
from diffproof.semantic.side import Side

_NEEDS_ANOTHER_PYTHON = re.compile(r"on Python 3\.\d+")


def check_syntax(job: Job) -> Outcome:
    ruff = Ruff(bundled_ruff(), job.runner)

    def check_part(files: Files) -> Outcome:
        outcome = Outcome({side: [] for side in job.sides}, files=len(files[job.head]))
        groups = [group for side in job.sides for group in groups_of(side, files[side])]
        found = job.runner.map(lambda group: _check(job, ruff, group), groups)
        for group, findings in zip(groups, found, strict=True):
            outcome.findings[group.side] += findings
        return outcome

    outcome = in_parts(job, check_part, ruff_parts(job, "syntax"))
    outcome.notes += _all_excluded(job)  # Here, since this check runs beside any other.
    return outcome


def stops_parsing(finding: Finding) -> bool:
    """False for code that parses, though not for the project's oldest Python."""
    return finding.code == INVALID_SYNTAX and not _NEEDS_ANOTHER_PYTHON.search(finding.message)


def _check(job: Job, ruff: Ruff, group: Group) -> list[Finding]:
    if settings := group.settings:
        options = [group.target_option, also_excluding(settings.lint_excludes)]
        with suppress(SettingsRejectedError):  # The lint check tells of that.
            return _check_with(job, ruff, group, options)
    return _check_with(job, ruff, group, group.isolated_options)


def _check_with(job: Job, ruff: Ruff, group: Group, options: list[str]) -> list[Finding]:
    found = ruff.findings(group, [*options, f"--select={','.join(COMPILE_ERRORS)}"], "syntax")
    found = [*_missed_by_ruff(group), *sorted(found, key=lambda finding: finding.place)]
    faulty = {finding.path for finding in found}
    if group.settings and faulty:
        left_out = faulty - set(ruff.selected(replace(group, files=sorted(faulty)), options))
    else:
        left_out = set[str]()

    findings: list[Finding] = []
    unparsed: set[str] = set()
    for finding in found:
        is_left_out = finding.path in left_out
        if finding.code not in (INVALID_SYNTAX, *COMPILE_ERRORS):
            continue
        if stops_parsing(finding):
            if finding.path in unparsed:
                continue  # Whatever follows the first such error is usually its echo.
            unparsed.add(finding.path)
        elif is_left_out and finding.code == INVALID_SYNTAX:
            continue  # A file for newer Pythons alone is often left out for that reason.
        is_weighed = is_left_out and group.side is job.head
        severity = _severity_if_left_out(job, finding.path) if is_weighed else "error"
        findings.append(replace(finding, severity=severity))
    return findings


def _severity_if_left_out(job: Job, path: str) -> Severity:
    """Some projects keep broken files on purpose, so it takes a sign that this one is run."""
    head = job.head
    parsed_before = [
        base.index.module(old_path).tree is not None
        for base, diff in zip(job.bases, job.diffs, strict=True)
        if (old_path := diff.old_path(path))
    ]
    if is_sample(head, path):
        return "warning" if any(parsed_before) else "info"
    is_run = (
        is_package(head.snapshot, paths.parent(path))
        or paths.is_test(paths.name(path))
        or head.snapshot.text(path).startswith("#!")
    )
    blocks = any(parsed_before) or (is_run and not parsed_before) or is_imported(head, path)
    return "error" if blocks else "warning"


def _all_excluded(job: Job) -> Iterator[Note]:
    """To name the only Python that there is may be meant. To match any file at all is a slip."""
    head, settings = job.head, job.head.layout.settings
    if head.layout.sources or job.scope == frozenset():
        return
    for folder, file in settings.files.items():
        is_wholesale = matches(settings.by_folder[folder].exclude, "any-folder/any-file.py")
        if is_wholesale and selects_no_file(head, folder, lambda path: not settings.excludes(path)):
            text = f"Nothing was checked, because `exclude` in {file} matches every Python file."
            yield Gap.UNUSABLE_SETTINGS.note(f"{text} Correct it.")


def _missed_by_ruff(group: Group) -> Iterator[Finding]:
    side = group.side
    for path in group.files:
        text = side.snapshot.text(path)
        reason = side.snapshot.undecodable.get(path)
        if reason and paths.is_notebook(path):
            advice = "Mend its JSON, which a merge may have left broken, and save it as UTF-8"
            yield _at_first(side, path, "{", f"Jupyter cannot open this file ({reason}). {advice}")
        elif reason:
            advice = "Save it as UTF-8, or name its encoding in a `# coding:` line"
            yield _at_first(
                side, path, "\ufffd", f"Python cannot decode this file ({reason}). {advice}"
            )
        elif "\0" in text:
            yield _at_first(side, path, "\0", "Source code cannot contain null bytes")
        elif re.search(r"(?m)^ *\t", text) and (line := _inconsistent_tabs(text)):
            message = "Inconsistent use of tabs and spaces in indentation"
            yield Finding("syntax", INVALID_SYNTAX, "error", path, line, 1, line, 2, message)


def _at_first(side: Side, path: str, character: str, message: str) -> Finding:
    before = side.snapshot.text(path).partition(character)
    lines = before[0].split("\n") if before[1] else [""]
    line, column = len(lines), len(lines[-1]) + 1
    return Finding("syntax", INVALID_SYNTAX, "error", path, line, column, line, column + 1, message)


def _inconsistent_tabs(text: str) -> int | None:
    try:
        with quiet_parser():
            ast.parse(text)
    except TabError as error:
        return error.lineno
    except (SyntaxError, RecursionError, MemoryError):
        pass  # Ruff decides, since the syntax may only be newer than we are.
    return None
