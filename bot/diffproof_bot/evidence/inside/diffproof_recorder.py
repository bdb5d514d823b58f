"""A pytest plugin that orders and selects tests, and writes down what becomes of each.

Its request is the JSON file named by DIFFPROOF_REQUEST; `tests/runs.py` reads the records. In ids,
paths are relative to the repository.
"""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import diffproof_running
import pytest

LONGEST_TEXT = 4000
DOCTEST_VERDICT = re.compile(r"(?ms)^(Expected.*?^Got.*?\n\n|UNEXPECTED EXCEPTION.*?$)")


def is_within(path: str, folder: str) -> bool:
    return folder in ("", path) or path.startswith((f"{folder}/", f"{folder}::"))


def start_of(text: str) -> str:
    """The dots mark a cut, beside which the rest of a secret is still recognised."""
    return f"{text[:LONGEST_TEXT]}..." if len(text) > LONGEST_TEXT else text


def end_of(text: str, length: int = LONGEST_TEXT) -> str:
    return f"...{text[-length:]}" if len(text) > length else text


class Recorder:
    def __init__(self, request: dict[str, Any], config: pytest.Config, runs_tests: bool) -> None:
        self.request = request
        self.config = config
        self.runs_tests = runs_tests
        self.root: str = request["root"]
        self.file = os.open(f"{request['out']}/{os.getpid()}.jsonl", os.O_WRONLY | os.O_CREAT)
        self.ids: dict[str, str] = {}
        self.current: dict[str, Any] = {}
        self.has_failures = False
        # Bound now, since tests replace such functions.
        self.write, self.dumps = os.write, json.dumps

    def record(self, event: str, **facts: object) -> None:
        self.write(self.file, self.dumps({"event": event, **facts}).encode() + b"\n")

    def relative(self, path: object) -> str:
        return "" if str(path) == self.root else str(path).replace(f"{self.root}/", "", 1)

    def id_of(self, node: Any) -> str:
        _, separator, name = node.nodeid.partition("::")
        return self.relative(getattr(node, "path", None) or node.fspath) + separator + name

    def ignores(self, given: object) -> bool | None:
        path, files = self.relative(given), self.request["files"]
        if any(is_within(path, folder) for folder in self.request["ignored"]):
            return True
        if files is None or path.endswith("__init__.py"):
            return None
        return None if any(is_within(path, one) or is_within(one, path) for one in files) else True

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
        every = {self.id_of(item) for item in items}
        yield
        self.ids = {item.nodeid: self.id_of(item) for item in items}
        self.record("collected", ids=list(self.ids.values()))
        self.record("deselected", ids=list(every.difference(self.ids.values())))
        if self.request["tests"] is not None:
            wanted = set(self.request["tests"])
            # An id with a random parameter is never seen twice, so its like stand in for it.
            stems = {one.partition("[")[0] for one in wanted - set(self.ids.values())}
            items[:] = [
                item
                for item in items
                if self.ids[item.nodeid] in wanted
                or self.ids[item.nodeid].partition("[")[0] in stems
                or self.ids[item.nodeid].partition("::")[0] in wanted
            ]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        name, line = self.ids.get(item.nodeid) or self.id_of(item), (item.location[1] or 0) + 1
        self.current = {"id": name, "line": line, "outcome": "passed"}
        self.record("started", id=name, line=line)
        diffproof_running.set_test(name)
        yield
        diffproof_running.set_test("")
        self.record("result", **self.current)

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

    def described(self, error: BaseException) -> dict[str, object]:
        chain = [error]
        while len(chain) < 10 and (earlier := chain[-1].__cause__ or chain[-1].__context__):
            chain.append(earlier)
        frames = [
            (self.relative(frame.f_code.co_filename), line)
            for one in chain
            for frame, line in traceback.walk_tb(one.__traceback__)
            if line and frame.f_code.co_filename.startswith(self.root)
        ]
        texts = ["".join(traceback.format_exception_only(type(one), one)) for one in chain]
        if type(error).__name__ in (
            "FixtureLookupError",
            "DocTestFailure",
            "MultipleDoctestFailures",
        ):
            frames = []  # pytest's own account says more.
        return {
            "frames": frames[-200:],
            "error": start_of(texts[0]),
            "context": start_of("".join(texts[1:])),
            "is_staged": self.is_staged(chain[-1]),
        }

    def is_staged(self, error: BaseException) -> bool:
        for last in traceback.extract_tb(error.__traceback__)[-1:]:
            is_ours = last.filename.startswith(self.root) and (last.line or "").startswith("raise")
            return is_ours or last.filename.endswith("mock.py")
        return True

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
        return self.recorder.ignores(collection_path)


def reason_for_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"Expected to fail: {report.wasxfail}".rstrip(": ")
    reason: Any = report.longrepr
    return start_of(str(report.longrepr[2] if type(reason) is tuple else reason))


STARTED: list[dict[str, Any]] = []


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    """Before any conftest has had a chance to clear the environment."""
    if "DIFFPROOF_REQUEST" in os.environ:
        STARTED.append(json.loads(Path(os.environ["DIFFPROOF_REQUEST"]).read_bytes()))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if not STARTED:
        return
    is_worker = hasattr(config, "workerinput")
    runs_tests = is_worker or getattr(config.option, "dist", "no") == "no"
    if runs_tests:  # A pytest that the tests start is none of our business.
        del os.environ["DIFFPROOF_REQUEST"]
        os.environ.pop("PYTEST_PLUGINS", None)
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    recorder = Recorder(STARTED.pop(), config, runs_tests)
    config.pluginmanager.register(recorder)
    if hasattr(pytest, "Stash"):  # Before pytest 7, all is collected, and then deselected.
        config.pluginmanager.register(Ignorer(recorder))
