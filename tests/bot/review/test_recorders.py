"""What the recorders promise to the extensions of a run, under each test runner."""

import json
import sys
from importlib.resources import files

import pytest

from diffproof_bot.evidence.tests.records import read_records

TESTS = """
    import unittest
    import diffproof_running

    class Steps(unittest.TestCase):
        def test_a(self):
            self.assertEqual(diffproof_running.test, "test_steps.py::Steps::test_a")

        def test_b(self):
            self.fail("not asked for")

        def test_c(self):
            diffproof_running.is_over = True

        def test_d(self):
            self.fail("too late")
"""


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_tests_are_selected_named_and_timed_until_the_run_is_over(repo, runner):
    root, ids = str(repo.root), [f"test_steps.py::Steps::test_{letter}" for letter in "acd"]
    request = {"root": root, "out": root, "files": None, "tests": ids, "ignored": []}
    request |= {"distances": {}, "insists": False}
    repo.write({"test_steps.py": TESTS, "request.json": json.dumps(request)})
    start = (
        f"import diffproof_start_unittest, runpy; runpy.run_module({runner!r}, None, '__main__')"
    )
    variables = {
        "PYTHONPATH": str(files("diffproof_bot.evidence.inside")),
        "PYTEST_PLUGINS": "diffproof_recorder",
        "DIFFPROOF_REQUEST": f"{root}/request.json",
    }
    assert repo.shell(sys.executable, "-c", start, env=variables).code == 0
    run = read_records({p.name: p.read_bytes() for p in repo.root.glob("*.jsonl")}, root, "")
    assert {test: case.outcome for test, case in run.cases.items()} == dict.fromkeys(
        ids[:2], "passed"
    )
    assert all(case.seconds for case in run.cases.values())
    assert (len(run.collected), run.status) == (4, 0)
