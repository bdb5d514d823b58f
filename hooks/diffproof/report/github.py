"""GitHub Actions workflow commands, which become annotations."""

from diffproof.finding import SEVERITIES, Finding, Result
from diffproof.gate.verdict import forbids_a_pass
from diffproof.report.plain import full_message
from diffproof.report.terminal import escaped
from diffproof.report.text import summary

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_MOST_CHARACTERS = 4000


def render_github(result: Result) -> str:
    return "\n".join([*annotations(result), summary(result)]) + "\n"


def annotations(result: Result) -> list[str]:
    # A step shows only ten annotations of each level, so what was not checked goes first.
    lines = [
        _command("error" if forbids_a_pass(note) else "notice", note.text, title="diffproof")
        for check in result.checks
        for note in check.notes
    ]
    by_severity = sorted(result.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return [*lines, *map(_annotation, by_severity)]


def _annotation(finding: Finding) -> str:
    on_one_line = finding.line == finding.end_line and not finding.cell
    columns = {"col": finding.column, "endColumn": finding.end_column}  # Only within one line.
    return _command(
        _COMMANDS[finding.severity],
        full_message(finding),
        file=finding.path,
        line=finding.line,
        endLine=finding.end_line,
        **(columns if on_one_line else {}),
        title=f"diffproof {finding.code}",
    )


def _command(name: str, message: str, **properties: object) -> str:
    """The runner takes one command from a line, so what follows the escaping is only data."""
    listed = ",".join(
        f"{key}={_data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {listed}::{_data(message[:_MOST_CHARACTERS])}"


def _data(text: str) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return escaped(text).replace("##[", "#\\#[")
