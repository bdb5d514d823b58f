"""The tools that diffproof's speed is held against, run as their users run them."""

import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scratch import commit_all, git

# Graylint silently drops every line that does not start with `path:line:column: `.
_REWORD_FOR_GRAYLINT = r"sed -E 's/^ +(.*:[0-9]+:[0-9]+) - /\1: /'"


@dataclass(frozen=True)
class Baselines:
    ruff: str
    pyright: str
    ty: str
    graylint: str

    def ruff_and_pyright(self, repository: Path, python: Path, files: Sequence[str] = ()) -> float:
        ruff = seconds([*self._ruff(), *files], repository)
        return ruff + seconds([*self._pyright(python), *files], repository)

    def pyright_alone(self, repository: Path, python: Path) -> float:
        return seconds(self._pyright(python), repository)

    def ty_check(self, repository: Path, python: Path) -> float:
        return seconds([self.ty, "check", f"--python={python}"], repository)

    def graylint_everywhere(self, repository: Path, python: Path) -> float:
        return seconds(self._graylint(python), repository)

    def verify_graylint(self, python: Path) -> None:
        """It must report what each linter finds, in an untouched file too, and nothing old."""
        with TemporaryDirectory() as name:
            folder = Path(name).resolve()
            git(folder, "init", "--quiet")
            (folder / "used.py").write_text("value = 1\n")
            (folder / "user.py").write_text("from used import value\n\nprint(value + 1, old)\n")
            commit_all(folder)
            (folder / "used.py").write_text("import os\n\nvalue = None\n")
            output = _run(self._graylint(python), folder)
        if "F401" not in output or "user.py:3" not in output or "old" in output.replace(name, ""):
            raise RuntimeError(f"graylint does not compare both linters' findings:\n{output}")

    def _ruff(self) -> list[str]:
        return [self.ruff, "check", "--no-fix", "--force-exclude", "--output-format=concise"]

    def _pyright(self, python: Path) -> list[str]:
        return [self.pyright, "--pythonpath", str(python)]

    def _graylint(self, python: Path) -> list[str]:
        script = f'{shlex.join(self._pyright(python))} "$@" | {_REWORD_FOR_GRAYLINT}'
        linters = [self._ruff(), ["sh", "-c", script, "pyright"]]
        return [self.graylint, *(f"--lint={shlex.join(linter)}" for linter in linters), "."]


def seconds(command: Sequence[str], folder: Path) -> float:
    started = time.perf_counter()
    _run(command, folder)
    return time.perf_counter() - started


def _run(command: Sequence[str], folder: Path) -> str:
    # Or pyright's wrapper would go online to look for a newer version.
    env = os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(f"{shlex.join(command)} failed:\n{done.stderr or done.stdout}")
    return done.stdout
