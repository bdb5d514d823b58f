"""Time a review's test stage against a bare pytest run of the same suite.

  python -m benchmarks.overhead REPO FILE

REPO is a clone with a `.venv` that can run its tests. In a copy, its module FILE gets a harmless
edit. Both sides start with no compiled copy of the project's own code, as in a fresh checkout.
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
from benchmarks.invocation import invoker
from benchmarks.scratch import check_out, clone, git

_ENGINE_VARIABLES = ("DIFFPROOF_IMAGE", "DIFFPROOF_DOCKER_NETWORK", "DIFFPROOF_INDEX_URLS")


def bare_seconds(copy: Path, python: Path) -> float:
    git(copy, "clean", "-dxfq")
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    variables["PYTHONPATH"] = os.pathsep.join([str(copy / "src"), str(copy)])
    started = time.perf_counter()
    command = [python, "-m", "pytest", "-q", "--tb=short"]
    subprocess.run(command, cwd=copy, env=variables, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("repository", metavar="REPO", type=Path)
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--sandbox", nargs="+", default=["bubblewrap"])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    repository: Path = arguments.repository.resolve()
    python = repository / ".venv/bin/python"
    bare: list[float] = []
    stages: dict[str, list[float]] = {name: [] for name in arguments.sandbox}
    wholes: dict[str, list[float]] = {name: [] for name in arguments.sandbox}
    ours = [sys.executable, "-m", "diffproof"]
    with TemporaryDirectory() as folder, invoker(ours, daemon=False) as diffproof:
        engine = {k: v for k, v in os.environ.items() if k in _ENGINE_VARIABLES}
        diffproof = replace(diffproof, variables={**diffproof.variables, **engine})
        copy = clone(repository, Path(folder, repository.name))
        check_out(copy, git(repository, "rev-parse", "HEAD"))
        with (copy / arguments.file).open("a") as file:
            file.write("\n_EDITED = True\n")
        for _ in range(arguments.runs + 1):
            bare.append(bare_seconds(copy, python))
            for name in stages:
                options = [f"--sandbox={name}", f"--python={python}", f"--trace={folder}/trace"]
                run = diffproof.run(copy, ["review", "--only=test", "--format=json", *options])
                if run.code or run.report["tests"]["status"] != "ran":
                    sys.exit(f"The tests did not pass:\n{json.dumps(run.report)}\n{run.stderr}")
                stages[name].append(run.report["timings"]["test"])
                wholes[name].append(run.seconds)

    def against_bare(seconds: list[float]) -> str:
        """Less the first round, which builds the environment."""
        median = statistics.median(seconds[1:])
        return f"{median:.1f} s ({median / statistics.median(bare[1:]) - 1:+.0%})"

    reference = f"{statistics.median(bare[1:]):.1f} s"
    rows = [[n, reference, against_bare(stages[n]), against_bare(wholes[n])] for n in stages]
    print(markdown_table(("Sandbox", "Bare pytest", "Test stage", "`review --only test`"), rows))


if __name__ == "__main__":
    main()
