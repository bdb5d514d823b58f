"""`diffproof check`."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TextIO

from diffproof.cli.progress import progress
from diffproof.errors import DiffproofError, wants_traceback
from diffproof.finding import Result, where
from diffproof.gate.daemon.address import UnavailableError
from diffproof.gate.daemon.client import run_in_daemon
from diffproof.gate.options import Options
from diffproof.gate.verdict import forbidding_gaps
from diffproof.git.selector import Selector
from diffproof.process import Runner
from diffproof.report.terminal import printable, wants_colour
from diffproof.report.text import render_text

EXIT_CODES = {"pass": 0, "fail": 1, "incomplete": 2}


def run_check(
    selector: Selector, options: Options, runner: Runner, explain_on: TextIO | None = None
) -> Result:
    """Given a stream, say there what served the run and why each file was checked."""
    with progress(runner):
        result, served = _run_anywhere(Path.cwd(), selector, options, runner)
    if explain_on:
        from diffproof.report.reasons import reason_lines

        print(printable(served), *reason_lines(result), sep="\n", file=explain_on)
    return result


def _run_anywhere(
    start: Path, selector: Selector, options: Options, runner: Runner
) -> tuple[Result, str]:
    try:
        return run_in_daemon(start, selector, options, runner), "The daemon served this run."
    except UnavailableError as reason:
        served = f"The daemon did not serve this run: {reason}."
    from diffproof.gate.run import run_gate  # With it come pydantic and the checks.

    return run_gate(start, selector, options, runner), served


def exit_code(result: Result, report: Callable[[], object]) -> int:
    """Report a result, and give its exit code. Errors still fail the change if that goes wrong."""
    try:
        report()
    except Exception as error:
        is_plain = isinstance(error, DiffproofError | BrokenPipeError)
        if result.verdict != "fail" or is_plain or wants_traceback(error):
            raise
        complain(f"The report could not be written. {DiffproofError.wrapping(error)}")
        for finding in result.findings:
            complain(f"{finding.severity}[{finding.code}] at {where(finding)}")
    return EXIT_CODES[result.verdict]


def write_report(
    result: Result, format: str = "text", output: Path | None = None, *, quiet: bool = False
) -> None:
    if format == "text":
        colour = output is None and wants_colour(sys.stdout)
        report = render_text(result, colour=colour, quiet=quiet)
    else:
        # By name, since some formats are slow to import.
        report = getattr(import_module(f"diffproof.report.{format}"), f"render_{format}")(result)
    write_output(report, result, output, is_text=format == "text")


def write_output(report: str, result: Result, output: Path | None, *, is_text: bool) -> None:
    shows_gaps = is_text and output is None
    if output is None:
        sys.stdout.write(report)
        sys.stdout.flush()
    else:
        try:
            output.write_text(report, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            cause = f"Cannot write {output}: {error.strerror}"
            raise DiffproofError(cause, "Give --output a file in a folder that exists.") from error
    # A text report on stdout shows the gaps of those checks that ran to their end.
    unsaid = (check for check in result.checks if check.status == "failed" or not shows_gaps)
    for cause in dict.fromkeys(note.text for note in forbidding_gaps(unsaid)):
        complain(cause)


def complain(message: str) -> None:
    print(f"diffproof: {printable(message)}", file=sys.stderr)
