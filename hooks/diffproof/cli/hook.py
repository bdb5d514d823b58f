"""`diffproof hook`: working out, from how git or pre-commit called us, what to compare."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from diffproof.cli.check import EXIT_CODES, complain, exit_code, run_check, write_report
from diffproof.errors import DiffproofError
from diffproof.finding import Gap
from diffproof.gate.options import Options
from diffproof.gate.verdict import forbidding_gaps
from diffproof.git.repository import DEEPEN, Repository
from diffproof.git.selector import Selector
from diffproof.process import Runner
from diffproof.report.terminal import printable, wants_colour
from diffproof.report.text import render_text

_LET_THROUGH = (
    "The run passed `commit_budget_seconds` ({:g} s), and `past_commit_budget` lets the commit "
    "through. Check it with `diffproof check --base HEAD~1`."
)
_IN_HISTORY = (
    "The push would publish a key in commit {}, although a later commit removes it. "
    "Rewrite that commit, for example with `git rebase -i`."
)
_SETTING = ' `past_commit_budget = "allow"` in the settings lets every such commit through.'


@dataclass(frozen=True)
class _Occasion:
    selector: Selector
    committing: bool = False
    announcement: str = ""
    """What is compared, when the user could not know."""


def run_hook(options: Options, runner: Runner, *, push: bool, verbose: bool = False) -> int:
    occasions = list(_pushes(_repository(runner))) if push else list(_occasions(runner))
    explain_on = sys.stdout if verbose else None
    codes = {_check(occasion, options, runner, explain_on) for occasion in occasions}
    is_push = push or os.environ.get("PRE_COMMIT_REMOTE_NAME")
    if is_push and "architecture" in options.only and not any(codes):
        codes |= {
            code for occasion in occasions for code in _keys_in(occasion.selector, options, runner)
        }
    return EXIT_CODES["fail"] if EXIT_CODES["fail"] in codes else max(codes, default=0)


def _repository(runner: Runner) -> Repository:
    repository = Repository.find(Path.cwd(), runner)
    if repository is None:
        raise DiffproofError("A hook needs a git repository", "Use `diffproof check --all`.")
    return repository


def _check(occasion: _Occasion, options: Options, runner: Runner, explain_on: TextIO | None) -> int:
    if occasion.announcement:
        print(printable(occasion.announcement))
    options = replace(options, budgeted=occasion.committing)
    result = run_check(occasion.selector, options, runner, explain_on)
    if not (occasion.committing and result.verdict == "incomplete") or runner.is_stopped:
        return exit_code(result, lambda: write_report(result, quiet=True))
    kinds = {note.kind for note in forbidding_gaps(result.checks)}
    if kinds == {Gap.OUT_OF_TIME} and runner.budget and runner.budget.lets_through:
        sys.stdout.write(render_text(result, colour=wants_colour(sys.stdout), quiet=True))
        print(_LET_THROUGH.format(runner.budget.seconds))
        return 0
    write_report(result, quiet=True)
    complain(_how_to_skip(options) + _SETTING * (Gap.OUT_OF_TIME in kinds))
    return EXIT_CODES["incomplete"]


def _keys_in(pushed: Selector, options: Options, runner: Runner) -> Iterator[int]:
    """Report the keys that only the earlier commits of a push hold, with an exit code for each."""
    from diffproof.git.history import commits_with_removed_keys  # Slow to import.

    repository = _repository(runner)
    for commit in commits_with_removed_keys(repository, pushed.base, pushed.head or "HEAD"):
        parent = repository.commit(f"{commit}^")
        selector = Selector(base=parent, head=commit, everything=not parent)
        result = run_check(selector, replace(options, only=["architecture"]), runner)
        keys = tuple(f for f in result.findings if (f.code, f.severity) == ("SEC002", "error"))
        if keys and result.verdict == "fail":
            print(_IN_HISTORY.format(commit[:8]))
            write_report(replace(result, findings=keys, existing=0, fixed=0), quiet=True)
            yield EXIT_CODES["fail"]


def _how_to_skip(options: Options) -> str:
    hook_id = f"diffproof-{options.only[0]}" if len(options.only) == 1 else "diffproof"
    is_managed = os.environ.get("PRE_COMMIT")
    command = f"SKIP={hook_id} git commit" if is_managed else "git commit --no-verify"
    return f"Not all of the commit was checked. To commit it anyway, run `{command}`."


def _occasions(runner: Runner) -> Iterator[_Occasion]:
    env = os.environ
    if (base := env.get("PRE_COMMIT_FROM_REF")) and (head := env.get("PRE_COMMIT_TO_REF")):
        yield _Occasion(Selector(base=base, head=head))
    elif env.get("PRE_COMMIT_REMOTE_NAME"):  # A push that includes the root commit has no range.
        yield from _new_ref(_repository(runner), env.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD")
    elif env.get("GIT_INDEX_FILE"):  # git sets it for the hooks of a commit or a merge.
        yield _Occasion(Selector(staged=True), committing=True)
    elif (repository := _repository(runner)).records(
        "diff", "--cached", "--name-only", "--no-renames"
    ):
        yield _Occasion(Selector(staged=True))
    else:
        yield _branch(repository)


def _pushes(repository: Repository) -> Iterator[_Occasion]:
    """git gives a pre-push hook one line for each ref."""
    for line in sys.stdin.read().splitlines():
        _, local, _, remote = line.rsplit(maxsplit=3)
        if not repository.commit(local):
            continue  # A deletion, or a tag of something that is no commit.
        if known := repository.commit(remote):
            yield _Occasion(Selector(base=known, head=local))
        else:
            yield from _new_ref(repository, local)


def _new_ref(repository: Repository, head: str) -> Iterator[_Occasion]:
    """The push of a new ref brings every commit that no remote is known to have."""
    commit = repository.require_commit(head)
    walk = ("rev-list", "--topo-order", "--boundary", commit, "--not", "--remotes", "--")
    walked = repository.git(*walk).text.split()
    if not walked:
        return
    if shared := [line.removeprefix("-") for line in walked if line.startswith("-")]:
        base, whose = repository.merge_base(commit, *shared), "the last commit that a remote has"
    else:
        # The remote may have the default branch all the same, if it was never fetched from.
        default = repository.default_branch()
        found = default and repository.attempt("merge-base", default, commit).text
        base, whose = found or commit, f"its merge base with {default}"
    if base == commit:
        yield _everything(head, "No remote has any of its commits")
    else:
        announcement = f"Comparing {head} with {whose} ({base[:8]})."
        yield _Occasion(Selector(base=base, head=head), announcement=announcement)


def _branch(repository: Repository) -> _Occasion:
    """With no diff at hand, check what the branch adds, or else its last commit."""
    commit = repository.commit("HEAD")
    default = repository.default_branch()
    base = repository.merge_base(default, "HEAD") if default and commit else commit
    if base != commit and base:
        announcement = f"Comparing the work tree with its merge base with {default} ({base[:8]})."
    elif base := repository.commit(f"{commit}^"):
        announcement = f"Comparing the work tree with the parent of its last commit ({base[:8]})."
    elif repository.is_shallow():
        raise DiffproofError("This shallow clone has no earlier commit to compare with", DEEPEN)
    else:
        return _everything(None, "No earlier commit")
    return _Occasion(Selector(base=base, check_untracked=False), announcement=announcement)


def _everything(head: str | None, why: str) -> _Occasion:
    selector = Selector(head=head, everything=True, check_untracked=False)
    return _Occasion(selector, announcement=f"{why}, so every finding counts as new.")
