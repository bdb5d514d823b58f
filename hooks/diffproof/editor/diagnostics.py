"""Findings as diagnostics."""

from collections.abc import Callable, Iterator

from diffproof.checks.syntax import stops_parsing
from diffproof.decision import listed
from diffproof.editor.analyst import Sitting
from diffproof.editor.text import to_protocol, whole_line
from diffproof.finding import Finding, Result, Severity
from diffproof.git import paths
from diffproof.semantic.import_graph import sure_importers
from diffproof.tables import Table

SOURCE, NOT_CHECKED = "diffproof", "not-checked"
_SEVERITIES: dict[Severity, int] = {"error": 1, "warning": 2, "info": 3}


def diagnostic_of(finding: Finding, sitting: Sitting, uri_of: Callable[[str], str]) -> Table:
    snapshot = sitting.job.head.snapshot

    def range_of(path: str, line: int) -> Table:
        if paths.is_notebook(path):  # Its JSON is what an editor of text shows.
            start, end = ({"line": one, "character": 0} for one in (line - 1, line))
            return {"start": start, "end": end}
        return whole_line(snapshot.lines(path) if path in snapshot else [], line)

    def related(path: str, line: int, message: str) -> Table:
        location = {"uri": uri_of(path), "range": range_of(path, line)}
        return {"location": location, "message": message}

    lines = snapshot.lines(finding.path)
    steps = enumerate(finding.steps, start=1)
    cell = finding.cell
    return {
        "range": range_of(finding.path, finding.line)
        if paths.is_notebook(finding.path)
        else {
            "start": to_protocol(lines, (finding.line, finding.column)),
            "end": to_protocol(lines, (finding.end_line, finding.end_column)),
        },
        "severity": _SEVERITIES[finding.severity],
        "code": finding.code,
        "source": SOURCE,
        "message": finding.message + (f" (cell {cell.number}, line {cell.line})" if cell else ""),
        "relatedInformation": [
            *(related(one.path, one.line, f"Cause: {one.message}") for one in finding.cause),
            *(related(one.path, one.line, f"{n}. {one.message}") for n, one in steps),
        ],
        "data": {"check": finding.check, "fingerprint": finding.fingerprint},
    }


def not_checked(why: str, severity: Severity = "warning") -> Table:
    """So that a buffer with no squiggle is never taken for one that passed."""
    start = {"line": 0, "character": 0}
    return {
        "range": {"start": start, "end": start},
        "severity": _SEVERITIES[severity],
        "code": NOT_CHECKED,
        "source": SOURCE,
        "message": f"Not checked: {why}",
        "data": {"check": NOT_CHECKED},
    }


def diagnostics_of(sitting: Sitting, uri_of: Callable[[str], str]) -> Iterator[tuple[str, Table]]:
    """Each with its path."""
    if result := sitting.result:
        yield from ((one.path, diagnostic_of(one, sitting, uri_of)) for one in result.findings)
        failed = (check for check in result.checks if check.status == "failed")
        for why in dict.fromkeys(note.text for check in failed for note in check.notes):
            buffers = (path for path in sitting.buffers if path.endswith(paths.PYTHON_SUFFIXES))
            yield from ((path, not_checked(why)) for path in buffers)
        if not sitting.previewed:
            yield from ((p, not_checked(why, "info")) for p, why in _passed_over(sitting, result))


def _passed_over(sitting: Sitting, result: Result) -> Iterator[tuple[str, str]]:
    head = sitting.job.head
    opened = {path for path in sitting.buffers if path.endswith(paths.PYTHON_SUFFIXES)}
    for path in opened.difference(head.layout.sources):
        why = head.snapshot.left_out.get(path, "it is ignored by git, excluded or deleted")
        yield path, f"{why}."
    broken = {one.path for one in result.findings if one.check == "syntax" and stops_parsing(one)}
    if sitting.job.bases and opened - broken:
        for path in sure_importers(head, broken) & opened - broken:
            yield path, f"its types wait until {listed(broken)} can be parsed."


def gaps_in(sitting: Sitting) -> list[str]:
    """Of checks that ran all the same."""
    checks = sitting.result.checks if sitting.result else ()
    return [n.text for one in checks if one.status != "failed" for n in one.notes if n.gap]
