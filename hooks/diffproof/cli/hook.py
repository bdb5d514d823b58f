"""`diffproof hook`: working out, from how git or pre-commit called us, what to compare."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from diffproof.cli.check import EXIT_CODES, run_check, write_report
from diffproof.errors import DiffproofError, OutOfTimeError
from diffproof.gate.options import Options
from diffproof.git.change import Selector
from diffproof.git.repository import DEEPEN, Repository
from diffproof.process import Runner
from diffproof.report.terminal import printable

_LET_THROUGH = (
    "NOT CHECKED: {}. The commit goes through; check it with `diffproof check --base HEAD~1`."
)


@dataclass(frozen=True)
class _Occasion:
    selector: Selector
    committing: bool = False
    announcement: str = ""
    """What is compared, when the user could not know."""


def run_hook(options: Options, runner: Runner, *, push: bool, verbose: bool = False) -> int:
    occasions = list(_pushes(_repository(runner))) if push else [_occasion(runner)]
    explain_on = sys.stdout if verbose else None
    codes = {_check(occasion, options, runner, explain_on) for occasion in occasions}
    return EXIT_CODES["fail"] if EXIT_CODES["fail"] in codes else max(codes, default=0)


def _repository(runner: Runner) -> Repository:
    repository = Repository.find(Path.cwd(), runner)
    if repository is None:
        raise DiffproofError("A hook needs a git repository", "Use `diffproof check --all`.")
    return repository


def _check(occasion: _Occasion, options: Options, runner: Runner, explain_on: TextIO | None) -> int:
    if occasion.announcement:
        print(printable(occasion.announcement))
    try:
        result = run_check(
            occasion.selector, replace(options, budgeted=occasion.committing), runner, explain_on
        )
    except OutOfTimeError:
        print(_LET_THROUGH.format(_overrun(runner)))
        return 0
    failed = [check for check in result.checks if check.status == "failed"]
    if result.verdict == "incomplete" and all(check.out_of_time for check in failed):
        if result.findings:
            write_report(result, quiet=True)
        names = ", ".join(check.name for check in failed)
        print(_LET_THROUGH.format(f"{names}; {_overrun(runner)}"))
        return 0
    write_report(result, quiet=True)
    return EXIT_CODES[result.verdict]


def _overrun(runner: Runner) -> str:
    return f"the run passed `commit_budget_seconds` ({runner.budget_seconds:g} s)"


def _occasion(runner: Runner) -> _Occasion:
    env = os.environ
    if (base := env.get("PRE_COMMIT_FROM_REF")) and (head := env.get("PRE_COMMIT_TO_REF")):
        return _Occasion(Selector(base=base, head=head))
    if env.get("PRE_COMMIT_REMOTE_NAME"):  # A push that includes the root commit has no range.
        return _branch(_repository(runner), env.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD")
    if env.get("GIT_INDEX_FILE"):  # git sets it for the hooks of a commit or a merge.
        return _Occasion(Selector(staged=True), committing=True)
    repository = _repository(runner)
    if repository.records("diff", "--cached", "--name-only", "--no-renames"):
        return _Occasion(Selector(staged=True))
    return _branch(repository, None)


def _pushes(repository: Repository) -> Iterator[_Occasion]:
    """git gives a pre-push hook one line for each ref."""
    for line in sys.stdin.read().splitlines():
        _, local, _, remote = line.rsplit(maxsplit=3)
        if not repository.commit(local):
            continue  # A deletion, or a tag of something that is no commit.
        known = repository.commit(remote)
        yield _Occasion(Selector(base=known, head=local)) if known else _branch(repository, local)


def _branch(repository: Repository, head: str | None) -> _Occasion:
    """With no diff at hand, check what the branch adds, or else its last commit."""
    tip = head or "HEAD"
    commit = repository.commit(tip)
    subject = head or "the work tree"
    default = repository.default_branch()
    base = repository.merge_base(default, tip) if default and commit else commit
    if base != commit and base:
        announcement = f"Comparing {subject} with its merge base with {default} ({base[:8]})."
    elif base := repository.commit(f"{commit}^"):
        announcement = f"Comparing {subject} with the parent of its last commit ({base[:8]})."
    elif repository.is_shallow():
        raise DiffproofError("This shallow clone has no earlier commit to compare with", DEEPEN)
    else:
        selector = Selector(head=head, everything=True, check_untracked=False)
        return _Occasion(
            selector, announcement="No earlier commit, so every finding counts as new."
        )
    return _Occasion(Selector(base=base, head=head, check_untracked=False), False, announcement)
