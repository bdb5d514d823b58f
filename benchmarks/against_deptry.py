"""For each commit, list the imports that deptry reports as new, beside the integrity check's.

deptry runs on the commit and on its parent, with the packages of the repository's `.venv`. Its
DEP001 (missing), DEP003 (transitive) and DEP004 (development) count. Install it in a virtualenv of
the same Python version, outside the repository. The repositories are only read.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from invocation import Invoker, invoker
from scratch import check_out, clone, git

THEIR_CODES = ("DEP001", "DEP003", "DEP004")


class Report(NamedTuple):
    path: str
    line: int
    code: str
    detail: str


def run_deptry(
    deptry: Path, repository: Path, copy: Path, folder: str, commit: str
) -> list[Report]:
    check_out(copy, commit)
    output, project = copy.with_suffix(".json"), copy / folder
    output.unlink(missing_ok=True)
    sites = os.pathsep.join(map(str, repository.glob(".venv/lib/*/site-packages")))
    roots = [".", "src"] if (project / "src").is_dir() else ["."]
    command = [deptry, *roots, "--json-output", output]
    if lists := sorted(f"requirements/{file.name}" for file in project.glob("requirements/*.txt")):
        # deptry does not look in that folder unless it is told to.
        for_developers = [name for name in lists if "dev" in name or "test" in name]
        command += ["-rf", ",".join(name for name in lists if name not in for_developers)]
        command += ["-rfd", ",".join(for_developers)] if for_developers else []
    if project.is_dir():
        variables = os.environ | {"PYTHONPATH": sites}
        subprocess.run(command, cwd=project, env=variables, capture_output=True, check=False)
    if not output.exists():
        raise LookupError(f"deptry cannot read the project at {commit}")
    return [
        Report(Path(folder, at["file"]).as_posix(), at["line"], code, each["module"])
        for each in json.loads(output.read_text())
        for code, at in [(each["error"]["code"], each["location"])]
        if code in THEIR_CODES
    ]


def new_in(repository: Path, commit: str, base: list[Report], head: list[Report]) -> list[Report]:
    """One for each module and file, through renames."""
    moves = git(repository, "diff", "--name-status", "--diff-filter=R", f"{commit}^", commit)
    renamed = {old: new for _, old, new in (line.split("\t") for line in moves.splitlines())}
    old = {(renamed.get(each.path, each.path), each.detail) for each in base}
    first = {(each.path, each.detail): each for each in sorted(head, reverse=True)}
    return sorted(each for key, each in first.items() if key not in old)


def run_diffproof(diffproof: Invoker, repository: Path, commit: str) -> list[Report]:
    command = [
        "check",
        "--only=integrity",
        "--format=json",
        f"--base={commit}^",
        f"--head={commit}",
    ]
    findings = diffproof.run(repository, command).report["findings"]
    ours = (each for each in findings if each["code"].startswith(("DEP", "PKG")))
    return [
        Report(f["path"], f["line"], f["code"], f"{f['severity']}: {f['message']}") for f in ours
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("commits", metavar="FOLDER:COMMIT", nargs="+", help="or @FILE with a list")
    parser.add_argument("--deptry", type=Path, required=True, help="its program")
    parser.add_argument("--corpus", type=Path, default=Path(), help="where the folders are")
    parser.add_argument("--search", action="store_true", help="only run deptry, to choose commits")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    program = [sys.executable, "-m", "diffproof"]
    with TemporaryDirectory() as scratch, invoker(program, daemon=False) as diffproof:
        for entry in arguments.commits:
            place, _, commit = entry.rpartition(":")
            name, _, folder = place.partition("/")
            repository, copy = (arguments.corpus / name).resolve(), Path(scratch, name, "copy")
            if not copy.exists():
                clone(repository, copy)
            try:
                base, head = (
                    run_deptry(arguments.deptry.absolute(), repository, copy, folder, side)
                    for side in (f"{commit}^", commit)
                )
            except (LookupError, subprocess.CalledProcessError) as error:
                print(f"{entry}: {error}")
                continue
            theirs = new_in(repository, commit, base, head)
            ours = [] if arguments.search else run_diffproof(diffproof, repository, commit)
            print(entry, git(repository, "log", "-1", "--format=%s", commit), flush=True)
            for tool, reports in (("deptry", theirs), ("diffproof", ours)):
                totals.update(
                    {f"{tool}'s reports": len(reports), f"{tool}'s commits": bool(reports)}
                )
                for each in reports:
                    print(f"  {tool:9} {each.path}:{each.line} {each.code} {each.detail}")
            totals["commits"] += 1
    print(", ".join(f"{name}: {count}" for name, count in sorted(totals.items())))


if __name__ == "__main__":
    main()
