"""Puts all mutants into the code at once, each behind a switch. `coverage/runs.py` orders it.

So the tests are collected once, and `diffproof_mutant_trials.py` forks for each mutant.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
import traceback
from typing import Any

import diffproof_mutant_trials as trials
import diffproof_rewriting
import diffproof_running

NAME = "__diffproof_mutant__"
PLUGIN = "diffproof_mutants_pytest"
SET_UPS = ("setUpClass", "setUpModule")


class Switch:
    def __init__(self) -> None:
        self.number = int(os.environ.get(trials.MUTANT, -1))
        self.last_test: str | None = None
        # Bound now, since tests replace such functions.
        self.open, self.close = os.open, os.close

    def is_on(self, number: int) -> bool:
        """A file's name tells that the mutant was run, and whether for several tests at once."""
        if number != self.number:
            return False
        if self.last_test != diffproof_running.test:
            self.last_test = diffproof_running.test
            mark = "shared" if is_in_shared_fixture() else "reached"
            self.close(self.open(f"{trials.ORDER['out']}/{mark}-{number}", os.O_CREAT))
        return True


def is_in_shared_fixture() -> bool:
    for frame, _ in traceback.walk_stack(None):
        name = frame.f_code.co_name
        fixture = frame.f_locals.get("fixturedef") if name == "pytest_fixture_setup" else None
        if name in SET_UPS or getattr(fixture, "scope", "function") != "function":
            return True
    return False


def add_mutants(tree: ast.Module, path: str) -> None:
    wanted = {tuple(m["node"]): m for m in trials.ORDER["mutants"] if m["path"] == path}
    for parts in [vars(node) for node in ast.walk(tree)]:
        for field, value in parts.items():
            if mutant := wanted.pop(key_of(value), None):
                parts[field] = switched(value, mutant)
            for index, child in enumerate(parts[field] if isinstance(value, list) else ()):
                if mutant := wanted.pop(key_of(child), None):
                    parts[field][index] = switched(child, mutant)


def key_of(node: object) -> tuple[object, ...]:
    place = ("lineno", "col_offset", "end_lineno", "end_col_offset")
    return (type(node).__name__, *(getattr(node, name, None) for name in place))


def switched(old: ast.stmt | ast.expr, mutant: dict[str, Any]) -> ast.AST:
    test = f"{NAME}({mutant['number']})"
    if isinstance(old, ast.stmt):
        both: Any = ast.parse(f"if {test}: {mutant['code']}").body[0]
    else:
        both = ast.parse(f"({mutant['code']}) if {test} else 0", mode="eval").body
    for node in ast.walk(both):
        ast.copy_location(node, old)
    both.orelse = [old] if isinstance(old, ast.stmt) else old
    return both


def use_one_process() -> None:
    """The process that collects the tests must be the one that runs them."""
    os.environ["DJANGO_TEST_PROCESSES"] = "1"
    words: list[str] = getattr(sys, "argv", [])
    if "test" in words and any(word.startswith("--parallel") for word in words):
        words.append("--parallel=1")


def start() -> None:
    switch = Switch()
    setattr(builtins, NAME, switch.is_on)
    diffproof_rewriting.rewrite({m["path"] for m in trials.ORDER["mutants"]}, add_mutants)
    if trials.MUTANT not in os.environ:
        use_one_process()
        trials.on_fork.append(lambda number: setattr(switch, "number", number))
        diffproof_running.narrow = trials.fork_for_each_mutant
        if PLUGIN not in (plugins := os.environ.get("PYTEST_PLUGINS", "")):
            os.environ["PYTEST_PLUGINS"] = f"{plugins},{PLUGIN}".lstrip(",")
            # Rewriting the assertions is most of the time that pytest takes to collect.
            os.environ["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} --assert=plain"


start()
