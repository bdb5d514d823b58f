"""A line that ends in `# CODE` must get that finding, and no other line may get any."""

import re

import pytest

from tests.support import assert_refused, make_venv

PRESET = '[architecture]\npreset = "agents"\n'
CORE = {
    "core/__init__.py": "from core.base import BaseAgent as Root, BaseTool\n",
    "core/base.py": """
        from abc import ABC, abstractmethod

        class BaseAgent(ABC): ...

        class BaseTool(ABC):
            name: str
            description = "A tool"

            @abstractmethod
            async def execute(self): ...
    """,
}
CASES = {
    "ARCH001": """
        import typing
        import core
        from core import Root
        from vendor import Unknown

        Alias = Root
        class UserAgentMiddleware: ...
        class DirectAgent(Root): ...
        class DottedAgent(core.base.BaseAgent, typing.Generic[typing.AnyStr]): ...
        class AliasedAgent(Alias): ...
        class IndirectAgent(DirectAgent): ...
        class ForeignAgent(Unknown): ...
        class BuiltAgent(make_base()): ...
        class AnyAgent(typing.Protocol): ...
        class UnknownAgent(KeyError): ...
        class UserAgent(typing.NamedTuple): ...
        class LoneAgent: ...  # ARCH001
        class DictAgent(dict): ...  # ARCH001
    """,
    "ARCH002": """
        from abc import ABC
        from dataclasses import dataclass
        from core import BaseTool
        from vendor import Unknown, registered

        class ToolBox: ...
        class SearchTool(BaseTool):
            name = "search"
            def __init__(self):
                self.parameters = {}
            async def execute(self): ...
        class ChildTool(SearchTool): ...
        class HalfTool(ABC): ...
        class ForeignTool(Unknown): ...
        @registered
        class DecoratedTool: ...
        @dataclass
        class FieldTool(BaseTool):
            @property
            def parameters(self): ...
            async def execute(self): ...
        class EmptyTool: ...  # ARCH002
        class IdleTool(BaseTool):  # ARCH002
            name, parameters = "idle", {}
        class NamelessTool(BaseTool):  # ARCH002
            parameters = {}
            async def execute(self): ...
    """,
    "ARCH003": """
        import enum
        from typing_extensions import TypedDict
        from pydantic import BaseModel as Model
        from core import Root
        from states import FarState

        class Shared(Model): ...
        class ModelState(Shared): ...
        class DictState(TypedDict): ...
        class EnumState(enum.Enum): ...
        class PlainState: ...  # ARCH003
        class WorkAgent(Root):
            state: "FarState"
    """,
    "ARCH004": """
        from collections.abc import Awaitable
        from core import Root
        from vendor import to_async

        class Job:
            def run(self): ...
        class Researcher(Root):
            def run(self): ...  # ARCH004
            async def handle(self): ...
            def process(self) -> Awaitable[int]: ...
            @to_async
            def execute(self): ...
            def running(self): ...
        class ChildAgent(Researcher): ...
        class MixedAgent(Job, Root): ...  # ARCH004
    """,
    "ARCH005": """
        from core import base
        from . import sibling  # ARCH005
    """,
    "SEC001": """
        import builtins, re
        from builtins import exec as run
        from re import compile as pattern
        from helpers import evaluate

        eval("1")  # SEC001
        run("1")  # SEC001
        builtins.compile("", "", "exec")  # SEC001
        __import__("os")  # SEC001
        evaluate("1")  # SEC001
        getattr(builtins, "eval")("1")  # SEC001
        __builtins__["exec"]("1")  # SEC001
        re.compile("a"), pattern("a"), model.eval(), print(eval)
        eval("1")  # nosec
        exec("1")  # noqa: S102
        def shadowed(eval):
            def compile(): ...
            eval(), compile()
        class Node:
            def eval(self):
                return eval("1")  # SEC001
    """,
}
BESIDE = {
    "ARCH003": {"states.py": "class FarState: ...  # ARCH003\nclass SocketState: ...\n"},
    "SEC001": {"helpers.py": "evaluate = eval\n", "star.py": "from re import *\ncompile('a')\n"},
}


def assert_marked(repo):
    expected = {
        (file.relative_to(repo.root).as_posix(), number, marked[1])
        for file in repo.root.rglob("*.py")
        for number, line in enumerate(file.read_text().splitlines(), start=1)
        if (marked := re.search(r"# ([A-Z]+\d+)$", line))
    }
    findings = repo.check("--all", only="architecture").findings
    assert expected
    assert {(f["path"], f["line"], f["code"]) for f in findings} == expected


