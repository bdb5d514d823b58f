"""What inputs at and past the stated limits cost, under a cap on memory and time.

  python -m benchmarks.limits

Each repository is generated. Its staged change also adds one undefined name, which must be found.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import markdown_table
from benchmarks.invocation import Run, invoker
from benchmarks.memory import watching_memory
from benchmarks.scratch import git
from diffproof.git import limits

Files = Iterable[tuple[str, str]]
_CAPPED = ("timeout", "900", "prlimit", f"--data={6 * 2**30}", sys.executable, "-m", "diffproof")


def _module(number: int) -> str:
    return f"def scale_{number}(value: int) -> int:\n    return value * {number}\n\n\n"


def _modules(count: int, padding: int = 0) -> Iterator[tuple[str, str]]:
    comment = f"# {'word ' * 19}\n" * (padding // 98)
    return ((f"part_{n // 500}/module_{n}.py", _module(n) + comment) for n in range(count))


def _one_file(size: int) -> Files:
    return [("large.py", "".join(map(_module, range(100_000, 100_000 + size // 65))))]


def _one_table(size: int) -> Files:
    rows = (f'    "key_{n}": ({n}, "value"),\n' for n in range(100_000, 100_000 + size // 37))
    return [("table.py", f"TABLE = {{\n{''.join(rows)}}}\n")]


_CASES: dict[str, Callable[[], tuple[Files, Files]]] = {
    "A new 9.9 MB file of functions": lambda: ([], _one_file(9_900_000)),
    "A new 9.9 MB table": lambda: ([], _one_table(9_900_000)),
    "A new 500 MB file": lambda: ([], _modules(1, padding=500_000_000)),
    "50,000 new files": lambda: ([], _modules(limits.MAX_CHANGED_FILES - 1)),
    "50,001 new files": lambda: ([], _modules(limits.MAX_CHANGED_FILES)),
    "One more file, of 200,000": lambda: (_modules(limits.MAX_FILES - 1), []),
    "One more file, of 200,001": lambda: (_modules(limits.MAX_FILES), []),
    "One more file, in 1.9 GB": lambda: (_modules(19_000, padding=100_000), []),
    "One more file, in 2.1 GB": lambda: (_modules(21_000, padding=100_000), []),
}


def _commit(root: Path, files: Files, *, is_first: bool) -> None:
    """Through fast-import, which takes seconds where `git add` takes minutes."""
    command = ["git", "-c", "core.compression=1", "fast-import", "--quiet", "--depth=0"]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, text=True) as importer:
        assert importer.stdin
        importer.stdin.write("commit refs/heads/main\ncommitter B <b@example.com> 0 +0000\n")
        importer.stdin.write("data 0\n" if is_first else "data 0\nfrom refs/heads/main^0\n")
        for path, text in files:
            importer.stdin.write(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    assert importer.returncode == 0


def _outcome(run: Run) -> str:
    if not run.stdout:
        return f"Exit code {run.code}: {run.stderr.strip().partition(chr(10))[0]}"
    is_found = any(finding["path"] == "fault.py" for finding in run.report["findings"])
    notes = "".join(f"; {note}" for check in run.report["checks"] for note in check["notes"])
    return f"`{run.report['verdict']}`, fault {'found' if is_found else 'missed'}{notes}"


def _row(name: str) -> list[str]:
    old, new = _CASES[name]()
    with TemporaryDirectory() as folder, invoker(_CAPPED, daemon=False) as diffproof:
        root = Path(folder)
        git(root, "init", "--quiet", "--initial-branch=main")
        _commit(root, old, is_first=True)
        _commit(root, [*new, ("fault.py", "print(lost)\n")], is_first=False)
        git(root, "read-tree", "main")
        git(root, "reset", "--quiet", "--soft", "main^")
        with watching_memory() as peak:
            run = diffproof.run(root, ["check", "--staged", "--format=json"])
    row = [name, _outcome(run), f"{run.seconds:.1f} s", f"{peak.megabytes:,.0f} MB"]
    print(*row, sep=" | ", file=sys.stderr)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", help="Run the cases whose name has these words.")
    words = parser.parse_args().only
    rows = [_row(name) for name in _CASES if words in name]
    print(markdown_table(["Input", "Result", "Time", "Peak memory"], rows))
