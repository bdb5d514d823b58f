"""Compare the fast path's findings, cold and warm, with those of `--exhaustive`.

  python -m benchmarks.exactness RESULTS add REPO --commits 25 --edits 50    (for each project)
  python -m benchmarks.exactness RESULTS run exhaustive cold warm

Each answer is stored, so a run can be stopped and taken up again. The repositories are only read.
"""

import argparse
import shlex
import sys
from collections.abc import Generator
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cases as planning
from benchmarks.cases import Case, Project
from benchmarks.comparison import Results, print_summary, problems
from benchmarks.invocation import Invoker, Report, invoker
from benchmarks.scratch import clone, git

PHASES = ("exhaustive", "cold", "warm")
Answers = Generator[tuple[Case, Report]]


def exhaustive(cases: list[Case], command: list[str], folder: Path) -> Answers:
    with invoker(command, daemon=False) as diffproof:
        for case in cases:
            yield case, _check(diffproof, case, folder, "--exhaustive")


def cold(cases: list[Case], command: list[str], folder: Path) -> Answers:
    for case in cases:
        with invoker(command, daemon=False) as diffproof:
            yield case, _check(diffproof, case, folder)


def warm(cases: list[Case], command: list[str], folder: Path) -> Answers:
    for project in dict.fromkeys(case.project for case in cases):
        own = [case for case in cases if case.project == project]
        with invoker(command, daemon=True) as diffproof:
            _check(diffproof, own[-1], folder)  # Or the first case would be cold.
            for case in own:
                yield case, _check(diffproof, case, folder)


def _check(diffproof: Invoker, case: Case, folder: Path, *options: str) -> Report:
    scratch = folder / case.project.name
    if not scratch.exists():
        clone(Path(case.project.repository), scratch)
    selection = case.set_up(scratch)
    arguments = ["check", "--format=json", f"--python={case.project.python}", *selection, *options]
    run = diffproof.run(scratch, arguments)
    return run.report | {"seconds": run.seconds, "stderr": run.stderr, "served": run.served}


def _add(arguments: argparse.Namespace, results: Results) -> bool:
    repository: Path = arguments.repository.resolve()
    python: Path = arguments.python or repository / ".venv"
    tip = git(repository, "rev-parse", f"{arguments.tip}^{{commit}}")
    project = Project(str(repository), tip, str(python.absolute()))
    if any(case.project.name == project.name for case in results.cases()):
        sys.exit(f"{project.name} has its cases already.")
    cases = planning.plan(project, arguments.commits, arguments.edits, arguments.seed)
    results.add(project, cases)
    print(f"{project.name}: {len(cases)} cases.")
    return True


def _chosen(arguments: argparse.Namespace, results: Results) -> list[Case]:
    patterns: list[str] = arguments.cases or ["*"]
    cases = [case for case in results.cases() if any(fnmatch(case.name, p) for p in patterns)]
    return cases[: arguments.limit]


def _run(arguments: argparse.Namespace, results: Results) -> bool:
    chosen = _chosen(arguments, results)
    for phase in arguments.phases:
        due = [case for case in chosen if _is_due(case, phase, arguments.again, results)]
        command = shlex.split(getattr(arguments, f"{phase}_command") or arguments.command)
        run_phase = {"exhaustive": exhaustive, "cold": cold, "warm": warm}[phase]
        with (
            TemporaryDirectory() as folder,
            closing(run_phase(due, command, Path(folder))) as answers,
        ):
            for number, (case, report) in enumerate(answers, 1):
                results.store(phase, case, report)
                print(
                    f"{phase} {number}/{len(due)} {case.name}: {report['verdict']},"
                    f" {len(report['findings'])} findings, {report['seconds']:.1f} s"
                )
                for problem in problems(results, phase, case):
                    print(f"    {problem}")
                sys.stdout.flush()
    return print_summary(results, chosen)


def _is_due(case: Case, phase: str, again: str | None, results: Results) -> bool:
    if phase != "exhaustive" and not results.report("exhaustive", case):
        return False
    if again == "all" or not results.report(phase, case):
        return True
    return again == "differing" and bool(problems(results, phase, case))


def _summary(arguments: argparse.Namespace, results: Results) -> bool:
    chosen = _chosen(arguments, results)
    for phase in PHASES:
        for case in chosen:
            for problem in problems(results, phase, case):
                print(f"{phase} {case.name}: {problem}")
    return print_summary(results, chosen)


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("results", metavar="RESULTS", type=Path, help="a folder")
    actions = parser.add_subparsers(required=True)

    add = actions.add_parser("add", help="choose a project's commits and edits")
    add.set_defaults(action=_add)
    add.add_argument("repository", metavar="REPO", type=Path)
    add.add_argument("--tip", default="HEAD", help="the last commit, and the one that is edited")
    add.add_argument("--python", type=Path, help="the project's environment; default REPO/.venv")
    add.add_argument("--commits", type=int, default=25)
    add.add_argument("--edits", type=int, default=50)
    add.add_argument("--seed", type=int, default=0)

    subset = argparse.ArgumentParser(add_help=False)
    subset.add_argument("--cases", metavar="GLOB", nargs="+", help="only cases with such a name")
    subset.add_argument("--limit", type=int, help="only so many, from the start")

    run = actions.add_parser("run", parents=[subset], help="get the answers that are missing")
    run.set_defaults(action=_run)
    run.add_argument("phases", nargs="+", choices=PHASES)
    run.add_argument("--again", choices=("all", "differing"), help="replace stored answers too")
    ours = shlex.join([sys.executable, "-m", "diffproof"])
    run.add_argument("--command", default=ours, help="how to start diffproof")
    for phase in PHASES:
        run.add_argument(f"--{phase}-command", metavar="COMMAND", help="for this phase only")

    summary = actions.add_parser("summary", parents=[subset], help="compare the stored answers")
    summary.set_defaults(action=_summary)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    sys.exit(0 if arguments.action(arguments, Results(arguments.results)) else 1)


if __name__ == "__main__":
    main()
