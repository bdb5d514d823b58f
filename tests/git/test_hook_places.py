"""Git tells a hook where things are from the top of the work tree, wherever the hook then goes."""

import shlex

import pytest

from tests.support import DIFFPROOF, assert_refused, install_program

HOOK = f"cd backend && exec {shlex.join(DIFFPROOF)} hook --only lint"


@pytest.mark.parametrize(
    ("place", "command"),
    [
        ("main", "commit"),
        ("main", "commit -a"),
        ("main", "commit backend/a.py"),
        ("main", "--git-dir=.git --work-tree=. commit"),
        ("main", "--git-dir=.git commit"),
        ("linked", "commit"),
        ("linked", "commit -a"),
        ("submodule", "commit"),
    ],
)
def test_a_hook_that_starts_in_a_subfolder_reads_the_commit(repo, place, command):
    repo.commit({"backend/a.py": "X = 1\n"})
    here = repo
    if place == "linked":
        repo.git("worktree", "add", "../linked")
        here = repo.at("../linked")
    elif place == "submodule":
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(repo.root), "inner")
        here = repo.at("inner")
    install_program(here.root / here.git("rev-parse", "--git-path", "hooks"), "pre-commit", HOOK)
    for text, code in (("print(lost)\n", 1), ("X = 2\n", 0)):
        here.write({"backend/a.py": text})
        if command.endswith("commit"):
            here.git("add", "backend")
        done = here.shell("git", *command.split(), "-m", "change")
        assert (done.code, "backend/a.py:1:7" in done.err) == (code, bool(code)), done.err


def test_an_index_that_does_not_exist_is_not_read_as_empty(repo, monkeypatch):
    assert repo.check("--staged", only="lint").code == 0
    repo.commit({"a.py": "X = 1\n"})
    with monkeypatch.context() as patch:
        patch.setenv("GIT_INDEX_FILE", "elsewhere")
        assert_refused(repo.run("hook"), "elsewhere does not exist", "GIT_INDEX_FILE")
    (repo.root / ".git/index").unlink()
    assert_refused(repo.check("--staged"), "index does not exist", "git reset")
    assert repo.check("--all", "--head=HEAD", only="lint").code == 0
