"""Where many files import a change, ty says which of them it affects."""

import psutil
import pytest

from diffproof.checks.types.differences import FEW_IMPORTERS
from diffproof.checks.types.server.child import ServerError
from diffproof.checks.types.ty.server import TyServer
from diffproof.checks.warm import Warm
from diffproof.gate.options import Options
from diffproof.gate.run import run_gate
from diffproof.git.change import Selector
from diffproof.process import Runner
from tests.support import notebook

LIBRARY = "def price() -> int:\n    return 1\n\n\ndef label() -> str:\n    return ''\n"
CALL = "from lib import price\n\nprice()\n"
# Each has an old error, and no use for `price`.
BYSTANDERS = {f"by_{n}.py": "from lib import label\n\nlabel(1)\n" for n in range(FEW_IMPORTERS)}
PROJECT = {"lib.py": LIBRARY, "app.py": CALL, **BYSTANDERS}


@pytest.fixture
def warm():
    kept = Warm()
    yield kept
    kept.close()


def check(repo, warm=None):
    """The files with a new error, and those that were in scope."""
    result = run_gate(repo.root, Selector(), Options(only=["type"]), Runner(), warm)
    assert result.verdict != "incomplete"
    return sorted(finding.path for finding in result.findings), dict(result.checks[0].reasons)


def test_only_files_whose_findings_differ_are_in_scope(repo):
    repo.commit(PROJECT)
    repo.replace("lib.py", "price()", "price(item)")
    others = set(psutil.Process().children())
    assert check(repo) == (
        ["app.py"],
        {"lib.py": "it changed", "app.py": "the change alters what ty finds in it"},
    )
    assert others.issuperset(psutil.Process().children())


def test_no_kind_of_file_is_passed_over(repo):
    users = dict.fromkeys(
        [".github/a.py", ".b.py", "node_modules/c.py", "dist/d.py", "venv/e.py", "é 1%20/f.py"],
        CALL,
    )
    users |= {
        "bin/tool": f"#!/usr/bin/env python3\n{CALL}",
        "window.pyw": CALL,
        "study.ipynb": notebook(CALL),
        "inner/ty.toml": "",
        "inner/g.py": CALL,
        "own/pyproject.toml": "[project]\nname = 'own'\n",
        "own/h.py": CALL,
    }
    repo.commit(PROJECT | users | {".ignore": "*\n", "venv/pyvenv.cfg": ""})
    repo.replace("lib.py", "price()", "price(item)")
    expected = {"app.py", *users} - {"inner/ty.toml", "own/pyproject.toml"}
    assert check(repo)[0] == sorted(expected)


def test_a_warm_server_answers_each_change_as_a_new_one_does(repo, warm):
    repo.commit(PROJECT)
    steps = [
        ({"lib.py": LIBRARY + "RATE = 1\n"}, []),  # It has no news at all.
        ({"lib.py": LIBRARY.replace("price()", "price(item)")}, ["app.py"]),
        ({"lib.py": LIBRARY + "RATE = 2\n"}, []),
        ({"lib.pyi": "def label() -> str: ...\n"}, ["app.py"]),
        ({"lib.py": LIBRARY + "RATE = 3\n", "lib.pyi": None, "app.py": None}, []),
        ({"lib.py": "def label() -> str: ...\n", "later.py": CALL}, ["later.py"]),
    ]
    for change, broken in steps:
        repo.write(change)
        found = check(repo, warm)
        assert found[0] == broken, change
        assert check(repo, warm) == check(repo) == found
        if not broken:
            repo.commit()


def test_without_the_servers_report_every_importer_is_checked(repo, monkeypatch):
    def fail(*_):
        raise ServerError("it died")

    monkeypatch.setattr(TyServer, "report", fail)
    repo.commit(PROJECT)
    repo.replace("lib.py", "price()", "price(item)")
    broken, scope = check(repo)
    assert (broken, scope.keys()) == (["app.py"], PROJECT.keys())


def test_an_edit_that_no_importer_can_see_brings_in_none(repo):
    repo.commit(PROJECT)
    repo.replace("lib.py", "return 1", "return 2")
    assert check(repo) == ([], {"lib.py": "it changed"})


def test_a_module_of_which_only_the_stub_is_left_breaks_its_importers(repo):
    repo.commit(PROJECT | {"lib.pyi": "def price() -> int: ...\ndef label() -> str: ...\n"})
    repo.write({"lib.py": None})
    assert check(repo)[0] == sorted(["app.py", *BYSTANDERS])
