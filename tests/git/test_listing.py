"""Trees that are read as differences must equal git's full listings."""

from diffproof.git import listing
from diffproof.git.change import Selector, select_change
from diffproof.git.repository import Repository
from diffproof.git.tree import changed_paths
from diffproof.process import Runner


def test_a_tree_read_from_a_baseline_equals_the_full_listing(repo):
    names = ["same.py", "edited.py", "gone.py", "moved.py", "mode", "link", "folder", "again.py"]
    repo.write({name: name for name in names})
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.git("commit", "-m", "first")
    base = repo.git("rev-parse", "HEAD")
    repo.git("config", "diff.ignoreSubmodules", "all")
    repo.write({"edited.py": "2", "gone.py": None, "folder": None, "link": None})
    repo.write({"folder/é\tb.py": "", "a\nb.py": "new"})
    (repo.root / "link").symlink_to("same.py")
    (repo.root / "mode").chmod(0o755)
    repo.git("mv", "moved.py", "arrived.py")
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'2' * 40},vendor")
    repo.write({"promised.py": "x", "empty.py": "", "same.py": "unstaged"})
    repo.git("rm", "--cached", "again.py")
    repo.git("add", "--intent-to-add", "promised.py", "empty.py", "again.py")
    repository = Repository.find(repo.root, Runner())
    baseline = listing.Baseline(repository, base)

    index = listing.index_tree(repository, baseline)
    assert list(index.items()) == list(listing.index_tree(repository).items())
    assert listing.work_tree(repository, baseline) == listing.work_tree(repository)
    assert changed_paths(listing.commit_tree(repository, base), index) == {
        *names[1:],
        *("arrived.py", "folder/é\tb.py", "a\nb.py", "vendor"),
    }
    repo.git("commit", "-m", "second")
    assert list(listing.commit_tree(repository, "HEAD", baseline).items()) == list(index.items())
    assert list(listing.commit_tree(repository, "HEAD").items()) == list(index.items())


def test_a_staged_change_takes_five_git_calls(repo, monkeypatch):
    repo.commit({"shop/a.py": ""})
    runner, calls = Runner(), []
    run = runner.run
    monkeypatch.setattr(runner, "run", lambda *args, **more: calls.append(1) or run(*args, **more))
    change = select_change(repo.root / "shop", Selector(staged=True), runner)
    assert change.repository.main_work_tree() == repo.root
    assert len(calls) == 5


def test_a_linked_work_tree_may_have_a_line_break_in_its_name(repo):
    head = repo.commit({"a.py": ""})
    repo.git("worktree", "add", "--detach", "../two\nlines")
    linked = repo.root.with_name("two\nlines")
    repository = Repository.find(linked, Runner())
    assert (repository.root, repository.main_work_tree()) == (linked, repo.root)
    assert repository.parents_of_next_commit() == [head] == [repository.commit(":/change")]
