"""A language server must answer as the command line does, whatever it was asked before."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest

from diffproof.checks.types.check import ask
from diffproof.checks.types.program import programs_of
from diffproof.checks.types.server import connection, pool
from diffproof.checks.warm import Warm
from diffproof.errors import DiffproofError, RunCancelledError
from diffproof.gate.preparation import open_job
from diffproof.git.change import Selector, select_change
from diffproof.process import Budget, Runner
from diffproof.project.settings import read_settings
from tests.support import make_venv

TOOLS = ["pyright", "ty"]


class Asker:
    def __init__(self, repo):
        self.repo = repo
        self.warm = Warm()

    @contextmanager
    def job(self):
        runner = Runner()
        change = select_change(self.repo.root, Selector(), runner)
        with open_job(change, read_settings(change, None), None, runner) as job:
            yield replace(job, kept=self.warm, is_warm=True)

    def findings(self, *files, base=False, exhaustive=False):
        with self.job() as job:
            job = replace(job, exhaustive=exhaustive)
            programs = programs_of(job.bases[0] if base else job.head, files)
            return [finding for program in programs for finding in ask(job, program)]

    def lines(self, *files, base=False):
        return sorted({finding.line for finding in self.findings(*files, base=base)})


def servers(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if {"--stdio", "server"} & set(child.cmdline())]


@pytest.fixture
def asker(repo):
    asker, others = Asker(repo), set(psutil.Process().children())
    yield asker
    asker.warm.close()
    assert others.issuperset(psutil.Process().children())


def choose(tool):
    return {"diffproof.toml": f'[type_checking]\ntool = "{tool}"\n'}


@pytest.mark.parametrize("tool", TOOLS)
def test_answers_follow_every_kind_of_change(repo, asker, tool):
    use = """
        from shop import price
        import shop.later
        from extra.deep import thing
        import test_helpers
        text: str = price()
        number: int = thing
    """
    files = {
        "shop/__init__.py": "from shop.middle import *\n",
        "shop/middle.py": "from shop.core import price as price\n",
        "shop/core.py": "def price() -> str:\n    return ''\n",
        "use.py": use,
    }
    repo.commit(files | choose(tool))
    assert asker.lines("use.py") == [2, 3, 4]
    [server] = servers()
    steps = [
        ({"shop/core.py": "def price() -> int:\n    return 11\n"}, [2, 3, 4, 5]),
        ({"shop/later.py": ""}, [3, 4, 5]),
        ({"shop/core.pyi": "def price() -> str: ...\n"}, [3, 4]),
        ({"extra/__init__.py": "", "extra/deep.py": "thing: str = ''\n"}, [4, 6]),
        ({"extra/deep.py": None, "extra/deep/__init__.py": "thing: int = 1\n"}, [4]),
        ({"test_helpers.py": ""}, []),
        ({"shop/core.pyi": None, "shop/later.py": None}, [2, 5]),
    ]
    for change, expected in steps:
        repo.write(change)
        assert asker.lines("use.py") == expected, change
    assert asker.lines("use.py", base=True) == [2, 3, 4]
    assert asker.findings("use.py") == asker.findings("use.py", exhaustive=True)
    assert servers() == [server]


@pytest.mark.parametrize("tool", TOOLS)
def test_findings_are_those_of_the_command_line(repo, asker, tool):
    source = """
        import os, dep, absent
        from typing import overload, reveal_type
        from linked import value
        def f(unused: int, text: str | None):
            print("😀", chr("é"), text.upper(), dep.take(""), max(), value.nope)
            reveal_type(text)
            if isinstance(unused, str):
                print(never)
            unused == 1
            return
            print(unreachable)
        class A(dep.Base):
            def run(self, other: str) -> None: ...
        def broken(:
    """
    dep = "def take(n: int): ...\nclass Base:\n    def run(self) -> int: ...\n"
    make_venv(repo.root / ".venv", {"dep.py": dep})
    (repo.root / "linked.py").symlink_to("real.py")
    files = {"a.py": source, "bin/tool": "#!/usr/bin/python3\nlen()\n", "real.py": "value = 1\n"}
    repo.commit(files | choose(tool) | {".gitignore": ".venv\n"})
    asker.findings("a.py")
    repo.write({"real.py": "value = ''\n"})
    findings = asker.findings("a.py", "bin/tool")
    assert len(findings) > 8 and servers()
    assert findings == asker.findings("a.py", "bin/tool", exhaustive=True)


def test_what_pyright_met_on_the_way_does_not_linger_or_hide(repo, asker):
    """It reads b.py for a.py's sake, and c.py for a library's, before either is asked about."""
    make_venv(repo.root / ".venv", {"plugin.py": "from c import z as z\n"})
    files = {
        "a.py": "from b import x\nfrom plugin import z\nprint(x.real, z.real)\n",
        "b.py": "from lib import f\nx = f(1)\n",
        "c.py": "z = len()\n",
        "lib.py": "def f() -> int: ...\n",
    }
    repo.commit(files | {".gitignore": ".venv\n"} | choose("pyright"))
    assert asker.lines("a.py") == []
    repo.write({"lib.py": "def f(n) -> int: ...\n"})
    assert (asker.lines("b.py"), asker.lines("c.py")) == ([], [1])

    repo.write({"test_new.py": "import a\nlen()\n"})
    assert asker.lines("test_new.py") == [2]
    repo.write({"a.py": "import test_new\n"})
    assert asker.lines("a.py") == []


def test_a_new_package_or_new_settings_replace_the_server(repo, asker):
    site = make_venv(repo.root / ".venv")
    files = {"a.py": "import dep\nlen()\n", ".gitignore": ".venv\n"}
    repo.commit(files | choose("ty") | {"pyproject.toml": "[project]\nname = 'a'\nversion = '1'\n"})
    assert asker.lines("a.py") == [1, 2]
    first = servers()
    repo.replace("pyproject.toml", "'1'", "'2'")
    assert (asker.lines("a.py"), servers()) == ([1, 2], first)
    (site / "dep.py").touch()
    assert asker.lines("a.py") == [2]
    quiet = "[tool.ty.rules]\nmissing-argument = 'ignore'"
    repo.replace("pyproject.toml", "[project]", f"{quiet}\n[project]")
    assert asker.lines("a.py") == []
    [last] = servers()
    assert (asker.lines("a.py", base=True), servers()) == ([2], [last])


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_server_that_dies_or_hangs_is_not_waited_for(repo, asker, monkeypatch, fault):
    repo.commit({"a.py": "len()\n"} | choose("ty"))
    asker.lines("a.py")
    [server] = servers()
    monkeypatch.setattr(connection, "STALL_SECONDS", 0.5)
    server.suspend()
    request = connection.Connection.request

    def request_and_fail(*arguments):
        server.send_signal(fault)
        return request(*arguments)

    monkeypatch.setattr(connection.Connection, "request", request_and_fail)
    repo.write({"a.py": "#" * 200_000 + "pass\nlen()\n"})  # More than a pipe holds.
    assert (asker.lines("a.py"), servers()) == ([2], [])


def test_a_run_that_gives_up_leaves_the_server_to_the_next(repo, asker):
    repo.commit({"a.py": "len()\n"} | choose("ty"))
    asker.lines("a.py")
    [server] = servers()
    server.suspend()
    with asker.job() as job, pytest.raises(RunCancelledError):
        job = replace(job, runner=Runner())
        job.runner.budget = Budget(1)
        ask(job, *programs_of(job.head, ["a.py"]))
    server.resume()
    repo.write({"a.py": "pass\nlen()\n"})
    assert (asker.lines("a.py"), servers()) == ([2], [server])


def test_closed_files_stay_fresh_and_many_changes_start_pyright_anew(repo, asker, monkeypatch):
    monkeypatch.setattr("diffproof.checks.types.server.server._MOST_OPEN", 2)
    monkeypatch.setattr("diffproof.checks.types.pyright.server._MOST_ANNOUNCED", 2)
    users = {f"{name}.py": "from lib import f\nf()\n" for name in "abcde"}
    repo.commit(users | {"lib.py": "def f(): ...\n"} | choose("pyright"))
    assert asker.findings(*users) == []
    first = servers()
    repo.write({"lib.py": "def f(n): ...\n"})
    assert (len(asker.findings(*users)), servers()) == (5, first)
    repo.write({"a.py": "", "b.py": "", "c.py": ""})
    assert len(asker.findings(*users)) == 2 and servers() not in ([], first)


def test_the_number_of_servers_is_capped(repo, asker, monkeypatch):
    monkeypatch.setattr(pool, "MOST_SERVERS", 1)
    files = {f"{name}/a.py": "len()\n" for name in "xy"}
    settings = {f"{name}/pyproject.toml": "[tool.ty]\n" for name in "xy"}
    repo.commit(files | settings | choose("ty"))
    assert len(asker.findings(*files)) == 2
    [first] = servers()
    assert asker.lines("y/a.py") == [1]
    [second] = servers()
    assert first != second


def test_pyrights_identity_follows_its_settings_and_nothing_else(repo, asker):
    def same_on_both_sides():
        with asker.job() as job:
            return len({programs_of(side, ["a.py"])[0].checker.identity for side in job.sides}) == 1

    repo.commit({"a.py": "", "pyproject.toml": "[project]\nversion = '1'\n[tool.pyright]\n"})
    repo.replace("pyproject.toml", "'1'", "'2'")
    assert same_on_both_sides()
    repo.replace("pyproject.toml", "pyright]", "pyright]\nreportCallIssue = false")
    assert not same_on_both_sides()


def test_a_server_ends_with_its_parent_even_if_neither_can_react(tmp_path):
    script = """if True:
        import sys
        from diffproof.checks.types.server.child import Child
        child = Child([sys.executable, "-c", "import time; time.sleep(600)", "server"], ".", {})
        print(flush=True)
        sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as parent:
        parent.stdout.readline()
        [server] = servers(parent.pid)
        os.kill(parent.pid, signal.SIGKILL)
    while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
        assert not psutil.wait_procs([server], timeout=30)[1] or server.status() == "zombie"


def test_ty_follows_a_neighbouring_project_and_checks_what_its_settings_select(repo, asker):
    use = "from shared import f\nf()\nlen()\n"
    asked = ["app/a.py", "app/dist/b.py", "app/.hidden/c.py"]
    files = {
        "lib/pyproject.toml": "[project]\nname = 'shared'\n",
        "lib/shared.py": "def f(): ...\n",
        "app/pyproject.toml": "[project]\nname = 'app'\n[tool.ty.src]\nexclude = ['!dist']\n",
    }
    repo.commit(files | dict.fromkeys(asked, use) | choose("ty"))
    assert len(asker.findings(*asked)) == 3
    repo.write({"lib/shared.py": "def f(n): ...\n"})
    assert len(asker.findings(*asked)) == 6 and servers()


def test_settings_that_ty_rejects_are_not_replaced_by_its_defaults(repo, asker):
    repo.commit({"a.py": "x = 1\n", "ty.toml": "no-such-key = 1\n"} | choose("ty"))
    with pytest.raises(DiffproofError, match="no-such-key"):
        asker.findings("a.py")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_server_answers_for_files_that_its_tool_skips_by_default(repo, asker, tool):
    users = [".github/scripts/a.py", ".b.py", "node_modules/c.py", "venv/site-packages/d.py"]
    files = dict.fromkeys(users, "from lib import f\nf()\n") | {"venv/pyvenv.cfg": ""}
    repo.commit(files | {"lib.py": "def f(): ...\n"} | choose(tool))
    repo.write({".ignore": "*\n"})
    assert asker.findings(*users) == []
    [server] = servers()
    repo.write({"lib.py": "def f(n): ...\n"})
    assert {finding.path for finding in asker.findings(*users)} == set(users)
    assert (asker.findings(*users, base=True), servers()) == ([], [server])
