"""A pytest plugin that orders and selects tests, and writes down what becomes of each."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import diffproof_running
import pytest
from diffproof_journal import (
    LONGEST_TEXT,
    REQUEST,
    Journal,
    end_of,
    is_within,
    read_request,
    start_of,
)

DOCTEST_VERDICT = re.compile(r"(?ms)^(Expected.*?^Got.*?\n\n|UNEXPECTED EXCEPTION.*?$)")


class Recorder(Journal):
    def __init__(self, request: dict[str, Any], config: pytest.Config, runs_tests: bool) -> None:
        super().__init__(request)
        self.config = config
        self.runs_tests = runs_tests
        self.ids: dict[str, str] = {}
        self.has_failures = False

    def id_of(self, node: Any) -> str:
        _, separator, name = node.nodeid.partition("::")
        return self.relative(getattr(node, "path", None) or node.fspath) + separator + name

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:
            text = reason_for_skip(report) if report.skipped else str(report.longrepr)
            facts = {"outcome": report.outcome, "output": end_of(text, 4 * LONGEST_TEXT)}
            self.record("collector", id=self.id_of(collector), **facts)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        # Before the other plugins, whose order may be needed, where ours is only useful.
        distances = self.request["distances"]
        items.sort(key=lambda item: distances.get(self.id_of(item).partition("::")[0], sys.maxsize))
        every = {self.id_of(item): item for item in items}
        yield
        if self.request["insists"]:
            kept = set(map(id, items))
            items += [item for item in every.values() if id(item) not in kept]
        self.ids = {item.nodeid: self.id_of(item) for item in items}
        self.record("collected", ids=list(self.ids.values()))
        self.record("deselected", ids=list(set(every).difference(self.ids.values())))
        selected = self.selected(self.ids.values())
        items[:] = [item for item in items if self.ids[item.nodeid] in selected]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        if diffproof_running.is_over:
            yield
            return
        name = self.ids.get(item.nodeid) or self.id_of(item)
        self.start_test(name, (item.location[1] or 0) + 1)
        yield
        self.end_test()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and call.excinfo and "frames" not in self.current:
            self.current.update(self.described(call.excinfo.value))

    def pytest_collectreport(self, report: Any) -> None:
        self.has_failures |= report.failed

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.has_failures |= report.failed
        if not self.runs_tests or self.current.get("outcome") == "failed":
            return
        if report.failed:
            self.current["outcome"] = "failed"
            if not self.current.get("frames"):
                text = end_of(str(report.longrepr))
                found = DOCTEST_VERDICT.search(text)
                self.current["error"] = " ".join(found[0].split()) if found else text
        elif report.skipped and not hasattr(report, "context"):  # That would be one subtest.
            self.current.update(outcome="skipped", error=reason_for_skip(report))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if hasattr(self.config, "workerinput"):
            return
        self.record("finished", status=int(exitstatus))
        # What is on record is judged from there. The rest of `pytest && other` must still run.
        is_explained = self.has_failures or self.request["tests"] is not None
        if exitstatus == 5 or (exitstatus == 1 and is_explained):
            session.exitstatus = 0


class Ignorer:
    """Apart, because the hook's parameter has had two names."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path, request = self.recorder.relative(collection_path), self.recorder.request
        if self.recorder.ignores(path):
            return True
        is_asked_for = request["insists"] and any(is_within(f, path) for f in request["files"])
        return False if is_asked_for else None


def reason_for_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"Expected to fail: {report.wasxfail}".rstrip(": ")
    reason: Any = report.longrepr
    return start_of(str(report.longrepr[2] if type(reason) is tuple else reason))


STARTED: list[dict[str, Any]] = []


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    """Before any conftest has had a chance to clear the environment."""
    if REQUEST in os.environ:
        STARTED.append(read_request())


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol() -> bool | None:
    """An answer tells pytest that the test has been seen to."""
    return diffproof_running.is_over or None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if not STARTED:
        return
    is_worker = hasattr(config, "workerinput")
    runs_tests = is_worker or getattr(config.option, "dist", "no") == "no"
    if runs_tests:  # A pytest that the tests start is none of our business.
        del os.environ[REQUEST]
        os.environ.pop("PYTEST_PLUGINS", None)
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    recorder = Recorder(STARTED.pop(), config, runs_tests)
    config.pluginmanager.register(recorder)
    if hasattr(pytest, "Stash"):  # Before pytest 7, all is collected, and then deselected.
        config.pluginmanager.register(Ignorer(recorder))
