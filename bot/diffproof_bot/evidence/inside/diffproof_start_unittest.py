"""Selects the tests of unittest and of Django's runner, and writes down what becomes of each.

Every such runner calls a suite with a result. The outermost call is recorded, by listening to
that result. pytest's own recorder has taken the request away before any suite is called.
"""

from __future__ import annotations

import inspect
import os
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import diffproof_running
from diffproof_journal import LONGEST_TEXT, REQUEST, Journal, end_of, read_request, start_of

EVENTS = (
    "startTest",
    "stopTest",
    "addError",
    "addFailure",
    "addSkip",
    "addSubTest",
    "addExpectedFailure",
    "addUnexpectedSuccess",
)


def is_suite(test: object) -> bool:
    return isinstance(test, unittest.BaseTestSuite)


def tests_in(suite: Any) -> Iterator[Any]:
    for member in suite:
        if is_suite(member):
            yield from tests_in(member)
        elif member is not None:
            yield member


def prune(suite: Any, is_kept: Callable[[Any], bool]) -> None:
    for inner in filter(is_suite, suite):
        prune(inner, is_kept)
    suite._tests = [member for member in suite._tests if is_suite(member) or is_kept(member)]


def stands_for_module(test: Any) -> bool:
    """The loader makes up a test for a module that fails to load, or that skips itself."""
    return test.__class__.__module__ == "unittest.loader"


class Recorder:
    def __init__(self, result: Any) -> None:
        self.result = result
        self.journal = Journal(read_request())
        self.ids: dict[int, str] = {}
        self.test: Any = None
        """The one that is under way, from its class's set-up to its class's tear-down."""
        self.has_run = False
        self.last: dict[str, Any] = {}
        self.set_up: dict[str, dict[str, Any]] = {}
        """The outcome for each class or module whose set-up failed or skipped, by its name."""

    def collect(self, suite: Any) -> None:
        journal = self.journal
        self.ids = {id(test): self.id_of(test) for test in tests_in(suite)}
        wanted = [
            test
            for test in tests_in(suite)
            if not journal.ignores(self.ids[id(test)].partition("::")[0])
        ]
        collected = [self.ids[id(test)] for test in wanted if not stands_for_module(test)]
        journal.record("collected", ids=collected)
        modules = [test for test in wanted if stands_for_module(test)]
        for test in modules:
            self.record_module(test)
        selected = journal.selected(collected)
        if diffproof_running.narrow:
            in_order = [test for test in collected if test in selected]
            selected = set(diffproof_running.narrow(journal.file, in_order))
        kept = selected | {self.ids[id(test)] for test in modules}
        prune(suite, lambda test: self.ids[id(test)] in kept)

    def record_module(self, test: Any) -> None:
        error: BaseException | None = getattr(test, "_exception", None)
        if error is None:
            reason = getattr(test, test._testMethodName).__unittest_skip_why__
            facts = {"outcome": "skipped", "error": start_of(reason)}
        elif error.__traceback__:
            facts = {"outcome": "failed", **self.journal.described(error)}
        else:  # Its message holds the traceback.
            facts = {"outcome": "failed", "output": end_of(str(error), 4 * LONGEST_TEXT)}
        self.journal.record("collector", id=self.ids[id(test)], **facts)

    def id_of(self, test: Any) -> str:
        if stands_for_module(test):
            return self.path_of_unloaded(test)
        kind, name = test.__class__, str(test.id())
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if hasattr(test, "_dt_test"):
            file = test._dt_test.filename
        prefix = f"{kind.__module__}.{kind.__qualname__}."
        if name.startswith(prefix):
            name = f"{kind.__qualname__.replace('.', '::')}::{name[len(prefix) :]}"
        return f"{self.journal.relative(os.path.abspath(file)) if file else ''}::{name}"

    def path_of_unloaded(self, test: Any) -> str:
        """Its name is the module's, or only the last part of that if the command named it."""
        name: str = test._testMethodName
        named = [word[: word.index(name)] + name for word in sys.argv if name in word.split(".")]
        stems = (
            os.path.abspath(os.path.join(folder, *module.split(".")))
            for module in (*named, name)
            for folder in (*sys.path, "")
        )
        files = (file for stem in stems for file in (f"{stem}.py", stem))
        ours = (file for file in files if file.startswith(self.journal.root))
        return self.journal.relative(next(filter(os.path.exists, ours), name))

    def turn_to(self, test: Any) -> None:
        """Ends the test that is under way, and starts this one, if any."""
        if test is self.test:
            return
        journal = self.journal
        if self.test is not None:
            if not self.has_run and journal.current["outcome"] == "passed":
                kind = self.test.__class__
                for owner in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                    journal.current.update(self.set_up.get(owner, {}))
            journal.end_test()
            self.last = journal.current
        self.test, self.has_run = None, False
        if test is not None and not stands_for_module(test):
            self.test = test
            journal.start_test(self.ids.get(id(test)) or self.id_of(test), line_of(test))

    def hear(self, event: str, test: Any, *details: Any) -> None:
        if event == "stopTest":
            self.result.shouldStop = self.result.shouldStop or diffproof_running.is_over
        elif not isinstance(test, unittest.TestCase):
            self.hear_of_fixture(str(test.id()), self.facts(event, *details))
        elif not (stands_for_module(test) or hasattr(test, "test_case")):  # Or a skipped subtest.
            self.turn_to(test)
            self.has_run = True
            current = self.journal.current
            if event == "addSubTest" and details[1]:
                label = str(details[0].id())[len(test.id()) :].strip()[1:-1]
                subtest = {"id": f"{current['id']}[{start_of(label)}]", "line": current["line"]}
                self.journal.record("subtest", **subtest, **self.facts("addError", details[1]))
            elif current["outcome"] != "failed":
                current.update(self.facts(event, *details))

    def hear_of_fixture(self, description: str, facts: dict[str, Any]) -> None:
        """As under pytest, a set-up counts for each of its tests, and a tear-down for the last."""
        method, _, owner = description.rstrip(")").partition(" (")
        if method.startswith("setUp"):
            self.set_up.setdefault(owner, facts)
        elif method == "tearDownModule" and self.last:  # The next test is already under way.
            self.journal.record("result", **{**self.last, **facts})
        elif self.journal.current.get("outcome") != "failed":
            self.journal.current.update(facts)

    def facts(self, event: str, *details: Any) -> dict[str, Any]:
        if event in ("addError", "addFailure"):
            _, error, trace = details[0]
            return {"outcome": "failed", **self.journal.described(error.with_traceback(trace))}
        if event == "addUnexpectedSuccess":
            return {"outcome": "failed", "error": "Unexpected success"}
        if event == "addSkip":
            return {"outcome": "skipped", "error": start_of(f"Skipped: {details[0]}")}
        if event == "addExpectedFailure":
            return {"outcome": "skipped", "error": "Expected to fail"}
        return {}

    def listen(self, event: str) -> None:
        original = getattr(self.result, event)
        # Django's workers send failures to their parent, and crash on one that has a traceback.
        is_remote = hasattr(self.result, "check_picklable")
        is_muted = is_remote and event not in ("startTest", "stopTest", "addSkip")

        def listener(*details: Any, **options: Any) -> Any:
            self.hear(event, *details, *options.values())
            return None if is_muted else original(*details, **options)

        setattr(self.result, event, listener)

    def run(self, suite: Any, call: Callable[[], object]) -> None:
        self.collect(suite)
        self.result.failfast = False
        self.result.shouldStop = self.result.shouldStop or diffproof_running.is_over
        if hasattr(suite, "subsuites"):  # Django's parallel suite, whose workers each record.
            call()
        else:
            self.run_here(call)
        self.journal.record("finished", status=0)
        if diffproof_running.narrow:  # The runner would destroy a database that other forks need.
            os._exit(0)

    def run_here(self, call: Callable[[], object]) -> None:
        events = [event for event in EVENTS if hasattr(self.result, event)]
        for event in events:
            self.listen(event)
        self.result.diffproof_recorder = self
        request = os.environ.pop(REQUEST)  # A runner that the tests start is none of our business.
        try:
            call()
            self.turn_to(None)
        finally:
            os.environ[REQUEST] = request
            for name in (*events, "diffproof_recorder"):
                delattr(self.result, name)


