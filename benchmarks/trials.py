"""The measurements behind the speed table. Each is made once, when a row first asks for it."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.baselines import Baselines
from benchmarks.edits import Edit, seeded_edits
from benchmarks.growth import grow
from benchmarks.invocation import Invoker, Run, invoker
from benchmarks.memory import watching_memory
from benchmarks.mutations import ORDINARY
from benchmarks.replay import python_commits
from benchmarks.scratch import check_out, clone, git, repository_from, stage

GROWTH = 10
_START_UP_RUNS = 21
# A run that is cut short must not pass for a fast one.
_NO_BUDGET = 3600


@dataclass(frozen=True)
class Plan:
    repository: Path
    python: Path
    tip: str
    large: Path | None
    large_python: Path
    commits: int
    whole_sample: int
    cold_sample: int
    changed_sample: int
    edits: int
    large_budget: int
    seed: int


@dataclass(frozen=True)
class Timing:
    change: str
    seconds: float
    kind: str = "commit"
    failure: str = ""
    """The output of a run that did not finish its checks."""
    unserved: bool = False
    """It should have been warm, but the daemon did not answer it."""
    checks: Sequence[dict[str, Any]] = ()

    @property
    def cost(self) -> float:
        return math.inf if self.failure else self.seconds


@dataclass
class Trials:
    plan: Plan
    command: Sequence[str]
    baselines: Baselines
    folder: Path
    timings: dict[str, list[Timing]] = field(default_factory=dict[str, list[Timing]])
    peak_megabytes: dict[str, float] = field(default_factory=dict[str, float])

    @cached_property
    def warm(self) -> list[Timing]:
        with invoker(self.command, daemon=True) as diffproof:
            hook = ["hook", *self._options(self.plan.python)]
            return self._record("warm", self._replay(diffproof, hook, lambda: None))

    @cached_property
    def profile(self) -> list[Timing]:
        """The warm series again: a hook prints no JSON, and watching memory would slow it."""
        with invoker(self.command, daemon=True) as diffproof, watching_memory() as peak:

            def watch_daemon() -> None:
                if status := diffproof.status(self._scratch):
                    peak.include(status.pid)

            # The daemon must be known before its first real run, which may be its largest.
            stage(self._scratch, self._history[0])
            diffproof.run(self._scratch, [*self._check, "--only=syntax"])
            watch_daemon()
            timings = self._record("profile", self._replay(diffproof, self._check, watch_daemon))
        self.peak_megabytes["warm"] = peak.megabytes
        return timings

    @cached_property
    def cold(self) -> list[Timing]:
        def run(commit: str) -> Timing:
            with invoker(self.command, daemon=False) as diffproof:
                return _timing(commit, diffproof.run(self._scratch, self._check), warm=False)

        return self._record("cold", map(run, self._staged(self.plan.cold_sample)))

    @cached_property
    def cold_memory(self) -> list[Timing]:
        """The slowest cold run again, which is likely to be the largest."""
        commit = max(self.cold, key=lambda timing: timing.seconds).change
        stage(self._scratch, commit)
        with invoker(self.command, daemon=False) as diffproof, watching_memory() as peak:
            run = diffproof.run(self._scratch, self._check)
        self.peak_megabytes["cold"] = peak.megabytes
        return self._record("cold-memory", [_timing(commit, run, warm=False)])

    @cached_property
    def pyright_megabytes(self) -> float:
        check_out(self._scratch, self._history[-1])
        with watching_memory() as peak:
            self.baselines.pyright_alone(self._scratch, self.plan.python)
        self.peak_megabytes["pyright"] = peak.megabytes
        return peak.megabytes

    @cached_property
    def whole(self) -> list[Timing]:
        timings = (
            Timing(commit, self.baselines.ruff_and_pyright(self._scratch, self.plan.python))
            for commit in self._staged(self.plan.whole_sample)
        )
        return self._record("ruff-and-pyright", timings)

    @cached_property
    def changed_files(self) -> list[Timing]:
        listing = ("diff", "--cached", "--name-only", "--diff-filter=d", "-z", "*.py", "*.pyi")
        timings = (
            Timing(commit, self.baselines.ruff_and_pyright(self._scratch, self.plan.python, files))
            for commit in self._staged(self.plan.changed_sample)
            if (files := git(self._scratch, *listing).split("\0")[:-1])
        )
        return self._record("changed-files", timings)

    @cached_property
    def graylint(self) -> list[Timing]:
        self.baselines.verify_graylint(self.plan.python)
        timings = (
            Timing(commit, self.baselines.graylint_everywhere(self._scratch, self.plan.python))
            for commit in self._staged(self.plan.whole_sample)
        )
        return self._record("graylint", timings)

    @cached_property
    def large_with_ty(self) -> list[Timing]:
        settings = '[type_checking]\ntool = "ty"\n'
        options = self._options(self.plan.large_python, settings, self.plan.large_budget)
        edits = self._edits(self._large)
        return self._record("large-with-ty", self._edit(self._large, edits, options))

    @cached_property
    def ty(self) -> list[Timing]:
        check_out(self._large, "HEAD")
        timings = (
            Timing("HEAD", self.baselines.ty_check(self._large, self.plan.large_python))
            for _ in range(self.plan.whole_sample)
        )
        return self._record("ty", timings)

    @cached_property
    def small_and_grown(self) -> tuple[list[Timing], list[Timing]]:
        repository = clone(self.plan.repository, self.folder / "growing")
        check_out(repository, self.plan.tip)
        edits, options = self._edits(repository), self._options(self.plan.python)
        small = self._record("small", self._edit(repository, edits, options))
        check_out(repository, self.plan.tip)
        grow(repository, GROWTH)
        return small, self._record("grown", self._edit(repository, edits, options))

    @cached_property
    def no_python_and_start_up(self) -> tuple[list[Timing], list[Timing]]:
        check_out(self._scratch, self._history[-1])
        (self._scratch / "benchmark-note.txt").write_text("No Python here.\n")
        git(self._scratch, "add", "benchmark-note.txt")
        ours: list[Timing] = []
        bare: list[Timing] = []
        with invoker(self.command, daemon=True) as diffproof:
            for _ in range(_START_UP_RUNS):  # In turns, so that both meet the same noise.
                ours.append(_timing("note", diffproof.run(self._scratch, ["hook"]), warm=False))
                started = time.perf_counter()
                subprocess.run([sys.executable, "-c", "pass"], capture_output=True, check=True)
                bare.append(Timing("pass", time.perf_counter() - started))
        return self._record("no-python", ours), self._record("python", bare)

    @cached_property
    def _scratch(self) -> Path:
        return clone(self.plan.repository, self.folder / "replay")

    @cached_property
    def _large(self) -> Path:
        assert self.plan.large
        return repository_from(self.plan.large, self.folder / "large")

    @cached_property
    def _history(self) -> list[str]:
        """Oldest first. The first only starts the daemon."""
        newest = islice(python_commits(self.plan.repository, self.plan.tip), self.plan.commits + 1)
        return [commit.id for commit in newest][::-1]

    @property
    def _check(self) -> list[str]:
        return ["check", "--staged", "--format=json", *self._options(self.plan.python)]

    def _options(self, python: Path, settings: str = "", budget: int = _NO_BUDGET) -> list[str]:
        file = self.folder / "diffproof.toml"
        file.write_text(
            f"commit_budget_seconds = {budget}\ntimeout_seconds = {_NO_BUDGET}\n{settings}"
        )
        return [f"--python={python}", f"--config={file}"]

    def _staged(self, count: int) -> Iterator[str]:
        """Stages the middle commit of each of so many equal stretches."""
        commits = self._history[1:]
        count = min(count, len(commits))
        for stretch in range(count):
            commit = commits[(2 * stretch + 1) * len(commits) // (2 * count)]
            stage(self._scratch, commit)
            yield commit

    def _replay(
        self, diffproof: Invoker, arguments: list[str], after_each: Callable[[], None]
    ) -> Iterator[Timing]:
        for commit in self._history:
            stage(self._scratch, commit)
            run = diffproof.run(self._scratch, arguments)
            after_each()
            if commit != self._history[0]:
                yield _timing(commit, run, warm=True)

    def _edits(self, repository: Path) -> list[Edit]:
        """The first only starts the daemon."""
        ordinary = seeded_edits(repository, self.plan.seed, self.plan.edits + 1, ORDINARY)
        breaking = seeded_edits(repository, self.plan.seed, self.plan.edits)
        if len(ordinary) < 2 or not breaking:
            sys.exit("The project has too few functions in use to seed edits in.")
        return ordinary + breaking

    def _edit(self, repository: Path, edits: list[Edit], options: list[str]) -> Iterator[Timing]:
        with invoker(self.command, daemon=True) as diffproof:
            for edit in edits:
                check_out(repository, "HEAD")
                edit.apply(repository)
                git(repository, "add", edit.path)
                run = diffproof.run(repository, ["hook", *options])
                if edit is not edits[0]:
                    yield _timing(f"{edit.path}: {edit.summary}", run, warm=True, kind=edit.kind)

    def _record(self, series: str, timings: Iterable[Timing]) -> list[Timing]:
        recorded = self.timings[series] = []
        for timing in timings:
            recorded.append(timing)
            remark = f" UNFINISHED\n{timing.failure}" if timing.failure else ""
            remark += " NOT SERVED by the daemon" if timing.unserved else ""
            print(f"{series} {timing.seconds:.3f} s {timing.change}{remark}", file=sys.stderr)
        return recorded


def _timing(change: str, run: Run, *, warm: bool, kind: str = "commit") -> Timing:
    failure = "" if run.finished else f"exit {run.code}: {(run.stderr or run.stdout)[-2000:]}"
    return Timing(change, run.seconds, kind, failure, warm and not run.served, run.report["checks"])
