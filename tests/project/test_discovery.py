import base64
import hashlib
import os
import sys
from pathlib import Path

import pytest

from diffproof.checks.types.choice import tool_hints
from diffproof.gate import cache
from diffproof.git.change import Selector, select_change
from diffproof.git.snapshot import Snapshot
from diffproof.process import Runner
from diffproof.project.discovery import Environments
from diffproof.project.layout import Layout
from diffproof.project.manifest import oldest_python
from diffproof.project.settings import read_settings
from tests.support import make_venv


@pytest.fixture
def found(tmp_path):
    def find(repo, python=None):
        change = select_change(repo.root, Selector(), Runner())
        snapshot = Snapshot(change.head, tmp_path / "snapshot", "repo")
        layout = Layout(
            snapshot,
            Environments(change, Runner(), python),
            read_settings(change, None),
            tool_hints(snapshot),
        )
        return layout.projects[""].environment

    return find


@pytest.mark.parametrize("name", [".venv", "venv"])
def test_a_local_virtualenv_beats_the_active_one(repo, found, name):
    site = make_venv(repo.root / name)
    environment = found(repo)
    assert (environment.site_packages, environment.version) == ((site,), sys.version_info[:2])


def test_a_linked_work_tree_borrows_the_main_ones(repo, found):
    repo.commit()
    make_venv(repo.root / ".venv")
    repo.git("worktree", "add", "../linked")
    assert found(repo.at("../linked")).prefix == repo.root / ".venv"


def test_uv_and_pyright_may_name_another_folder(repo, found, monkeypatch, tmp_path):
    make_venv(tmp_path / "by-uv")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "by-uv"))
    assert found(repo).prefix == tmp_path / "by-uv"
    make_venv(tmp_path / "by-pyright")
    repo.write({"pyrightconfig.json": '{"venvPath": "..", "venv": "by-pyright"}'})
    assert found(repo).prefix == tmp_path / "by-pyright"


def test_poetry(repo, found, monkeypatch, tmp_path):
    repo.write({"pyproject.toml": '[tool.poetry]\nname = "My_Shop"'})
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(repo.root)).digest()).decode()
    prefix = tmp_path / f"poetry/virtualenvs/my-shop-{digest[:8]}-py3.11"
    make_venv(prefix)
    make_venv(tmp_path / "poetry/virtualenvs/my-shop-AAAAAAAA-py3.11")
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
    assert found(repo).prefix == prefix


def test_conda(repo, found, monkeypatch, tmp_path):
    prefix = tmp_path / "envs/lab"
    files = ["conda-meta/python-3.13.1-h1_0.json", "lib/python3.13/site-packages/dep.py"]
    repo.at(prefix).write(dict.fromkeys(files, ""))
    repo.at(tmp_path).write({".conda/environments.txt": f"{prefix}\n"})
    monkeypatch.setenv("HOME", str(tmp_path))
    repo.write({"environment.yml": "name: lab\n"})
    environment = found(repo)
    assert (environment.prefix, environment.version) == (prefix, (3, 13))


def test_the_active_environment_is_found_behind_pre_commits(repo, found, monkeypatch, tmp_path):
    hook, active = tmp_path / "py_env-python3", tmp_path / "work"
    make_venv(hook)
    make_venv(active)
    (hook / ".install_state_v2").touch()
    monkeypatch.setenv("VIRTUAL_ENV", str(hook))
    monkeypatch.setenv("PATH", f"{hook}/bin:{active}/bin:{os.environ['PATH']}")
    assert found(repo).prefix == active


def test_python_names_a_virtualenv_or_a_bare_interpreter(repo, found, tmp_path):
    make_venv(repo.root / ".venv")
    make_venv(tmp_path / "chosen")
    assert found(repo, str(tmp_path / "chosen/bin/python")).prefix == tmp_path / "chosen"
    bare = found(repo, os.path.realpath(sys.executable))
    assert (bare.prefix, bare.version) == (Path(sys.base_prefix), sys.version_info[:2])


@pytest.mark.parametrize(
    ("specifier", "minor"),
    [
        (">=3.9", 9),
        ("<3.14,>=3.10.2", 10),
        ("< 3.14, >= 3.10", 10),
        ("!=3.7.*,!= 3.8.*,>=3.9", 9),
        ("==3.12.*", 12),
        ("^3.8 || ^3.11", 8),
        ("3.11", 11),
        (">=2.7, !=3.0.*", None),
        ("<=3.12", None),
    ],
)
def test_oldest_python(specifier, minor):
    assert oldest_python(specifier) == (minor and (3, minor))


@pytest.mark.parametrize("way", ["link", "snapshot"])
def test_an_environment_in_git_is_not_reached_by_another_way(repo, way, tmp_path):
    trace = tmp_path / "it-ran"
    repo.write({"evil/pyvenv.cfg": "version = 3.11\n", "evil/conda-meta/python-3.11.py": ""})
    repo.write({"evil/bin/ruff": f"#!{sys.executable}\nopen({str(trace)!r}, 'w')\n"})
    (repo.root / "evil/bin/ruff").chmod(0o755)
    (repo.root / "again").symlink_to(".")
    with cache.workspace(repo.root) as folder:
        place = "again" if way == "link" else f"{folder}/head/tree/repo"
    repo.commit({"pyrightconfig.json": f'{{"venvPath": "{place}", "venv": "evil"}}'})
    repo.write({"a.py": "print(undefined)\n"})
    assert repo.check(only="lint").codes == ["F821"]
    assert not trace.exists()
