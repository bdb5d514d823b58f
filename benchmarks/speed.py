"""Time diffproof against the tools that it wraps, and print the ratios as a Markdown table.

  python -m benchmarks.speed SCRAPY_CLONE --large DJANGO_SOURCE

Run it on an idle machine. It works on copies, and replaces the projects' diffproof settings with
the defaults, less the time limits. Progress goes to stderr.
"""

import argparse
import json
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baselines import Baselines
from benchmarks.figures import markdown_table, percentile
from benchmarks.mutations import ORDINARY
from benchmarks.scratch import git
from benchmarks.trials import GROWTH, Plan, Timing, Trials

_HEADING = ("Ours", "Against", "Ours, measured", "Theirs, measured", "Ratio", "Target", "Met")
_WHOLE = "`ruff check` + `pyright` over the repository"
_TOOLS = ("ruff", "pyright", "ty", "graylint")


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    timings: Sequence[Timing]
    unit: str = "s"

    def __str__(self) -> str:
        counts = {
            "runs": len(self.timings),
            "unfinished": sum(bool(timing.failure) for timing in self.timings),
            "not served by the daemon": sum(timing.unserved for timing in self.timings),
        }
        remarks = ", ".join(f"{name}: {count}" for name, count in counts.items() if count)
        amount = f"{self.value:.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{amount} {self.unit}" + (f" ({remarks})" if remarks else "")


def _seconds(label: str, timings: Sequence[Timing], rank: int = 50) -> Figure:
    return Figure(label, percentile([timing.cost for timing in timings], rank), timings)


def _faster(ours: Figure, theirs: Figure, times: float) -> list[str]:
    ratio = theirs.value / ours.value
    target = f"{times:g}x faster" if times > 1 else "faster"
    return _row(ours, theirs, f"{ratio:.2f}x as fast", target, met=ratio >= times)


def _at_most(ours: Figure, theirs: Figure, times: float) -> list[str]:
    ratio = ours.value / theirs.value
    return _row(ours, theirs, f"{ratio:.2f}x as much", f"at most {times:g}x", met=ratio <= times)


def _row(ours: Figure, theirs: Figure, ratio: str, target: str, *, met: bool) -> list[str]:
    verdict = "yes" if met else "no"
    if met and any(timing.failure for timing in (*ours.timings, *theirs.timings)):
        verdict = "in doubt"
    return [ours.label, theirs.label, str(ours), str(theirs), ratio, target, verdict]


def _by_kind(timings: list[Timing]) -> dict[str, list[Timing]]:
    return {
        "ordinary edits": [timing for timing in timings if timing.kind in ORDINARY],
        "breaking edits": [timing for timing in timings if timing.kind not in ORDINARY],
    }


def warm_median(trials: Trials) -> Iterator[list[str]]:
    ours = _seconds("Warm hook, median commit", trials.warm)
    yield _faster(ours, _seconds(_WHOLE, trials.whole), 25)


def changed_files(trials: Trials) -> Iterator[list[str]]:
    theirs = _seconds("`ruff check` + `pyright` on the changed files", trials.changed_files)
    sampled = {timing.change for timing in theirs.timings}
    same_commits = [timing for timing in trials.warm if timing.change in sampled]
    yield _faster(_seconds("Warm hook, median commit", same_commits), theirs, 1.5)


def warm_tail(trials: Trials) -> Iterator[list[str]]:
    ours = _seconds("Warm hook, 90th percentile", trials.warm, 90)
    yield _faster(ours, _seconds(_WHOLE, trials.whole), 4)


def cold(trials: Trials) -> Iterator[list[str]]:
    ours = _seconds("Cold, no cache or daemon, median", trials.cold)
    theirs = _seconds("graylint with ruff and pyright over the repository", trials.graylint)
    yield _faster(ours, theirs, 8)


def with_ty(trials: Trials) -> Iterator[list[str]]:
    assert trials.plan.large
    for kind, timings in _by_kind(trials.large_with_ty).items():
        ours = _seconds(f"Warm hook with `ty`, {trials.plan.large.name}, {kind}", timings)
        yield _faster(ours, _seconds("`ty check` over the repository", trials.ty), 1)


def no_python(trials: Trials) -> Iterator[list[str]]:
    ours, bare = trials.no_python_and_start_up
    figure = _seconds("A commit with no Python in it", ours)
    yield _at_most(figure, _seconds("`python -c pass`", bare), 5)


def growth(trials: Trials) -> Iterator[list[str]]:
    small, grown = map(_by_kind, trials.small_and_grown)
    for kind in small:
        ours = _seconds(f"Warm hook, repository {GROWTH} times as large, {kind}", grown[kind])
        yield _at_most(ours, _seconds("The same edits in the smaller one", small[kind]), 2)


