"""Review SWE-smith's seeded bugs without the tests that catch them, and count those still shown.

  python -m benchmarks.seeded_bugs CLONE... --python ENVIRONMENT

Each CLONE is of one of SWE-smith's repositories, which have a branch for each bug. The environment
must be able to run the tests of all of them. A bug counts as shown if `behavior` gives an error or
a warning in a function that the bug edited, or on the lines that it edited elsewhere.
"""

import argparse
import ast
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.figures import markdown_table
from benchmarks.invocation import Report, invoker
from benchmarks.scratch import check_out, clone, commit_all, git
from diffproof.semantic.changes.definitions import Defined, with_members
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Function

_BUG = re.compile(r"refs/(?:heads|remotes/origin)/\w[\w-]*__(\w+)\.[0-9a-f]{8}\.(\w+)")
_HUNK = re.compile(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_SUITE_SECONDS = 180
_SETTINGS = 'sandbox.environment = "own"\n'
_CONFTEST = """\
FAILING = {failing!r}
collect_ignore = [name for name in FAILING if "::" not in name]


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.nodeid not in FAILING]
"""


class Bug(NamedTuple):
    name: str
    repository: Path
    ref: str


class Outcome(NamedTuple):
    result: str
    seconds: float = 0
    detail: str = ""


def bugs_in(repository: Path) -> Iterator[Bug]:
    for ref in git(repository, "for-each-ref", "--format=%(refname)").split():
        if found := _BUG.fullmatch(ref):
            yield Bug(f"{found[1]}/{found[2]}", repository, ref)


def run_tests(copy: Path, python: Path) -> tuple[set[str], set[str]]:
    """The ids of all tests, and of the tests and files that fail."""
    variables = os.environ | {"PYTHONPATH": str(copy / "src")}
    with TemporaryDirectory() as cache:
        command = [python, "-m", "pytest", "--tb=no", "--continue-on-collection-errors"]
        command += ["-o", f"cache_dir={cache}"]
        subprocess.run(
            command, cwd=copy, env=variables, capture_output=True, timeout=_SUITE_SECONDS
        )
        files = (Path(cache, "v/cache", name) for name in ("nodeids", "lastfailed"))
        every, failing = (set[str](json.loads(f.read_text()) if f.exists() else ()) for f in files)
    git(copy, "clean", "-dxfq")
    return every, failing


def remove_tests(copy: Path, every: set[str], failing: set[str]) -> None:
    """Delete each test function that always fails. A conftest drops the other failing cases."""
    gone = {name.partition("[")[0] for name in failing}
    gone -= {name.partition("[")[0] for name in every - failing}
    for path in {name.partition("::")[0] for name in gone if "::" in name}:
        module = Module(path, (copy / path).read_text())
        lines = list(module.lines)
        for defined in with_members([Defined.file(module)]):
            is_gone = f"{path}::{defined.qualified_name.replace('.', '::')}" in gone
            for node in (n for n in defined.nodes if is_gone and isinstance(n, Function)):
                span = _span(node)
                stub = " " * node.col_offset + "pass"
                lines[span.start - 1 : span.stop - 1] = [stub, *[""] * (len(span) - 1)]
        (copy / path).write_text("\n".join(lines))
    (copy / "conftest.py").write_text(_CONFTEST.format(failing=sorted(failing)))


def lines_at_fault(copy: Path, path: str) -> set[int]:
    """Those that the last commit wrote or stand next to a deletion, and the functions around."""
    lines: set[int] = set()
    for start, count in _HUNK.findall(git(copy, "diff", "--unified=0", "HEAD^", "--", path)):
        # The blank lines above a deleted function may be left, or may go with it.
        first, size = (int(start) - 2, 4) if count == "0" else (int(start), int(count or 1))
        lines.update(range(first, first + size))
    tree = Module(path, (copy / path).read_text()).tree
    spans = [_span(node) for node in ast.walk(tree) if isinstance(node, Function)] if tree else []
    return lines.union(*(span for span in spans if not lines.isdisjoint(span)))


def _span(node: Function) -> range:
    return range((node.decorator_list or [node])[0].lineno, (node.end_lineno or 0) + 1)


def prepare(bug: Bug, copy: Path, python: Path) -> bool:
    """Commit the clean code and then the bug, both without the tests that it fails.

    Returns whether any test is left.
    """
    clean, faulty = git(bug.repository, "rev-list", "--reverse", bug.ref).split()[:2]
    check_out(copy, faulty)
    every, failing = run_tests(copy, python)
    check_out(copy, clean)
    remove_tests(copy, every, failing)
    (copy / "diffproof.toml").write_text(_SETTINGS)
    commit_all(copy)
    git(copy, "cherry-pick", "--no-commit", faulty)
    commit_all(copy)
    return bool(every - failing)


def judge(copy: Path, report: Report) -> tuple[str, str]:
    """The result, and the finding or the statuses behind it."""
    edited = git(copy, "diff", "--name-only", "--diff-filter=M", "HEAD^", "--", "*.py").split()
    faulty = {path: lines_at_fault(copy, path) for path in edited}
    found = [f for f in report["findings"] if f["check"] == "behavior" and f["severity"] != "info"]
    for finding in found:
        if finding["line"] in faulty.get(finding["path"], ()):
            return "shown", finding["message"]
    if found:
        return "shown elsewhere", f"{found[0]['path']}:{found[0]['line']} {found[0]['message']}"
    behavior: dict[str, Any] = report.get("behavior") or {"functions": []}
    statuses = [f"{each['name']}: {each['status']}" for each in behavior["functions"]]
    notes = [note for check in report["checks"] for note in check["notes"]]
    return "missed", " ".join([", ".join(statuses), *notes])


def review(bug: Bug, python: Path, folder: Path) -> Outcome:
    copy = clone(bug.repository, folder / bug.name.replace("/", "-"))
    has_tests = False
    with suppress(subprocess.TimeoutExpired):
        has_tests = prepare(bug, copy, python)
    if not has_tests:
        return Outcome("left no test")
    options = ["--base=HEAD^", "--only=test,behavior", "--no-fixes", f"--python={python}"]
    with invoker([sys.executable, "-m", "diffproof"], daemon=False) as diffproof:
        run = diffproof.run(copy, ["review", "--format=json", *options])
    result, detail = judge(copy, run.report)
    return Outcome(result, run.seconds, detail or run.stderr)


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("clones", metavar="CLONE", type=Path, nargs="+")
    parser.add_argument("--python", type=Path, required=True, help="a virtualenv")
    parser.add_argument("--count", type=int, default=100, help="a smaller sample begins a larger")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="BUG", help="these, in place of a sample")
    parser.add_argument("--keep", type=Path, help="a new folder, for the prepared repositories")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    python = arguments.python.absolute() / "bin/python"
    bugs = sorted({b.name: b for c in arguments.clones for b in bugs_in(c.resolve())}.values())
    random.Random(arguments.seed).shuffle(bugs)
    bugs = [b for b in bugs if b.name in arguments.only] if arguments.only else bugs
    bugs, counts = bugs[: arguments.count], Counter[str]()
    print(markdown_table(("Bug", "Result", "Seconds", "Detail"), []), flush=True)
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        folder = (arguments.keep or Path(scratch)).absolute()
        outcomes = pool.map(partial(review, python=python, folder=folder), bugs)
        for bug, (result, seconds, detail) in zip(bugs, outcomes, strict=True):
            counts[result] += 1
            text = " ".join(detail.split())[:240].replace("|", "/")
            print(f"| {bug.name} | {result} | {seconds:.0f} | {text} |", flush=True)
    print(f"\nOf {len(bugs)} bugs: " + ", ".join(f"{n} {r}" for r, n in counts.most_common()))


if __name__ == "__main__":
    main()