def line_of(test: Any) -> int:
    if hasattr(test, "_dt_test"):
        return (test._dt_test.lineno or 0) + 1
    method = getattr(test.__class__, getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None) if method else None
    file = getattr(sys.modules.get(test.__class__.__module__), "__file__", None)
    return code.co_firstlineno if code and code.co_filename == file else 1


def install() -> None:
    module: Any = unittest
    call_suite = module.BaseTestSuite.__call__
    tear_down = module.TestSuite._tearDownPreviousClass
    run_suite = module.TextTestRunner.run
    recording: list[int] = []

    def call(suite: Any, result: Any, *rest: Any, **options: Any) -> Any:
        if REQUEST not in os.environ or os.getpid() in recording:
            return call_suite(suite, result, *rest, **options)
        recorder = Recorder(result)
        recording.append(os.getpid())
        try:
            recorder.run(suite, lambda: call_suite(suite, result, *rest, **options))
        finally:
            recording.pop()
            os.close(recorder.journal.file)
        result.diffproof_has_recorded = True
        return result

    def between_tests(suite: Any, test: Any, result: Any) -> None:
        tear_down(suite, test, result)
        if hasattr(result, "diffproof_recorder"):
            result.diffproof_recorder.turn_to(test)

    def run(runner: Any, test: Any) -> Any:
        result: Any = run_suite(runner, test)
        # What is on record is judged from there. The rest of `unittest && other` must still run.
        if hasattr(result, "diffproof_has_recorded"):
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = result.testsRun or 1
        return result

    module.BaseTestSuite.__call__ = call
    module.TextTestRunner.run = run
    module.TestSuite._tearDownPreviousClass = between_tests


if REQUEST in os.environ:
    install()
