"""From a line of a notebook's script to its cell, and to the line of the file that holds it."""

from dataclasses import replace

from diffproof.checks.architecture.keys_in_text import IN_TEXT
from diffproof.finding import Cause, Finding
from diffproof.git.snapshot import Snapshot


def in_cells(finding: Finding, head: Snapshot) -> Finding:
    finding = replace(finding, cause=tuple(_cause(cause, head) for cause in finding.cause))
    notebook = None if finding.origin == IN_TEXT else head.notebook(finding.path)
    cell = notebook and notebook.cell_at(finding.line, finding.end_line)
    if not notebook or not cell:
        return finding
    line, end_line = (notebook.file_line(cell.number, at) for at in (cell.line, cell.end_line))
    return replace(finding, cell=cell, line=line, end_line=end_line)


def _cause(cause: Cause, head: Snapshot) -> Cause:
    notebook = head.notebook(cause.path)
    cell = notebook and notebook.cell_at(cause.line, cause.line)
    if not notebook or not cell:
        return cause
    return replace(cause, cell=cell, line=notebook.file_line(cell.number, cell.line))
