"""The hook's short cut for a commit that holds nothing of ours."""

import sys

import pytest

from diffproof.cli.glance import KNOWN_CHECKS, has_nothing_to_check
from diffproof.finding import CHECK_NAMES
from tests.made_up_keys import GITHUB
from tests.support import install_program

FILES = {"a.py": "print(old)\n", "README.md": "", "settings.yaml": "", "pyproject.toml": ""}
LIST_IMPORTS = (
    "import sys; before = set(sys.modules); from diffproof.cli.main import main;"
    "code = main(['hook', '--only', 'lint,type']); print(*set(sys.modules) - before); exit(code)"
)


@pytest.fixture
def committing(repo, monkeypatch):
    repo.commit(FILES)
    repo.write({"README.md": "new"})
    repo.git("add", "-A")
    monkeypatch.chdir(repo.root)
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert has_nothing_to_check([])
    return repo


def test_a_commit_without_python_imports_almost_nothing(repo):
    repo.commit(FILES)
    hook = f'exec {sys.executable} -c "{LIST_IMPORTS}"'
    install_program(repo.root / ".git/hooks", "pre-commit", hook)
    repo.write({"README.md": "new", "a.py": "print(left_out)\n"})
    done = repo.shell("git", "commit", "-qm", "words", "README.md")
    imported = set(done.err.split())
    assert done.code == 0
    assert "diffproof.cli.glance" in imported
    assert not imported & {"argparse", "dataclasses", "pathlib", "typing", "diffproof.process"}
    assert repo.shell("git", "commit", "-qam", "code").code == 1


@pytest.mark.parametrize(
    "files",
    [
        {"b.py": ""},
        {"a.py": None, "a.txt": FILES["a.py"]},
        {"b.pyi": ""},
        {"bin/script": "#!/usr/bin/env python\n"},
        {"study.ipynb": ""},
        {"pyrightconfig.json": "{}"},
        {"quick.so": ""},
        {"requirements/dev.txt": ""},
        {"sub/ruff.toml": ""},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_file_that_may_matter_takes_the_full_run(committing, files):
    committing.write(files)
    committing.git("add", "-A")
    assert not has_nothing_to_check([])


def test_other_tools_settings_matter_only_once_ours_name_them(committing):
    committing.write({"web/package.json": "{}", "conf/base.toml": "", "Cargo.toml": ""})
    committing.git("add", "-A")
    assert has_nothing_to_check([])
    committing.commit({"ruff.toml": 'extend = "conf/base.toml"'})
    committing.write({"conf/base.toml": "lint.select = ['ALL']", "Cargo.toml": "[package]"})
    committing.git("add", "-A")
    assert not has_nothing_to_check([])


@pytest.mark.parametrize("mode", ["100755", "120000", "160000"])
def test_so_does_a_script_a_link_or_a_submodule_on_either_side(committing, mode):
    committing.git("config", "diff.ignoreSubmodules", "all")
    committing.write({"script": "#!/usr/bin/env python\n"})
    blob = committing.git("hash-object", "-w", "script")
    committing.git("update-index", "--add", "--cacheinfo", f"{mode},{blob},odd.thing")
    assert not has_nothing_to_check([])
    committing.git("commit", "-m", "add")
    committing.git("update-index", "--add", "--cacheinfo", f"100644,{blob},odd.thing")
    assert not has_nothing_to_check([])


def test_pyrights_settings_may_extend_a_file_of_any_name(committing, monkeypatch):
    committing.commit({"sub/pyrightconfig.json": '{"extends": "../base.conf"}', "base.conf": "{}"})
    committing.write({"base.conf": '{"strict": ["."]}'})
    committing.git("add", "-A")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert not has_nothing_to_check([])


def test_only_flags_that_are_plainly_in_order_pass(committing):
    assert KNOWN_CHECKS == CHECK_NAMES
    config = ["--config", "settings.yaml"]
    assert has_nothing_to_check([*config, "--only=lint", f"--python={sys.executable}"])
    for flags in ("--push", "--verbose", "-h", "--only", "--only=typo", "--python=no", "--x=1"):
        assert not has_nothing_to_check([flags])
    committing.write({"settings.yaml": "fail_on: never"})
    committing.git("add", "-A")
    assert not has_nothing_to_check(config)


@pytest.mark.parametrize("variable", ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_REMOTE_NAME"])
def test_a_push_is_not_judged_by_the_index(committing, monkeypatch, variable):
    monkeypatch.setenv(variable, "main")
    assert not has_nothing_to_check([])


def test_nor_is_a_run_with_nothing_staged_or_a_first_commit(committing, monkeypatch):
    committing.commit()
    assert has_nothing_to_check([])
    monkeypatch.delenv("GIT_INDEX_FILE")
    assert not has_nothing_to_check([])
    committing.git("checkout", "--orphan", "fresh")
    assert not has_nothing_to_check([])


def test_a_merge_that_brings_no_python_agrees_with_the_full_run(repo, monkeypatch):
    repo.commit(FILES)
    repo.git("switch", "-c", "side")
    repo.commit({"README.md": "theirs"})
    repo.git("switch", "main")
    repo.commit({"b.py": "print(ours)\n", "study.ipynb": "{}"})
    repo.git("merge", "--no-commit", "side")
    monkeypatch.chdir(repo.root)
    assert has_nothing_to_check([])
    full = repo.check("--staged", only="lint")
    assert (full.code, full.findings, full.notes) == (0, [], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_new_key_in_any_text_takes_the_full_run_and_an_old_one_does_not(committing, encoding):
    committing.write({".env": f"A={GITHUB}\n".encode(encoding), ".gitattributes": "* -diff\n"})
    committing.git("add", "-A")
    assert not has_nothing_to_check([])
    assert committing.run("hook", "--only=architecture").code == 1
    committing.commit()
    committing.write({".env": None, "prod.yaml": f"b: 1\na: {GITHUB}\n"})
    committing.git("add", "-A")
    assert has_nothing_to_check([])


def test_images_and_scripts_in_other_languages_pass_at_once(committing):
    image = b"\x89PNG\0\0" + bytes(3_000_000) + GITHUB.encode()
    committing.write({"a.png": image, "Dockerfile": "FROM python\n", "LICENSE": "", "z.md": "z"})
    install_program(committing.root, "run.sh", "exec python a.py")
    committing.git("add", "-A")
    assert has_nothing_to_check([])
    committing.write({"z.md": GITHUB})
    committing.git("add", "-A")
    assert not has_nothing_to_check([])
