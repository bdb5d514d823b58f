"""`diffproof check`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from diffproof.cli.progress import progress
from diffproof.errors import DiffproofError
from diffproof.finding import CheckName, Result
from diffproof.gate.run import Options, run_gate
from diffproof.git.change import Selector, repository_paths, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings
from diffproof.report.json import render_json
from diffproof.report.terminal import printable, wants_colour
from diffproof.report.text import render_text

EXIT_CODES = {"pass": 0, "fail": 1, "incomplete": 2}
_RENDERERS = {"json": render_json}


def run_check(
    selector: Selector,
    runner: Runner,
    *,
    only: Sequence[CheckName] | None = None,
    paths: Sequence[Path] = (),
    python: str | None = None,
    config: Path | None = None,
    budgeted: bool = False,
) -> Result:
    with progress(runner):
        change = select_change(Path.cwd(), selector, runner)
        settings = read_settings(change, config)
        if budgeted:
            runner.budget_seconds = settings.root.commit_budget_seconds
        options = Options(only or Options.only, repository_paths(change, paths), python)
        return run_gate(change, settings, options, runner)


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
