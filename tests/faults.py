"""Putting a crash, a time-out or a cancellation at any step of a run.

The steps are not listed by hand: they are the functions that a sound run is seen to call.
"""

import contextlib
import os
import random
import signal
import sys
import threading
import time
from collections import defaultdict

from diffproof.cli import guard
from diffproof.gate import check_run
from diffproof.process import Budget, Runner
from tests.support import PROJECT_ROOT

FAULTS = ("crash", "time-out", "cancellation")
_PACKAGES = (f"{PROJECT_ROOT}/hooks/diffproof/", f"{PROJECT_ROOT}/bot/")
# What stands around a run, and so has no run to keep.
_OUTSIDE = ("cli/main.py", "cli/guard.py", "cli/glance.py", "cli/arguments.py")
# The last resort itself, and the tidying after the report.
_LAST_OF_ALL = ("exit_code", "Runner.cancel", "Runner.stop", "Runner.is_stopped")


def _step_of(code):
    for package in _PACKAGES:
        if (
            code.co_filename.startswith(package)
            and "<" not in code.co_qualname
            and code.co_qualname not in _LAST_OF_ALL
        ):
            return code.co_filename.removeprefix(package), code.co_qualname
    return None


class Injector:
    """Runs a command in this process, and notes which errors were found before the fault."""

    def __init__(self, monkeypatch, run):
        self._run = run
        self._runner = None
        self._has_fired = False
        self.found = set()
        monkeypatch.delenv("DIFFPROOF_DEBUG")
        monkeypatch.setattr(guard, "Runner", self._new_runner)
        self.watch(monkeypatch, check_run, "compare", lambda comparison: comparison.new)

    def watch(self, monkeypatch, owner, name, findings_in):
        """What this function returns counts as found."""
        original = getattr(owner, name)

        def noting(*arguments):
            answer = original(*arguments)
            if not self._has_fired:
                errors = (f for f in findings_in(answer) if f.severity == "error")
                self.found |= {(f.code, f.path) for f in errors}
            return answer

        monkeypatch.setattr(owner, name, noting)

    def steps(self, files, *, every, seed):
        """In each of these files, a seeded choice of one step, or every step."""
        self._run()  # So that the caches are as later runs will find them.
        called = defaultdict(set)
        with self._tracing(lambda step: called[step[0]].add(step)):
            self._run()
        chosen = random.Random(seed)
        by_file = [sorted(called[f]) for f in sorted(called) if files(f) and f not in _OUTSIDE]
        return [step for steps in by_file for step in (steps if every else [chosen.choice(steps)])]

    def run(self, step, fault):
        """The run with the fault at the step's first call, or None if it took another way."""
        self._has_fired, self.found = False, set()
        once = threading.Lock()

        def at(called):
            if called == step and self._runner and once.acquire(blocking=False):
                self._has_fired = True
                self._inject(fault)

        with self._tracing(at):
            run = self._run()
        self._runner.join()
        return run if self._has_fired else None

    def _inject(self, fault):
        if fault == "crash":
            raise RuntimeError("injected")
        if fault == "time-out":
            self._runner.budget = Budget(self._runner.seconds_spent())
        else:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.01)

    def _new_runner(self):
        self._runner = Runner()
        return self._runner

    @contextlib.contextmanager
    def _tracing(self, at):
        steps = {}

        def trace(frame, event, _):
            code = frame.f_code
            if code not in steps:
                steps[code] = _step_of(code)
            if steps[code]:
                at(steps[code])

        self._runner, before = None, sys.gettrace()
        threading.settrace(trace)
        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(before)
            threading.settrace(None)


def assert_sound(injector, steps, *, every_fault):
    """No run passes, or loses an error. Unless `every_fault`, each step gets just one."""
    wrong, met = [], set()
    for number, step in enumerate(steps):
        for fault in FAULTS if every_fault else [FAULTS[number % len(FAULTS)]]:
            if run := injector.run(step, fault):
                met.add(step)
                said = run.out + run.err
                lost = [f for f in injector.found if f"[{f[0]}]" not in said or f[1] not in said]
                if run.code == 0 or lost or (injector.found and run.code != 1):
                    wrong.append(f"{fault} at {step}: exit {run.code}, {lost=}: {said[-200:]!r}")
    assert not wrong, "\n".join(wrong)
    assert len(met) >= 0.8 * len(steps) > 0
