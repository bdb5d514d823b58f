"""Generated programs are run on every input, and the findings held against what happened."""

import sys

import pytest

from tests.checks.constraints import generated
from tests.checks.constraints.programs import analyse


def entry_alarms(source):
    analysis, _ = analyse({"app.py": source})
    return analysis.alarms("app.py", analysis.entries("app.py")[-1])


def load(source):
    namespace = {}
    exec(compile(source, "app.py", "exec"), namespace)  # diffproof: ignore[SEC001]
    return namespace["entry"]


def crashes(entry, a, b, flag, xs):
    try:
        entry(a, b, flag, list(xs))
    except Exception:
        return True
    return False


def agrees(inputs, arguments):
    """Whether the arguments are among those that a counterexample describes."""
    a, b, flag, xs = arguments
    named = {"a": a, "b": b, "flag": flag, "len(xs)": len(xs)}
    named |= {f"xs[{position}]": value for position, value in enumerate(xs)}
    return all(named.get(name, value) == value for name, value in inputs)


def lines_run(entry):
    seen = set()

    def trace(frame, event, _):
        if frame.f_code is not entry.__code__:
            return None
        seen.add(frame.f_lineno)
        return trace

    sys.settrace(trace)
    try:
        for arguments in generated.INPUTS:
            crashes(entry, *arguments)
    finally:
        sys.settrace(None)
    return seen


def faults(source):
    """What the check gets wrong about one program, and whether it reports an error."""
    alarms, entry = entry_alarms(source), load(source)
    wrong = []
    for alarm in alarms:
        if alarm.code == "CON008":
            if "never true" in alarm.message and alarm.node.lineno + 1 in lines_run(entry):
                wrong.append(alarm)
            continue
        inputs = alarm.counterexample.inputs if alarm.counterexample else ()
        if not any(crashes(entry, *one) for one in generated.INPUTS if agrees(inputs, one)):
            wrong.append(alarm)
    return wrong, any(alarm.code != "CON008" for alarm in alarms)


@pytest.mark.parametrize("first_seed", [0, 1000])
def test_only_programs_that_crash_are_flagged(first_seed):
    flagged = 0
    for seed in range(first_seed, first_seed + 200):
        source = generated.program(seed)
        wrong, is_flagged = faults(source)
        assert not wrong, f"seed {seed}: {wrong[0].message}\n{source}"
        flagged += is_flagged
    assert 40 < flagged < 160  # Both kinds of program are well represented.
