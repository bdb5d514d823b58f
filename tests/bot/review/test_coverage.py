"""Which changed statements the tests ran, and which mutants they notice, in real reviews."""

import sys

import pytest

from tests.bot.review.test_unittest import DJANGO
from tests.bot.rig.reviews import SHOP, review, said

pytestmark = pytest.mark.usefixtures("bubblewrap")

AMPLE = "coverage.budget_seconds = 300\n"
NO_MUTANTS = {"diffproof.toml": "coverage.mutants = 0\n"}
POSTAGE = """
    def postage(cents):
        if cents >= 4250:
            return 0
        return 499
"""


def places(run, code):
    found = (finding for finding in run.findings if finding["code"] == code)
    return [(finding["path"], finding["line"], finding["end_line"]) for finding in found]


def test_unrun_statements_inform_and_lines_are_seen_wherever_they_run(repo):
    repo.commit(SHOP | NO_MUTANTS | {"pytest.ini": "[pytest]\npython_files = test_*.py plugin.py"})
    repo.write(
        {
            "shop/far.py": '''
                """Its docstring and its future import must stay first."""
                from __future__ import annotations
                import os

                def on_a_thread(): return 1

                def in_a_child():
                    """So must this."""
                    print(2, flush=True)
                    os._exit(0)

                def in_a_fork():
                    os._exit(3)

                class Farewell:
                    def __del__(self):
                        os.write(1, b"bye")

                def partly(rows, more: Undefined = None):
                    for row in rows:
                        if row:
                            total = sum(
                                row
                            )
                            return total
                    return None
            ''',
            "shop/plugin.py": "def rewritten():\n    assert True\n\ndef left():\n    return 1\n",
            "shop/unused.py": "import os\n\ndef home():\n    return os.getcwd()\n",
            "tool.py": "print(4)\n",
            "tests/test_far.py": """
                import os, subprocess, sys, threading
                from shop import far, plugin

                def output(*words):
                    return subprocess.check_output([sys.executable, *words], env={}).strip()

                def test_nothing_shows():
                    assert sys.gettrace() is None
                    assert far.__doc__.startswith("Its") and far.in_a_child.__doc__
                    assert far.partly([[]]) is None
                    plugin.rewritten()

                def test_elsewhere():
                    (thread := threading.Thread(target=far.on_a_thread)).start()
                    thread.join()
                    assert output("-c", "from shop import far; far.in_a_child()") == b"2"
                    assert output("-c", "from shop import far; last = far.Farewell()") == b"bye"
                    assert output("tool.py") == b"4"
                    os.waitpid(os.fork() or far.in_a_fork(), 0)
            """,
        }
    )
    repo.git("add", "-A")
    run = review(repo, only="test,coverage")
    assert (run.code, run.json["tests"]["failed"]) == (0, 0)
    assert places(run, "COV001") == [
        ("shop/far.py", 22, 25),
        ("shop/plugin.py", 5, 5),
        ("shop/unused.py", 1, 4),
    ]
    assert run.findings[0]["message"] == "No test runs these 2 changed statements in partly()"
    assert {finding["severity"] for finding in run.findings} == {"info"}
    assert "Left out tool.py, which ran as a script" in said(run)


def test_cached_bytecode_hides_no_line_and_a_copy_gives_no_finding(repo):
    setup = "python -m compileall -q . && mkdir copy && cp shop/other.py copy/"
    repo.commit(SHOP | {"diffproof.toml": f"coverage.mutants = 0\nsandbox.setup = {setup!r}\n"})
    repo.replace("shop/cart.py", "sum(prices)", "sum(prices, 0)")
    test = "import sys\nsys.path.append('copy')\nimport other\ndef test_it(): assert other.N\n"
    repo.write({"shop/other.py": "N = 1\n", "tests/test_other.py": test})
    repo.git("add", "-A")
    run = review(repo, only="coverage")
    assert (run.findings, run.statuses["coverage"]) == ([], "ran")
    assert "Left out shop/other.py," in said(run)


