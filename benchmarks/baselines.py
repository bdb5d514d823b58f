"""The tools that diffproof's speed is held against, run as their users run them."""

import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Baselines:
    ruff: str
    pyright: str
    ty: str

    def ruff_and_pyright(self, repository: Path, python: Path) -> float:
        return seconds(self._ruff(), repository) + self.pyright_alone(repository, python)

    def ruff_and_ty(self, repository: Path, python: Path) -> float:
        ty = [self.ty, "check", f"--python={python}", "--output-format=concise"]
        return seconds(self._ruff(), repository) + seconds(ty, repository)

    def pyright_alone(self, repository: Path, python: Path) -> float:
        return seconds([self.pyright, "--pythonpath", str(python)], repository)

    def _ruff(self) -> list[str]:
        return [self.ruff, "check", "--no-fix", "--force-exclude", "--output-format=concise"]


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
