"""Time a whole review against a bare run of the same suite.

  python -m benchmarks.overhead REPO COMMIT... [--tests COMMAND]

REPO is a clone with a `.venv` that can run its tests. Each COMMIT is reviewed against its parent,
in a copy. It should edit a function that the tests call, or most checks have nothing to do.
Every run starts with no compiled copy of the project's own code, as in a fresh checkout.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import markdown_table
from benchmarks.invocation import Run, invoker
from benchmarks.scratch import check_out, clone, git

_ENGINE_VARIABLES = ("DIFFPROOF_IMAGE", "DIFFPROOF_DOCKER_NETWORK", "DIFFPROOF_INDEX_URLS")
_PYTEST = "python -m pytest -q --tb=short"
_HEADING = ("Commit", "Sandbox", "Bare suite", "Whole review", "Ratio", "Stages", "Verdict")


def bare_seconds(copy: Path, python: Path, command: str) -> float:
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    variables["PYTHONPATH"] = os.pathsep.join([str(copy / "src"), str(copy)])
    variables["PATH"] = os.pathsep.join([str(python.parent), variables["PATH"]])
    started = time.perf_counter()
    done = subprocess.run(command, shell=True, cwd=copy, env=variables, capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"The bare suite fails:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    git(copy, "clean", "-dxfq")
    return seconds


def review_seconds(runs: list[Run], bare: float) -> list[str]:
    """The medians of the whole and of each stage that takes any time, and the last verdict."""
    whole, report = statistics.median(run.seconds for run in runs), runs[-1].report
    stages = {
        name: statistics.median(run.report["timings"].get(name, 0) for run in runs)
        for name in report["timings"]
    }
    slow = ", ".join(f"{name} {seconds:.1f}" for name, seconds in stages.items() if seconds >= 0.1)
    return [
        f"{whole:.1f} s",
        f"{whole / bare:.2f}x",
        slow,
        f"{report['verdict']}. {report['basis']}",
    ]


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("repository", metavar="REPO", type=Path)
    parser.add_argument("commits", metavar="COMMIT", nargs="+")
    parser.add_argument("--tests", metavar="COMMAND", default="", help="if it is not pytest")
    parser.add_argument("--environment", default="auto", help="as `sandbox.environment`")
    parser.add_argument("--only", help="the checks to run, if not all")
    parser.add_argument("--sandbox", nargs="+", default=["bubblewrap"])
    parser.add_argument("--runs", type=int, default=5, help="after one that fills the caches")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    repository: Path = arguments.repository.resolve()
    python = repository / ".venv/bin/python"
    ours = [sys.executable, "-m", "diffproof"]
    print(markdown_table(_HEADING, []), flush=True)
    with TemporaryDirectory() as folder, invoker(ours, daemon=False) as diffproof:
        engine = {k: v for k, v in os.environ.items() if k in _ENGINE_VARIABLES}
        diffproof = replace(diffproof, variables={**diffproof.variables, **engine})
        copy, settings = clone(repository, Path(folder, repository.name)), Path(folder, "own.toml")
        sandbox = {"test_command": arguments.tests, "environment": arguments.environment}
        settings.write_text("".join(f"sandbox.{k} = {json.dumps(v)}\n" for k, v in sandbox.items()))
        options = ["--base=HEAD^", "--no-fixes", "--format=json", f"--python={python}"]
        options += [f"--config={settings}", f"--trace={folder}/trace"]
        options += [f"--only={arguments.only}"] if arguments.only else []
        for commit in arguments.commits:
            check_out(copy, git(repository, "rev-parse", commit))
            bare: list[float] = []
            reviews: dict[str, list[Run]] = {name: [] for name in arguments.sandbox}
            for _ in range(arguments.runs + 1):
                bare.append(bare_seconds(copy, python, arguments.tests or _PYTEST))
                for name, runs in reviews.items():
                    runs.append(
                        run := diffproof.run(copy, ["review", f"--sandbox={name}", *options])
                    )
                    if not run.finished or run.report["tests"]["status"] != "ran":
                        sys.exit(f"The review did not finish:\n{run.stdout[:2000]}\n{run.stderr}")
            reference = statistics.median(bare[1:] or bare)
            for name, runs in reviews.items():
                figures = review_seconds(runs[1:] or runs, reference)
                print(
                    f"| {' | '.join([commit, name, f'{reference:.1f} s', *figures])} |", flush=True
                )


if __name__ == "__main__":
    main()