@pytest.mark.parametrize("code", CASES)
def test_rule(repo, code):
    repo.write({"diffproof.toml": PRESET, "app/a.py": CASES[code], **CORE, **BESIDE.get(code, {})})
    assert_marked(repo)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", {"SEC001": "warning"}),
        (PRESET, {"ARCH005": "warning", "ARCH001": "error", "SEC001": "error"}),
        ('[architecture]\nrules = ["ARCH001"]', {"ARCH001": "error", "SEC001": "warning"}),
        ('per_path_ignores = { "app/" = ["SEC001"], "b.py" = "*" }', {}),
    ],
)
def test_settings_turn_rules_on_and_off(repo, settings, expected):
    source = "from . import b\nclass LoneAgent: ...\neval('1')\n"
    repo.write({"diffproof.toml": settings, "app/a.py": source})
    findings = repo.check(only="architecture").findings
    assert {finding["code"]: finding["severity"] for finding in findings} == expected


def test_an_unknown_rule_is_refused(repo):
    repo.write({"diffproof.toml": '[architecture]\nrules = ["ARCH01"]'})
    assert_refused(repo.check(), "unknown rule `ARCH01`", "did you mean")


def test_ruffs_settings_excuse_a_call_and_its_finding_is_not_repeated(repo):
    settings = 'lint.select = ["S307"]\nlint.per-file-ignores = { "tools/*" = ["S307"] }'
    repo.write({"ruff.toml": settings, "tools/a.py": "eval('1')\n", "b.py": "eval('1')\n"})
    assert repo.check(only="lint,architecture").codes == ["S307"]


def test_a_teams_own_convention_follows_bases_into_installed_packages(repo):
    library = {
        "web/__init__.py": "from .views import *\nfrom web.auth import LoginRequired\n",
        "web/views.py": "class View: ...\nclass ListView(View):\n    def get(self): ...\n",
        "web/auth.py": "class LoginRequired: ...\nclass StaffOnly(LoginRequired): ...\n",
    }
    make_venv(repo.root.parent / "env", library)
    (repo.root / ".venv").symlink_to(repo.root.parent / "env")
    settings = """
        [[architecture.conventions]]
        code = "WEB1"
        subclasses_of = "web.View"
        modules = "shop.*.views"
        must_inherit = "web.LoginRequired"
        must_define = "get"
    """
    views = """
        from web import ListView, View
        from web.auth import LoginRequired, StaffOnly
        class Helper: ...
        class Orders(LoginRequired, ListView): ...
        class Refunds(StaffOnly, ListView): ...
        class Open(ListView): ...  # WEB1
        class Mute(StaffOnly, View): ...  # WEB1
    """
    other = "from web import View\nclass Health(View): ...\n"
    repo.write({"diffproof.toml": settings, "shop/cart/views.py": views, "shop/health.py": other})
    assert_marked(repo)


def test_a_changed_base_breaks_classes_in_other_files_but_old_breaches_stay_silent(repo):
    middle = "from core import Root\nclass Middle(Root): ...\n"
    leaves = "from middle import Middle\nclass LeafAgent(Middle): ...\nclass OldAgent: ...\n"
    repo.commit({"diffproof.toml": PRESET, "middle.py": middle, "leaves.py": leaves, **CORE})
    repo.replace("middle.py", "(Root)", "")
    repo.replace("leaves.py", "OldAgent", "RenamedAgent")
    [finding] = repo.check(only="architecture").findings
    assert (finding["line"], finding["cause"][0]["message"]) == (2, "Middle has different bases")


def test_an_old_missing_member_hides_no_new_one(repo):
    tool = "class ATool:\n    name = description = ''\n"
    repo.commit({"diffproof.toml": PRESET, "a.py": tool})
    repo.replace("a.py", "name = ", "")
    assert repo.check(only="architecture").errors == ["a.py:1"]


def test_a_convention_follows_a_renamed_module_and_slips_in_it_are_named(repo):
    settings = '[[architecture.conventions]]\nmodules = "s.views"\nmust_inherit = "s.base.Base"'
    files = {"s/base.py": "class Base: ...\n", "s/views.py": "class Old: ...\n"}
    repo.commit({"diffproof.toml": settings, **files})
    repo.git("mv", "s/views.py", "s/pages.py")
    assert "s.views, which is no module" in repo.check(only="architecture").notes[0]
    repo.replace("diffproof.toml", "s.views", "s.pages")
    assert repo.check(only="architecture").findings == []
    repo.replace("diffproof.toml", ".Base", ".Bse")
    assert_refused(repo.check(only="architecture"), "`s.base.Bse`, which does not exist")


def test_newer_syntax_is_read(repo):
    source = 'class BoxAgent[T]: ...\ntype X = int\nprint(f"{eval("1")}")\n'
    repo.write({"diffproof.toml": PRESET, "a.py": source})
    run = repo.check(only="syntax,architecture")
    assert (run.errors, run.notes) == (["a.py:1", "a.py:3"], [])
