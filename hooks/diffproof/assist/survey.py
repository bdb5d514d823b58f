"""A look at the work tree as it is, for the commands that help with setting up."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from diffproof.checks.job import Job
from diffproof.gate.options import Options
from diffproof.gate.preparation import open_job
from diffproof.git.change import Change, Selector, select_change
from diffproof.process import Runner
from diffproof.project.settings import read_settings


@contextmanager
def survey(start: Path, options: Options, runner: Runner) -> Generator[tuple[Change, Job]]:
    change = select_change(start, Selector(everything=True), runner)
    with open_job(change, read_settings(change, options.config), options.python, runner) as job:
        yield change, job
