"""`diffproof check`."""

import sys
from pathlib import Path

from diffproof.cli.progress import progress
from diffproof.errors import DiffproofError
from diffproof.finding import Result
from diffproof.gate.options import Options
from diffproof.gate.run import run_gate
from diffproof.git.change import Selector
from diffproof.process import Runner
from diffproof.report.github import render_github
from diffproof.report.gitlab import render_gitlab
from diffproof.report.json import render_json
from diffproof.report.rdjson import render_rdjson
from diffproof.report.sarif import render_sarif
from diffproof.report.terminal import printable, wants_colour
from diffproof.report.text import render_text

EXIT_CODES = {"pass": 0, "fail": 1, "incomplete": 2}
_RENDERERS = {
    "json": render_json,
    "sarif": render_sarif,
    "github": render_github,
    "gitlab": render_gitlab,
    "rdjson": render_rdjson,
}


def run_check(selector: Selector, options: Options, runner: Runner) -> Result:
    with progress(runner):
        return run_gate(Path.cwd(), selector, options, runner)


def write_report(
    result: Result, format: str = "text", output: Path | None = None, *, quiet: bool = False
) -> None:
    if format == "text":
        colour = output is None and wants_colour(sys.stdout)
        report = render_text(result, colour=colour, quiet=quiet)
    else:
        report = _RENDERERS[format](result)
    if output is None:
        sys.stdout.write(report)
        sys.stdout.flush()
    else:
        try:
            output.write_text(report, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            cause = f"Cannot write {output}: {error.strerror}"
            raise DiffproofError(cause, "Give --output a file in a folder that exists.") from error
    failures = (note.text for c in result.checks if c.status == "failed" for note in c.notes)
    for failure in dict.fromkeys(failures):
        complain(failure)


def complain(message: str) -> None:
    print(f"diffproof: {printable(message)}", file=sys.stderr)
