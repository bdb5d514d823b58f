"""Running diffproof with a cache and a daemon that nothing else uses."""

import json
import os
import re
import subprocess
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

Report = dict[str, Any]
_INFLUENCES = ("DIFFPROOF_", "GIT_INDEX_FILE", "PRE_COMMIT")
_STATUS = re.compile(r"pid (\d+), .* (\d+) runs? served")


class DaemonStatus(NamedTuple):
    pid: int
    runs: int


@dataclass(frozen=True)
class Run:
    code: int
    stdout: str
    stderr: str
    seconds: float
    served: bool
    """By the daemon."""

    @property
    def finished(self) -> bool:
        """A hook that runs out of time exits with 0, and a crash on start-up with 1."""
        gave_up = "NOT CHECKED" in self.stdout or "Traceback (most recent" in self.stderr
        return self.code in (0, 1) and not gave_up

    @property
    def report(self) -> Report:
        if self.stdout.startswith("{"):
            return json.loads(self.stdout)
        return {"verdict": "incomplete", "findings": [], "checks": []}


@dataclass(frozen=True)
class Invoker:
    command: Sequence[str]
    variables: Mapping[str, str]
    daemon: bool
    visited: set[Path] = field(default_factory=set[Path])

    def run(self, repository: Path, arguments: Sequence[str]) -> Run:
        self.visited.add(repository)
        before = self.status(repository)
        started = time.perf_counter()
        done = self.call(repository, arguments)
        seconds = time.perf_counter() - started
        after = self.status(repository)
        served = after is not None and after.runs > 0 and after != before
        return Run(done.returncode, done.stdout, done.stderr, seconds, served)

    def status(self, repository: Path) -> DaemonStatus | None:
        found = self.daemon and _STATUS.search(self.call(repository, ["daemon", "status"]).stdout)
        return DaemonStatus(int(found[1]), int(found[2])) if found else None

    def call(self, repository: Path, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
        # This is how git tells a hook that a commit is being made.
        from_git = {"GIT_INDEX_FILE": ".git/index"} if arguments[0] == "hook" else {}
        return subprocess.run(
            [*self.command, *arguments],
            cwd=repository,
            env={**self.variables, **from_git},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )


@contextmanager
def invoker(command: Sequence[str], *, daemon: bool) -> Generator[Invoker]:
    """It starts with an empty cache, and leaves no daemon behind."""
    variables = {k: v for k, v in os.environ.items() if k != "CI" and not k.startswith(_INFLUENCES)}
    with TemporaryDirectory() as name:
        variables["DIFFPROOF_CACHE_DIR"] = str(Path(name, "cache"))
        variables["XDG_RUNTIME_DIR"] = name  # Or the user's daemons and ours would share one cap.
        if not daemon:
            variables["DIFFPROOF_DAEMON"] = "0"
        diffproof = Invoker(command, variables, daemon)
        try:
            yield diffproof
        finally:
            for repository in diffproof.visited if daemon else ():
                diffproof.call(repository, ["daemon", "stop"])
