"""`diffproof hook`, called by real git from .git/hooks."""

import shlex

import pytest

from tests.support import DIFFPROOF, assert_refused, install_program, make_venv


def install(repo, hook, options="--only=lint"):
    install_program(repo.root / ".git/hooks", hook, f"exec {shlex.join(DIFFPROOF)} hook {options}")


@pytest.mark.parametrize("how", [["-a"], ["a.py"]])
def test_a_commit_is_checked_through_gits_temporary_index(repo, how):
    repo.commit({"a.py": "x = 1\n"})
    install(repo, "pre-commit")
    repo.write({"a.py": "print(missing)\n"})
    done = repo.shell("git", "commit", "-m", "bad", *how)
    assert done.code == 1
    assert "a.py:1:7" in done.err


def test_a_clean_commit_prints_nothing_and_warnings_show(repo):
    repo.commit({"a.py": "print(old)\n"})
    install(repo, "pre-commit")
    repo.write({"a.py": "print(old, 1)\n"})
    clean = repo.shell("git", "commit", "-qam", "fine")
    assert (clean.code, clean.err) == (0, "")
    repo.write({"a.py": "import os\nprint(old, 1)\n"})
    untidy = repo.shell("git", "commit", "-qam", "untidy")
    assert untidy.code == 0
    assert "warning[F401]" in untidy.err


def test_an_automatic_merge_answers_only_for_the_combination(repo):
    repo.commit({"a.py": "import os\n\n\n\n\nprint(1)\n"})
    repo.git("switch", "-c", "side")
    repo.commit({"a.py": "import os\n\n\n\n\nprint(os)\n", "theirs.py": "print(theirs)\n"})
    repo.git("switch", "main")
    repo.commit({"a.py": b"\n\n\n\nprint(1)\n"})
    install(repo, "pre-merge-commit")
    done = repo.shell("git", "merge", "--no-edit", "side")
    assert done.code != 0
    assert "Undefined name `os`" in done.err
    assert "theirs" not in done.err


def test_a_push_checks_the_pushed_commits_not_the_checkout(repo):
    repo.commit({"a.py": "print(old)\n"})
    repo.git("clone", "--bare", ".", "../remote")
    repo.git("remote", "add", "origin", "../remote")
    repo.git("switch", "-c", "feature")
    repo.commit({"a.py": "print(old)\nprint(pushed)\n"})
    repo.git("switch", "main")
    install(repo, "pre-push", "--push --only=lint")
    for target in ("feature", "feature:main"):
        done = repo.shell("git", "push", "origin", target)
        assert done.code != 0
        assert "`pushed`" in done.out
        assert "1 new error, 1 already there" in done.out


def test_past_its_budget_a_commit_goes_through_but_other_runs_wait(repo):
    repo.commit({"diffproof.toml": "commit_budget_seconds = 1\ntimeout_seconds = 3"})
    make_venv(repo.root / ".venv")
    install_program(repo.root / ".venv/bin", "ruff", "sleep 60")
    install(repo, "pre-commit")
    repo.write({"a.py": "print(missing)\n"})
    repo.git("add", "a.py")
    assert_refused(repo.run("hook", "--only=lint"), "did not finish")
    done = repo.shell("git", "commit", "-m", "slow")
    assert done.code == 0
    assert done.err.startswith("NOT CHECKED")


def test_with_nothing_staged_a_branch_is_compared_with_the_default_branch(repo):
    repo.commit({"a.py": "print(old)\n"})
    repo.git("switch", "-c", "feature")
    repo.commit({"a.py": "print(old)\nprint(early)\n"})
    repo.commit({"c.py": "x = 1\n"})
    repo.write({"scratch.py": "print(untracked)\n"})
    run = repo.run("hook", "--only=lint")
    assert run.code == 1
    assert run.out.startswith("Comparing the work tree with its merge base with main")
    assert run.out.endswith("1 new error, 1 already there\n")


def test_on_the_default_branch_the_last_commit_is_checked(repo):
    repo.commit({"a.py": "print(old)\n"})
    assert "every finding counts as new" in repo.run("hook", "--only=lint").out
    repo.commit({"a.py": "print(old)\nprint(last)\n"})
    run = repo.run("hook", "--only=lint")
    assert "the parent of its last commit" in run.out
    assert run.out.endswith("1 new error, 1 already there\n")
    repo.git("clone", "--depth=1", repo.root.as_uri(), "../shallow")
    assert_refused(repo.at("../shallow").run("hook"), "shallow", "fetch-depth: 0")
