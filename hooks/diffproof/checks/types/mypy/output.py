"""Reading mypy's text output, which unlike its JSON has ends in every version that we take."""

import os
import re
from dataclasses import replace
from pathlib import Path

from diffproof.finding import Finding
from diffproof.semantic.imports import imports_of
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Located

NO_RULE = "mypy"
FLAGS = (
    *("--show-column-numbers", "--show-error-end", "--show-error-codes", "--hide-error-context"),
    *("--no-pretty", "--no-color-output", "--error-summary", "--soft-error-limit=-1"),
)
_LINE = re.compile(
    r"(?P<file>.+?)(?::(?P<place>\d+(?::\d+)*))?: (?P<kind>error|note): (?P<text>.*?)"
    r"(?:  \[(?P<code>[\w-]+)\])?"
)
_SUMMARY = re.compile(
    r"(?m)^(?:Success: no issues found in|Found (\d+) errors? in \d+ files? \(checked) \d+ source"
)
# Mypy gives these once in a run, so they would depend on the other files.
_ADVICE = ("See http", "Hint: ", "(or run ")
_IMPORTED_NAME = re.compile(r'(?:named|for|analyzing|attribute) "([\w.]+)"')


def read_errors(output: str, side: Side, cwd: Path) -> list[Finding]:
    """Notes join the error that they explain. Files outside the snapshot keep their whole path."""
    root = f"{side.snapshot.root}{os.sep}"
    errors: list[Finding] = []
    last_place = None
    for found in filter(None, map(_LINE.fullmatch, output.replace("\r\n", "\n").split("\n"))):
        path = os.path.normpath(cwd / found["file"]).removeprefix(root).replace(os.sep, "/")
        text, place = found["text"].replace(root, ""), (path, found["place"])
        if found["kind"] == "error":
            span = _span([int(number) for number in (found["place"] or "1").split(":")])
            errors.append(Finding("type", found["code"] or NO_RULE, "error", path, *span, text))
            last_place = place
        elif place == last_place and not text.startswith(_ADVICE):
            errors[-1] = replace(errors[-1], message=f"{errors[-1].message}\n  {text}")
    return errors


def counted_errors(output: str) -> int | None:
    """By mypy's last line. None if it did not get to its end."""
    summary = _SUMMARY.search(output)
    return int(summary[1] or 0) if summary else None


def placed(finding: Finding, side: Side) -> Finding:
    """Mypy points at an import statement, and we at the name in it."""
    named = _IMPORTED_NAME.search(finding.message)
    if not named or not finding.code.startswith(("import", "attr-defined")):
        return finding
    module = side.index.module(finding.path)
    on_line = [found for found in imports_of(module) if found.statement.lineno == finding.line]
    exact: list[Located] = [found.alias for found in on_line if found.alias.name == named[1]]
    if finding.code != "attr-defined":
        exact += [found.statement for found in on_line]
    if not exact:
        return finding
    (line, column), (end_line, end_column) = module.start(exact[0]), module.end(exact[0])
    return replace(finding, line=line, column=column, end_line=end_line, end_column=end_column)


def _span(numbers: list[int]) -> tuple[int, int, int, int]:
    line, column = max(numbers[0], 1), max([*numbers, 1][1], 1)
    end_line, last_column = numbers[2:4] if len(numbers) == 4 else (line, column)
    return line, column, *max((end_line, last_column + 1), (line, column + 1))