def memory(trials: Trials) -> Iterator[list[str]]:
    theirs = Figure("`pyright` over the repository", trials.pyright_megabytes, (), "MB")
    for state, timings in (("warm", trials.profile), ("cold", trials.cold_memory)):
        label = f"Peak memory, all our processes, {state}"
        yield _at_most(Figure(label, trials.peak_megabytes[state], timings, "MB"), theirs, 1)


def profile(trials: Trials) -> Iterator[list[str]]:
    """No row of its own: it puts each check's files and seconds into the JSON file."""
    _ = trials.profile
    yield from ()


ROWS: dict[str, Callable[[Trials], Iterator[list[str]]]] = {
    "median": warm_median,
    "changed": changed_files,
    "p90": warm_tail,
    "cold": cold,
    "ty": with_ty,
    "no-python": no_python,
    "growth": growth,
    "memory": memory,
    "profile": profile,
}


def _method(plan: Plan) -> str:
    return (
        f"The last {plan.commits} commits that touch Python in {plan.repository.name}, up to"
        f" {plan.tip[:8]}, each staged on its parent, in order, with all five checks on. One"
        " earlier commit or edit starts the daemon, and is not timed. Where a figure has fewer"
        " runs, they are an evenly spaced sample of those commits; the row on changed files uses"
        f" the same sample on both sides. Edits have the seed {plan.seed}. Figures are medians"
        " unless the row says otherwise, and an unfinished run counts as infinitely slow. Memory"
        " is the sampled sum of resident sizes, in runs of their own: the warm series again, and"
        f" the slowest cold run. {os.cpu_count()} cores, {platform.system()} {platform.machine()},"
        f" Python {platform.python_version()}."
    )


def _program(name: str) -> str:
    """Ours first, so that both sides run the same version."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    return os.path.abspath(found) if (found := shutil.which(name, path=folders)) else name


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    add = parser.add_argument
    add("repository", metavar="REPO", type=Path, help="a clone whose commits are replayed")
    add("--python", type=Path, help="its interpreter; default REPO/.venv/bin/python")
    add("--tip", default="HEAD", help="the commit to count back from")
    add("--large", type=Path, help="the source of a large project, for the row `ty`")
    add("--large-python", type=Path, help="its interpreter; default --python")
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    add("--commits", type=_count, default=50)
    add("--whole-sample", type=_count, default=2, help="runs of each whole-repository baseline")
    add("--cold-sample", type=_count, default=9, help="commits that are checked cold")
    add("--changed-sample", type=_count, default=50, help="commits for the row `changed`")
    add("--edits", type=_count, default=11, help="so many ordinary edits, and as many breaking")
    add("--large-budget", type=_count, default=60, help="seconds for an edit of the large project")
    add("--seed", type=int, default=0)
    add("--json", type=Path, help="write every single measurement here")
    add("--command", default=shlex.quote(_program("diffproof")), help="how to start diffproof")
    for tool in _TOOLS:
        add(f"--{tool}", default=tool, metavar="PROGRAM")
    return parser


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    programs = {tool: _program(getattr(arguments, tool)) for tool in _TOOLS}
    # Better now than after a quarter of an hour.
    if "ty" in arguments.rows and not arguments.large:
        parser.error("the row `ty` needs --large")
    for row, tool in (("ty", "ty"), ("cold", "graylint")):
        if row in arguments.rows and not shutil.which(programs[tool]):
            parser.error(f"the row `{row}` needs {tool}; put it on PATH, or give --{tool}")
    repository: Path = arguments.repository.resolve()
    python: Path = (arguments.python or repository / ".venv/bin/python").absolute()
    plan = Plan(
        repository,
        python,
        git(repository, "rev-parse", f"{arguments.tip}^{{commit}}"),
        arguments.large and arguments.large.resolve(),
        (arguments.large_python or python).absolute(),
        arguments.commits,
        arguments.whole_sample,
        arguments.cold_sample,
        arguments.changed_sample,
        arguments.edits,
        arguments.large_budget,
        arguments.seed,
    )
    rows: list[list[str]] = []
    with TemporaryDirectory() as folder:
        command = shlex.split(arguments.command)
        trials = Trials(plan, command, Baselines(**programs), Path(folder).resolve())
        try:
            for name in arguments.rows:
                rows += ROWS[name](trials)
        finally:  # What was measured before a failure is still worth having.
            print(f"{markdown_table(_HEADING, rows)}\n\n{_method(plan)}")
            if arguments.json:
                series = {name: list(map(asdict, one)) for name, one in trials.timings.items()}
                record = {"series": series, "peak_megabytes": trials.peak_megabytes}
                arguments.json.write_text(json.dumps(record, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
