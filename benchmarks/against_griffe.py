"""List what `griffe check` reports from each commit's parent to the commit, beside API001.

Install griffe in an environment of its own, and name it with --griffe. The repository is only read.
Without commits, it takes the newest ones that touch the package and in which griffe finds a break
other than a changed value.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scratch import clone, git

_REPORTED = re.compile(r"(?m)^(\S+?):\d+: (\S+): (.+?)(?:: .*)?$")
# A commit that removes no such line is unlikely to break anything, and griffe takes seconds.
_TELLING = r"^\s*(async def|def|class) [A-Za-z]|^    +\w+(: .*)?,$"
_CHANGED_VALUE = ("Attribute value was changed", "Parameter default was changed")


class Breakage(NamedTuple):
    path: str
    name: str
    kind: str


def breakages(griffe: str, repository: Path, package: Path, commit: str) -> list[Breakage]:
    """Griffe adds work trees to the repository, so that must be a clone."""
    command = [griffe, "check", package.name, f"--search={package.parent}", "--no-inspection"]
    command += ["--no-color", "--format=oneline", f"--against={commit}^", f"--base-ref={commit}"]
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True, check=False)
    found = [Breakage(*parts) for parts in _REPORTED.findall(done.stderr + done.stdout)]
    if done.returncode and not found:
        print(f"{commit[:8]} griffe failed: {done.stderr.strip().splitlines()[-1]}")
    return list(dict.fromkeys(found))


def findings(repository: Path, commit: str) -> list[str]:
    command = [sys.executable, "-m", "diffproof", "check", "--only=integrity", "--format=json"]
    command += [f"--base={commit}^", f"--head={commit}"]
    done = subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, text=True, check=False)
    found = json.loads(done.stdout)["findings"]
    return [f"{each['path']}: {each['message']}" for each in found if each["code"] == "API001"]


def candidates(repository: Path, package: Path, tip: str) -> Iterator[str]:
    log = "log", "--first-parent", "--diff-merges=first-parent", "--min-parents=1", "--format=%H"
    for commit in git(repository, *log, "--no-patch", tip, "--", str(package)).split():
        lines = git(repository, "diff", "-U0", f"{commit}^", commit, "--", str(package)).split("\n")
        if any(line[:1] == "-" and re.search(_TELLING, line[1:]) for line in lines):
            yield commit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", metavar="REPO", type=Path)
    parser.add_argument("package", type=Path, help="its folder, as in src/click")
    parser.add_argument("commits", nargs="*")
    parser.add_argument("-n", "--count", type=int, default=6, help="how many commits to find")
    parser.add_argument("--tip", default="HEAD", help="the commit to count back from")
    parser.add_argument("--griffe", default="griffe", help="the program")
    arguments = parser.parse_args()
    source, package = arguments.repository, arguments.package

    kinds: Counter[str] = Counter()
    commits = total = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = clone(source, Path(folder, "copy"))
        for commit in arguments.commits or candidates(source, package, arguments.tip):
            theirs = breakages(arguments.griffe, copy, package, commit)
            if not arguments.commits and all(each.kind in _CHANGED_VALUE for each in theirs):
                continue
            ours = findings(source, commit)
            print(git(source, "log", "-1", "--format=%h %cs %s", commit), flush=True)
            for each in theirs:
                print(f"    griffe    {each.path}: {each.name}: {each.kind}")
            for finding in ours:
                print(f"    diffproof {finding}")
            kinds.update(each.kind for each in theirs)
            commits, total = commits + 1, total + len(ours)
            if not arguments.commits and commits == arguments.count:
                break
    print(f"Commits: {commits}. diffproof: {total}. griffe: {dict(kinds)}.")


if __name__ == "__main__":
    main()
