"""Running mutants against the tests that reach them: our end of `diffproof_start_mutants.py`."""

import ast
import contextlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import TypeAdapter

from diffproof_bot.evidence.bench import Bench, script
from diffproof_bot.evidence.coverage.mutations import Mutant
from diffproof_bot.evidence.tests.records import Case, Run
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.sandbox.protocol import File

Fate = Literal["caught", "survived", "out_of_time", "unjudged"]
Plan = Mapping[Mutant, list[Case]]
"""Each mutant, with the passing tests that run its statement."""

_SCRIPTS = (
    "diffproof_start_mutants.py",
    "diffproof_mutant_trials.py",
    "diffproof_mutants_pytest.py",
)


@dataclass(frozen=True)
class _Note:
    number: int
    passed: tuple[str, ...] = ()
    is_caught: bool = False
    is_out_of_time: bool = False


_NOTE = TypeAdapter(_Note)


def try_mutants(bench: Bench, first: Request, plan: Plan, budget: float) -> dict[Mutant, Fate]:
    """Two sandboxes, unlike two forks, share no port, file or database that a test may need."""
    seconds = {mutant: sum(case.seconds for case in cases) for mutant, cases in plan.items()}
    in_order = sorted(plan, key=seconds.__getitem__)
    # A second start costs as much as the first, so it must have enough to do.
    has_work_for_two = sum(sorted(seconds.values())[:-1]) > budget / 2
    count = 2 if has_work_for_two and bench.limits.cpus >= 2 else 1
    shares = [{mutant: plan[mutant] for mutant in in_order[n::count]} for n in range(count)]
    with ThreadPoolExecutor(count) as pool:
        runs = [pool.submit(_try_in_one_sandbox, bench, first, share, budget) for share in shares]
        return {mutant: fate for run in runs for mutant, fate in run.result().items()}


def _try_in_one_sandbox(
    bench: Bench, first: Request, plan: Plan, budget: float
) -> dict[Mutant, Fate]:
    tests = {case.id: case for cases in plan.values() for case in cases}
    order = {
        "out": bench.out,
        "budget": budget,
        "memory": bench.limits.memory,
        "disk": bench.limits.disk,
        "seconds": {test: case.seconds for test, case in tests.items()},
        "mutants": [
            {"number": number, "tests": [case.id for case in cases], **_described(bench, mutant)}
            for number, (mutant, cases) in enumerate(plan.items())
        ],
    }
    extensions = {name: script(name) for name in _SCRIPTS}
    request = replace(
        first,
        files=sorted({case.path for case in tests.values()}),
        tests=list(tests),
        imports=(),
        watched={},
        extensions=extensions | {"mutants.json": File(json.dumps(order).encode())},
    )
    run = run_tests(bench, "try mutants", request)
    notes: list[_Note] = []
    for line in run.outputs.get("mutants", b"").splitlines():
        with contextlib.suppress(ValueError):  # Cut off, or not ours.
            notes.append(_NOTE.validate_json(line))
    return {
        mutant: _fate(run, number, cases, [note for note in notes if note.number == number])
        for number, (mutant, cases) in enumerate(plan.items())
    }


def _described(bench: Bench, mutant: Mutant) -> dict[str, object]:
    old = mutant.old
    return {
        "path": f"{bench.root}/{mutant.statement.path}",
        "node": [
            type(old).__name__,
            old.lineno,
            old.col_offset,
            old.end_lineno,
            old.end_col_offset,
        ],
        "code": ast.unparse(mutant.new),
    }


def _fate(run: Run, number: int, cases: list[Case], notes: list[_Note]) -> Fate:
    """A shared fixture serves tests that do not run the line themselves, and those were not run."""
    is_shared = f"shared-{number}" in run.outputs
    was_run = is_shared or f"reached-{number}" in run.outputs
    if any(note.is_caught for note in notes):
        return "caught" if was_run else "unjudged"
    if {test for note in notes for test in note.passed}.issuperset(case.id for case in cases):
        return "survived" if was_run and not is_shared else "unjudged"
    is_late = run.hit_limit or any(note.is_out_of_time for note in notes)
    return "out_of_time" if is_late else "unjudged"
