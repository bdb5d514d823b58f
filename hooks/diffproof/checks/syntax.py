"""The syntax check. Ruff's parser judges, since it knows every Python version and we know one."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from diffproof.checks.job import Job, Outcome
from diffproof.checks.ruff import (
    COMPILE_ERRORS,
    INVALID_SYNTAX,
    Group,
    Ruff,
    SettingsRejectedError,
    bundled_ruff,
    groups_of,
)
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.source.module import quiet_parser
from diffproof.source.side import Side

_NEEDS_ANOTHER_PYTHON = re.compile(r"on Python 3\.\d+")


def check_syntax(job: Job) -> Outcome:
    ruff = Ruff(bundled_ruff(), job.runner)
    outcome = Outcome({side: [] for side in job.sides}, files=0)
    groups = [group for side in job.sides for group in groups_of(side, job.files(side, "syntax"))]
    for group, findings in job.runner.map(lambda group: _check(ruff, group), groups):
        outcome.findings[group.side] += findings
        outcome.files += len(group.files) if group.side is job.head else 0
    return outcome


def stops_parsing(finding: Finding) -> bool:
    """False for code that parses, though not for the project's oldest Python."""
    return finding.code == INVALID_SYNTAX and not _NEEDS_ANOTHER_PYTHON.search(finding.message)


def _check(ruff: Ruff, group: Group) -> tuple[Group, list[Finding]]:
    # The project's settings are used for their excludes: some keep broken files on purpose.
    options = [group.target_option] if group.settings else group.isolated_options
    try:
        group = replace(group, files=ruff.selected(group, options))
    except SettingsRejectedError:
        options = group.isolated_options
        group = replace(group, files=ruff.selected(group, options))
    found = ruff.findings(group, [*options, f"--select={','.join(COMPILE_ERRORS)}"], "syntax")
    found.sort(key=lambda finding: finding.place)

    findings: list[Finding] = []
    unparsed: set[str] = set()
    for finding in [*_missed_by_ruff(group), *found]:
        if finding.code not in (INVALID_SYNTAX, *COMPILE_ERRORS):
            continue
        if stops_parsing(finding):
            if finding.path in unparsed:
                continue  # Whatever follows the first such error is usually its echo.
            unparsed.add(finding.path)
        findings.append(replace(finding, severity="error"))
    return group, findings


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