def test_only_the_mutant_that_no_test_notices_is_reported(repo):
    repo.commit(SHOP | {"diffproof.toml": AMPLE})
    repo.write(
        {
            "shop/rules.py": """
                import os

                def postage(cents):
                    return 0 if cents >= 4250 else 499

                def is_adult(age):
                    return age >= 18

                def drain(rows):
                    while rows:
                        rows.pop()

                def is_open(hour):
                    return hour < 17

                def leave(code):
                    return code <= 0

                def is_cheap(cents):
                    return cents < 100

                def is_long(text):
                    return len(text) > 3

                def is_late(hour):
                    return hour > 22

                IS_LATE_AT_TEN = is_late(22)
            """,
            "tests/test_rules.py": """
                import os, subprocess, sys
                import pytest
                from shop import rules

                seen = []

                @pytest.mark.parametrize("cents, due", [(100, 499), (5000, 0)])
                def test_postage(cents, due):
                    assert rules.postage(cents) == due

                def test_far_from_the_boundary():
                    assert rules.is_adult(40)

                def test_on_the_boundary():
                    assert rules.is_adult(18)

                def test_the_mutant_hangs():
                    rules.drain([1])

                def test_in_a_child():
                    code = "from shop import rules; assert not rules.is_open(17)"
                    subprocess.run([sys.executable, "-c", code], check=True)

                def test_the_mutant_ends_the_interpreter():
                    rules.leave(0) or os._exit(0)

                @pytest.fixture(scope="module")
                def cheap():
                    return rules.is_cheap(100)

                def test_sets_it_up(cheap):
                    seen.append(cheap)

                def test_asserts_it(cheap):
                    assert not cheap

                def test_runs_it_again():
                    assert rules.is_late(23)

                def test_asserts_what_the_import_made():
                    assert not rules.IS_LATE_AT_TEN

                def test_needs_an_earlier_test():
                    assert seen and rules.is_long("abcdef")
            """,
        }
    )
    repo.git("add", "-A")
    run = review(repo, only="coverage")
    [finding] = run.findings
    assert (run.code, finding["code"], finding["line"], finding["column"]) == (0, "COV002", 4, 17)
    assert finding["message"] == (
        "All 2 tests that run this line still pass with `cents > 4250` in place of "
        "`cents >= 4250`\nRun by tests/test_rules.py::test_postage"
    )
    assert "Could not judge 2 mutants, at shop/rules.py:20, shop/rules.py:23." in said(run)


def test_a_setting_makes_findings_block_and_they_can_be_ignored_and_keep_their_identity(repo):
    repo.commit(SHOP | {"diffproof.toml": f"{AMPLE}coverage.block = true\n"})
    repo.replace("shop/cart.py", "return sum(prices)", "return sum(p for p in prices if p > 0)")
    repo.replace(
        "shop/cart.py",
        "    return prices[0]",
        "    if not prices:\n        return -1\n    return prices[0]",
    )
    run = review(repo, only="coverage")
    assert (run.code, run.errors) == (1, ["shop/cart.py:2", "shop/cart.py:7"])
    repo.replace("shop/cart.py", "def total", "# Moved down.\ndef total")
    repo.replace("shop/cart.py", "return -1", "return -1  # diffproof: ignore[COV001]")
    [finding] = review(repo, only="coverage").findings
    assert finding["fingerprint"] == run.findings[0]["fingerprint"]


def test_a_used_up_budget_is_said_and_allows_a_pass(repo):
    repo.commit(SHOP | {"diffproof.toml": "coverage.budget_seconds = 0.000001\n"})
    repo.replace("shop/cart.py", "sum(prices)", "sum(p for p in prices if p > 0)")
    run = review(repo, only="coverage")
    assert (run.code, run.findings) == (0, [])
    assert "The time ran out for 1 of 1 mutant." in said(run)


def test_a_secret_in_a_mutant_is_not_shown(repo):
    repo.commit(SHOP | {"diffproof.toml": AMPLE})
    line = "password = 'Zq8\\x41w3Lm9Xv2Tk7' if len(prices) > 9 else ''\n    return sum(prices)"
    check = "return sum(prices) if prices or dict(password='Zq8\\x41w3Lm9Xv2Tk7') else 0"
    repo.replace("shop/cart.py", "return sum(prices)", line.replace("return sum(prices)", check))
    run = review(repo, only="coverage")
    assert places(run, "COV002")
    assert "Lm9Xv2" not in run.out


