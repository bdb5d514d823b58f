"""Faulty programs and their correct twins. The cases are model-written."""

import tomllib
from pathlib import Path

import pytest

from tests.checks.constraints.programs import alarms

FOLDER = Path(__file__).parents[2] / "cases"
CORRECT = tomllib.loads((FOLDER / "correct-programs.toml").read_text(encoding="utf-8"))
CASES = [
    case
    for file in sorted(FOLDER.glob("constraints*.toml"))
    for case in tomllib.loads(file.read_text(encoding="utf-8"))["case"]
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_faulty_program_is_flagged_and_its_twin_is_not(case):
    assert [alarm.message for alarm in alarms(case["good"])] == []
    assert bool(alarms(case["bad"])) != case.get("missed", False)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_not_flagged(name):
    assert [alarm.message for alarm in alarms({"app.py": CORRECT[name]})] == []
