"""Whatever has happened to the cache, the answer is that of an empty one."""

import os
import shutil
from contextlib import closing

import pytest

from diffproof.checks.types import check
from diffproof.checks.warm import Warm
from diffproof.gate.options import Options
from diffproof.gate.run import run_gate
from diffproof.git.change import Selector
from diffproof.process import Runner
from tests.support import make_venv

ERRORS = ["use.py:3", "use.py:4"]


def remove_links(cache):
    for path in list(cache.rglob("*")):
        if path.is_symlink():
            path.unlink()


def truncate_files(cache):
    for path in cache.rglob("*"):
        is_record = path.name == "manifest" or path.suffix == ".contents"
        if path.is_file() and not path.is_symlink() and not is_record:
            status = path.stat()
            os.truncate(path, status.st_size // 2)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def put_files_for_folders(cache):
    [workspace] = cache.glob("workspaces/*/")
    for path in workspace.glob("*/"):
        shutil.rmtree(path)
        path.touch()


@pytest.fixture
def cache(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "cache"))
    make_venv(repo.root / ".venv", {"dep/__init__.py": "def go(a: int): ...\n", "dep/py.typed": ""})
    repo.commit({".gitignore": ".venv\n", "own.py": "def go(a: int): ...\n"})
    repo.write({"use.py": "import dep\nimport own\ndep.go()\nown.go()\n"})
    return tmp_path / "cache"


@pytest.mark.parametrize("tool", ["ty", "pyright", "mypy"])
def test_damage_between_runs_is_repaired(repo, cache, tool):
    repo.write({"diffproof.toml": f"type_checking.tool = '{tool}'\n"})
    assert repo.check(only="type").errors == ERRORS
    for damage in (remove_links, truncate_files, put_files_for_folders):
        damage(cache)
        assert repo.check("--exhaustive", only="type").errors == ERRORS, damage.__name__


def test_damage_during_a_run_is_no_pass_and_is_not_remembered(repo, cache, monkeypatch):
    repo.write({"use.py": "import own\n\n\nown.go()\n"})
    ask = check.ask

    def ask_after_damage(job, program):
        (program.side.snapshot.root / "own.py").write_text("def go(): ...\n")
        return ask(job, program)

    with monkeypatch.context() as patch:
        patch.setattr(check, "ask", ask_after_damage)
        assert repo.check(only="type").code == 2
    assert repo.check(only="type").errors == ["use.py:4"]


@pytest.mark.parametrize("damage", [remove_links, truncate_files])
def test_a_server_does_not_answer_from_damaged_files(repo, cache, damage):
    def errors():
        result = run_gate(repo.root, Selector(), Options(only=("type",)), Runner(), warm)
        return [f"{finding.path}:{finding.line}" for finding in result.findings]

    with closing(Warm()) as warm:
        repo.write({"use.py": "X = 1\n"})
        assert errors() == []
        damage(cache)
        repo.write({"use.py": "import dep\nimport own\ndep.go()\nown.go()\n"})
        assert errors() == ERRORS
