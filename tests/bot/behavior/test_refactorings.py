"""Refactorings that preserve behaviour give no finding, whatever noise the code makes.

To try other programs, set REFACTORING_SEEDS to a list of numbers.
"""

import os
from textwrap import indent

import pytest

from tests.bot.rig.programs import programs
from tests.bot.rig.reviews import review

SEEDS = list(map(int, os.environ.get("REFACTORING_SEEDS", "0").split()))


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_refactorings_are_compared_and_show_no_difference(repo, seed):
    generated = programs(seed)
    tests = "import asyncio\n" + "".join(
        f"from {name} import *\n\ndef test_{name}():\n{indent(program.test, '    ')}\n"
        for name, program in generated.items()
    )
    for program in generated.values():
        repo.write(program.before)
    repo.commit({"test_all.py": tests})
    for program in generated.values():
        repo.write(program.after)

    run = review(repo, "--refactor", only="test,behavior")

    assert [finding["message"] for finding in run.findings] == []
    assert (run.code, run.json["tests"]["passed"]) == (0, len(generated))
    functions = run.json["behavior"]["functions"]
    assert {f["status"] for f in functions} <= {"same", "not_compared"}
    same = {f["name"] for f in functions if f["status"] == "same"}
    assert {name for program in generated.values() for name in program.comparable} <= same
    assert sum(f["inputs"] for f in functions) >= 10 * len(generated)
