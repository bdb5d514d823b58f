"""`diffproof review`."""

import sys
import uuid
from pathlib import Path

from diffproof.cli.check import EXIT_CODES, write_output, write_report
from diffproof.cli.extension import ReviewRequest
from diffproof.cli.progress import progress
from diffproof.git.change import select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings
from diffproof.report.reasons import reason_lines
from diffproof.report.terminal import wants_colour
from diffproof_bot.operator import read_operator
from diffproof_bot.report.json import render_json
from diffproof_bot.report.markdown import render_markdown
from diffproof_bot.report.text import render_text
from diffproof_bot.review.pipeline import run_review
from diffproof_bot.review.stages import Choices
from diffproof_bot.trace.store import FileStore, MemoryStore
from diffproof_bot.trace.tracer import Tracer


def review(request: ReviewRequest, runner: Runner) -> int:
    operator = read_operator()
    operator = operator.model_copy(update={"sandbox": request.sandbox or operator.sandbox})
    choices = Choices(request.gate, request.runs_tests, request.sandboxes_checks)
    with progress(runner):
        # Before the trace's file is made, which would otherwise be part of the change.
        change = select_change(Path.cwd(), request.selector, runner)
        settings = read_settings(change, request.gate.config)
        store = FileStore(request.trace) if request.trace else MemoryStore()
        tracer = Tracer(uuid.uuid4().hex, store, operator.secrets)
        done = run_review(change, settings, choices, operator, runner, tracer)
    if request.verbose:
        print(*reason_lines(done.result), sep="\n", file=sys.stderr)
    colour = request.output is None and wants_colour(sys.stdout)
    match request.format:
        case "text":
            write_output(render_text(done, colour=colour), done.result, request.output)
        case "json":
            write_output(render_json(done), done.result, request.output)
        case "markdown":
            write_output(render_markdown(done), done.result, request.output)
        case other:
            write_report(done.result, other, request.output)
    return EXIT_CODES[done.result.verdict]
