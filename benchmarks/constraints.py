"""Run the constraint check and the type check over whole projects: the alarms, and the cost.

Each check runs by itself, as `diffproof check --all --only NAME`. Its cost is the processor time of
that command and its children, so the ratio holds on a busy machine too.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def timed(project: Path, check: str) -> tuple[float, dict[str, Any]]:
    command = [sys.executable, "-m", "diffproof", "check", "--all", "--only", check]
    before = os.times()
    run = subprocess.run([*command, "--format", "json"], cwd=project, capture_output=True)
    after = os.times()
    if not run.stdout:
        sys.exit(f"{project.name}: {run.stderr.decode()}")
    return sum(after[2:4]) - sum(before[2:4]), json.loads(run.stdout)


def count_lines(project: Path) -> int:
    files = (one for one in project.rglob("*.py") if ".venv" not in one.parts)
    return sum(file.read_bytes().count(b"\n") for file in files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--alarms-only", action="store_true", help="leave the type check out")
    options = parser.parse_args()
    for project in options.projects:
        seconds, report = timed(project, "constraint")
        for one in report["findings"]:
            print(f"  {one['path']}:{one['line']} {one['severity']} {one['code']} {one['message']}")
        [check] = report["checks"]
        print(*(f"  note: {note}" for note in check["notes"]), sep="\n")
        summary = f"{count_lines(project)} lines, {check['files']} files, {seconds:.0f} s"
        if not options.alarms_only:
            theirs, report = timed(project, "type")
            [check] = report["checks"]
            summary += f"; type check {check['status']} on {check['files']} files, {theirs:.0f} s"
            summary += f"; ratio {seconds / theirs:.2f}"
        print(f"{project.name}: {summary}", flush=True)


if __name__ == "__main__":
    main()