def test_nothing_is_called_unrun_when_the_tests_did_not_reach_their_end(repo):
    repo.commit(SHOP | {"tests/test_a.py": "import os\ndef test_exit(): os._exit(1)\n"})
    repo.write({"shop/rules.py": POSTAGE})
    repo.git("add", "-A")
    run = review(repo, only="coverage")
    assert (run.findings, run.statuses["coverage"]) == ([], "skipped")


@pytest.mark.parametrize(
    "command",
    ["python manage.py test", "python manage.py test --parallel 2", "python -m pytest -n 2"],
)
def test_other_runners_give_the_same_findings(repo, monkeypatch, command):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    settings = {"diffproof.toml": f"{AMPLE}sandbox.test_command = {command!r}\n"}
    repo.commit((DJANGO if "manage" in command else SHOP) | settings)
    repo.replace("shop/cart.py", "sum(prices)", "sum(p for p in prices if p > 0)")
    guard = "    if not prices:\n        return -1\n    return prices[len(prices) - len(prices)]"
    repo.replace("shop/cart.py", "    return prices[0]", guard)
    run = review(repo, only="coverage")
    assert [(f["code"], f["line"]) for f in run.findings] == [("COV002", 2), ("COV001", 7)]
    assert "mutant" not in said(run)


def test_code_that_no_test_is_expected_to_run_is_left_out(repo):
    settings = "[tool.coverage]\nrun.omit = ['*/vendor/*']\nreport.exclude_also = ['def debug']\n"
    old = "def old(a):\n    print('x', a)\n    call(g(a), 1)\n    f(\n        a,\n        2,\n    )"
    repo.commit(SHOP | NO_MUTANTS | {"pyproject.toml": settings, "shop/old.py": old})
    repo.replace("shop/old.py", "print('x', a)", 'print("x",\n          a)  # As before.')
    repo.replace("shop/old.py", "g(a), 1)", "g(a, 1))\n")
    repo.replace("shop/old.py", "        a,\n        2", "        2")
    repo.write(
        {
            "shop/vendor/lib.py": "N = 1\n",
            "shop/migrations/0001_first.py": "N = 1\n",
            "docs/conf.py": "N = 1\n",
            "tests/unused.py": "N = 1\n",
            "tests/test_idle.py": "import shop.idle, shop.old\n",
            "shop/idle.py": """
                import abc, sys, typing as t
                if t.TYPE_CHECKING:
                    import os
                if sys.platform == "win32":
                    import winreg
                try:
                    import json
                except ImportError:  # pragma: no cover
                    json = None
                if json:
                    pass
                else:  # pragma: no cover
                    print()

                @t.overload
                def f(a: int) -> int: ...
                def f(a):  # pragma: no cover
                    return a

                def debug():
                    return 1

                class Base:
                    @abc.abstractmethod
                    def first(self):
                        return 1
                    def second(self):
                        '''Only a docstring.'''
                        raise NotImplementedError

                def twin(a):
                    if a:  # pragma: no cover
                        return 1
                    else:
                        return 2

                if __name__ == "__main__":
                    f(1)
            """,
        }
    )
    repo.git("add", "-A")
    run = review(repo, only="coverage")
    assert places(run, "COV001") == [("shop/idle.py", 35, 35), ("shop/old.py", 4, 8)]
    assert "Left out shop/idle.py:5, which may be for another platform" in said(run)


def test_each_mutant_finds_djangos_database(repo, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    settings = """
        INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "TEST": {"NAME": "t.db"}}}
    """
    repo.commit(DJANGO | {"settings.py": settings, "diffproof.toml": AMPLE})
    users = """
        from django.contrib.auth.models import User

        def hire(name):
            user = User(username=name)
            user.is_staff = True
            user.is_active = False
            user.save()
    """
    test = """
        from django.test import TestCase
        from shop.users import User, hire

        class Hire(TestCase):
            def test_hire(self):
                hire("ann")
                self.assertFalse(User.objects.get().is_active)
    """
    repo.write({"shop/users.py": users, "shop/test_users.py": test})
    repo.git("add", "-A")
    run = review(repo, only="coverage")
    assert [(f["code"], f["line"]) for f in run.findings] == [("COV002", 5)]
    assert "mutant" not in said(run)
