"""What the recorders of all test runners share: the request, and the writing of records.

The request is the JSON file named by DIFFPROOF_REQUEST; `tests/records.py` reads the records. In
ids, paths are relative to the repository.
"""

from __future__ import annotations

import json
import os
import time
import traceback
from collections.abc import Collection
from typing import Any

import diffproof_running

REQUEST = "DIFFPROOF_REQUEST"
LONGEST_TEXT = 4000


def is_within(path: str, folder: str) -> bool:
    return folder in ("", path) or path.startswith((f"{folder}/", f"{folder}::"))


def start_of(text: str) -> str:
    """The dots mark a cut, beside which the rest of a secret is still recognised."""
    return f"{text[:LONGEST_TEXT]}..." if len(text) > LONGEST_TEXT else text


def end_of(text: str, length: int = LONGEST_TEXT) -> str:
    return f"...{text[-length:]}" if len(text) > length else text


def read_request() -> dict[str, Any]:
    with open(os.environ[REQUEST], "rb") as file:
        return json.load(file)


class Journal:
    """The records of one process."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.root: str = request["root"]
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self.file = os.open(f"{request['out']}/{os.getpid()}.jsonl", flags)
        self.current: dict[str, Any] = {}
        """The result so far of the test that is under way."""
        self.started = 0.0
        # Bound now, since tests replace such functions.
        self.write, self.dumps, self.clock = os.write, json.dumps, time.perf_counter

    def record(self, event: str, **facts: object) -> None:
        self.write(self.file, self.dumps({"event": event, **facts}).encode() + b"\n")

    def start_test(self, test: str, line: int) -> None:
        self.current = {"id": test, "line": line, "outcome": "passed"}
        self.record("started", id=test, line=line)
        diffproof_running.set_test(test)
        self.started = self.clock()

    def end_test(self) -> None:
        seconds = self.clock() - self.started
        diffproof_running.set_test("")
        self.record("result", **self.current, seconds=seconds)

    def relative(self, path: object) -> str:
        return "" if str(path) == self.root else str(path).replace(f"{self.root}/", "", 1)

    def ignores(self, path: str) -> bool:
        """Whether the request leaves this file or folder out of the collection."""
        files = self.request["files"]
        if any(is_within(path, folder) for folder in self.request["ignored"]):
            return True
        if files is None or path.endswith("__init__.py"):
            return False
        return not any(is_within(path, file) or is_within(file, path) for file in files)

    def selected(self, collected: Collection[str]) -> set[str]:
        if self.request["tests"] is None:
            return set(collected)
        wanted = set(self.request["tests"])
        # An id with a random parameter is never seen twice, so its like stand in for it.
        stems = {test.partition("[")[0] for test in wanted.difference(collected)}
        return {
            test
            for test in collected
            if test in wanted
            or test.partition("[")[0] in stems
            or test.partition("::")[0] in wanted
        }

    def described(self, error: BaseException) -> dict[str, object]:
        chain = [error]
        while len(chain) < 10 and (earlier := chain[-1].__cause__ or chain[-1].__context__):
            chain.append(earlier)
        frames = [
            (self.relative(frame.f_code.co_filename), line)
            for link in chain
            for frame, line in traceback.walk_tb(link.__traceback__)
            if line and frame.f_code.co_filename.startswith(self.root)
        ]
        texts = ["".join(traceback.format_exception_only(type(link), link)) for link in chain]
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
