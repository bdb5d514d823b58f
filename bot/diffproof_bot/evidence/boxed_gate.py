"""The static checks inside a sandbox: `python -m` this, with a request and an answer file."""

import pickle
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from diffproof.checks.job import gap_for
from diffproof.errors import DiffproofError, RunCancelledError
from diffproof.finding import Result
from diffproof.gate.options import Options
from diffproof.gate.preparation import open_job
from diffproof.gate.run import run_checks, unchecked
from diffproof.git.change import Change
from diffproof.process import Runner
from diffproof.project.discovery import Environments
from diffproof.project.environment import Environment, open_interpreter
from diffproof.project.manifest import Manifest
from diffproof.project.settings import SettingsMap


@dataclass(frozen=True)
class Request:
    change: Change
    settings: SettingsMap
    options: Options
    prefixes: list[dict[str, str]]
    """For each side, the head first: the virtualenv of each project, by its folder."""


@dataclass(frozen=True)
class Refusal:
    cause: str
    remedy: str


ANSWER = TypeAdapter[Result | Refusal](Result | Refusal)


class _Given(Environments):
    def __init__(self, change: Change, runner: Runner, prefixes: dict[str, str]) -> None:
        super().__init__(change, runner, prefixes[""])
        self._given = {
            folder: open_interpreter(Path(one), runner) for folder, one in prefixes.items()
        }

    def own(self, manifest: Manifest, configured: str | None) -> Environment | None:
        return self._given.get(manifest.folder)


def environments_of(request: Request, runner: Runner) -> list[Environments]:
    return [_Given(request.change, runner, prefixes) for prefixes in request.prefixes]


def _check(request: Request, runner: Runner) -> Result:
    change = request.change
    given = environments_of(request, runner)
    with open_job(change, request.settings, None, runner, given=given) as job:
        return run_checks(change, job, request.options)


def main() -> None:
    request, answer = map(Path, sys.argv[1:])
    runner = Runner()
    signal.signal(signal.SIGTERM, lambda _number, _frame: runner.stop())
    asked: Request = pickle.loads(request.read_bytes())  # Ours, from outside the sandbox.
    try:
        result = _check(asked, runner)
    except RunCancelledError as stop:
        result = unchecked(asked.options.only, gap_for(stop))
    except DiffproofError as error:
        result = Refusal(error.cause, error.remedy)
    answer.write_bytes(ANSWER.dump_json(result))


if __name__ == "__main__":
    main()
