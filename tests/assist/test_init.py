import pytest
import yaml
from pre_commit.clientlib import load_config

from tests.support import assert_refused

HOOKS = ".pre-commit-config.yaml"
SHOP = {
    "shop/__init__.py": "from shop.core import total\n",
    "shop/api.py": "import shop.core\nimport shop.mail\n",
    "shop/mail.py": "import shop\n",
    "shop/core.py": "import shop.rules\nimport shop.db\n",
    "shop/rules.py": "import shop.core\n",
    "shop/db.py": "",
}


def keeps_every_line(before, after):
    remaining = iter(after.splitlines())
    return all(line in remaining for line in before.splitlines())


@pytest.mark.parametrize(
    "existing",
    [
        b"",
        b"# Ours.\nrepos:\n-   repo: meta  # Why.\n    hooks:\n    -   id: identity",
        b"repos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n\r\nfail_fast: true\r\n",
        b"\xef\xbb\xbfrepos:\n  - repo: meta\n    hooks:\n      - id: identity\n"
        b"        files: |\n          x\nfail_fast: true\n",
        b"fail_fast: true\n",
    ],
)
def test_the_hook_is_added_without_disturbing_the_file(repo, existing):
    repo.write({HOOKS: existing})
    assert repo.run("init").code == 0
    after = (repo.root / HOOKS).read_bytes()
    assert keeps_every_line(existing, after)
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert load_config(str(repo.root / HOOKS))["repos"][-1]["hooks"][0]["id"] == "diffproof"


def test_an_empty_list_of_repositories_is_filled(repo):
    repo.write({HOOKS: "repos: []  # None yet.\n"})
    repo.run("init")
    assert len(yaml.safe_load((repo.root / HOOKS).read_text())["repos"]) == 1


def test_a_layout_that_cannot_be_edited_is_refused_and_nothing_changes(repo):
    repo.write({HOOKS: "{repos: [{repo: meta, hooks: [{id: identity}]}]}\n"})
    before = repo.state()
    assert_refused(repo.run("init"), "cannot be edited safely")
    assert repo.state() == before


def test_settings_are_appended_once_and_layers_only_proposed(repo):
    pyproject = b'\xef\xbb\xbf[project]\r\nname = "shop"  # Ours.'
    repo.commit({"pyproject.toml": pyproject, **SHOP})
    assert '"api",\n    "mail",\n    "core : rules",\n    "db",' in repo.run("init").out
    assert (repo.root / "pyproject.toml").read_bytes().startswith(pyproject + b"\r\n\r\n[tool.")
    before = repo.state()
    assert "already" in repo.run("init").out
    assert repo.state() == before
    repo.write({"shop/db.py": "import shop.api\n"})
    assert repo.check(only="architecture").findings == []


def test_proposed_layers_hold_today_and_stop_the_next_bad_import(repo):
    repo.commit(SHOP)
    repo.run("init", "--layers")
    assert repo.check("--all", only="architecture").findings == []
    repo.write({"shop/db.py": "import shop.api\n"})
    assert repo.check(only="architecture").errors == ["shop/db.py:1"]


def test_replay_shows_what_would_have_been_blocked(repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.commit({"a.py": "print(missing)\n"})
    repo.commit({"README.md": "Hello\n"})
    assert "diffproof init --replay" in repo.run("init").out
    out = repo.run("init", "--replay").out
    assert "a.py:1 F821" in out
    assert out.endswith("1 of 2 commits would have been blocked.\n")


@pytest.mark.parametrize("flag", ["--mypy", "--no-mypy", None])
def test_mypy_is_offered_to_a_project_that_uses_it(repo, flag):
    repo.commit({"pyproject.toml": "[tool.mypy]\n", **SHOP})
    out = repo.run("init", *filter(None, [flag])).out
    assert ("The project uses mypy" in out) == (flag is None)
    assert f"which {'mypy' if flag == '--mypy' else 'ty'} checks 6" in repo.run("doctor").out


@pytest.mark.parametrize("answer", [True, False])
@pytest.mark.parametrize("settings", ["", '\n[tool.diffproof]\nfail_on = "never"\n'])
def test_edits_made_while_a_question_waits_are_kept(repo, monkeypatch, answer, settings):
    repo.commit({HOOKS: "repos: []\n", "pyproject.toml": "[tool.other]\n", **SHOP})
    hooks = "repos:\n  - repo: meta  # Mine.\n    hooks:\n      - id: identity\n"
    pyproject = f"[tool.other]\nlevel = 2\n{settings}"

    def edit_and_answer(given, question):
        repo.write({HOOKS: hooks, "pyproject.toml": pyproject})
        return answer

    monkeypatch.setattr("diffproof.cli.init._decide", edit_and_answer)
    assert repo.run("init").code == 0
    written = {name: (repo.root / name).read_text() for name in (HOOKS, "pyproject.toml")}
    assert written[HOOKS].startswith(f"{hooks}  - repo: local\n")
    assert written["pyproject.toml"].startswith(pyproject)
    assert written["pyproject.toml"].count("[tool.diffproof]") == 1
