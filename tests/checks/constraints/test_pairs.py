"""Faulty programs and their correct twins. The cases are model-written.

Each case has a witness: a script that fails with the faulty program, and passes with its twin. The
check must report the failure that the witness really meets, and no other kind.
"""

import ast
import builtins
import re
import sys
import tomllib
import traceback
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
RULES_FOR_VALUES = {
    "contradictory-bounds": "CON002",
    "default": "CON003",
    "constructor": "CON004",
    "guard": "CON005",
    "division": "CON006",
    "index": "CON007",
    "dead-branch": "CON008",
}


class Run:
    """The witness of a case, run on one of its two programs."""

    def __init__(self, case, side, folder):
        self.witness, self.error, self.stack, self.lines = case["witness"], None, [], set()
        self._paths = {str(folder / side / path): path for path in case[side]}
        for file, path in self._paths.items():
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(case[side][path], encoding="utf-8")
        packages = {path.partition("/")[0].removesuffix(".py") for path in case[side]}
        modules, tracer = set(sys.modules), sys.gettrace()
        sys.path.insert(0, str(folder / side))
        sys.settrace(self._trace if case["topic"] == "dead-branch" else tracer)
        try:
            exec(self.witness, {"__name__": "witness"})  # diffproof: ignore[SEC001]
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename in self._paths]
            self.error = error
            self.stack = [(self._paths[frame.filename], frame.lineno) for frame in own]
        finally:
            sys.settrace(tracer)
            sys.path.remove(str(folder / side))
            for name in set(sys.modules) - modules:
                if name.partition(".")[0] in packages:
                    del sys.modules[name]

    def _trace(self, frame, event, _):
        if path := self._paths.get(frame.f_code.co_filename):
            self.lines.add((path, frame.f_lineno))
            return self._trace
        return None

    def bears_out(self, alarm, source):
        """Whether the alarm describes what went wrong in this run."""
        name = re.search(r"`(\w+)`", alarm.message)
        match alarm.code:
            case "CON002":  # The witness tries many values for the field.
                return name[1] in self.witness
            case "CON003":
                return (name[1],) in [problem["loc"] for problem in self.error.errors()]
            case "CON008":
                return self._never_takes_a_branch(alarm, source)
            case "CON001":
                named = getattr(builtins, re.search(r"\((\w+Error)\)", alarm.message)[1])
                is_raised = isinstance(self.error, named)
            case _:
                classes = [cls.__name__ for cls in type(self.error).__mro__]
                is_raised = alarm.counterexample.error in classes
        # A refusal is reported at the call, and any other failure where it is raised.
        path, line = self.stack[-2 if alarm.code == "CON005" else -1]
        return (
            is_raised and path == alarm.path and alarm.node.lineno <= line <= alarm.node.end_lineno
        )

    def _never_takes_a_branch(self, alarm, source):
        nodes, line = list(ast.walk(ast.parse(source))), alarm.node.lineno
        tests = [(node.test, node.body) for node in nodes if isinstance(node, ast.If)]
        tests += [(node.guard, node.body) for node in nodes if isinstance(node, ast.match_case)]
        body = next(body for test, body in tests if test and test.lineno == line)
        starts = [node.lineno for node in nodes if isinstance(node, ast.stmt)]
        skipped = line if "never true" in alarm.message else body[-1].end_lineno
        dead = min(start for start in starts if start > skipped)
        return (alarm.path, line) in self.lines and (alarm.path, dead) not in self.lines


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_faulty_program_is_flagged_for_its_fault_and_its_twin_is_not(case, tmp_path):
    assert Run(case, "good", tmp_path).error is None
    assert [alarm.message for alarm in alarms(case["good"])] == []

    run, found = Run(case, "bad", tmp_path), alarms(case["bad"])
    assert type(run.error).__name__ == case["raises"]
    if case.get("missed"):
        assert [alarm.message for alarm in found] == []
        return
    rule = "CON001" if case["family"] == "type" else RULES_FOR_VALUES[case["topic"]]
    assert {alarm.code for alarm in found} == {rule}
    assert any(run.bears_out(alarm, case["bad"][alarm.path]) for alarm in found)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_not_flagged(name):
    assert [alarm.message for alarm in alarms({"app.py": CORRECT[name]})] == []
