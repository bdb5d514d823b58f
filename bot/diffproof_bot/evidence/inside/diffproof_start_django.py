"""Spares Django's runner its test databases in a run that only collects tests or sees them skipped.

Their migrations can take longer than the tests.
"""

from __future__ import annotations

import os
import sys
import unittest
from typing import Any

from diffproof_journal import REQUEST, read_request
from diffproof_start_unittest import Recorder, tests_in


def is_skipped(test: Any) -> bool:
    method = getattr(test.__class__, getattr(test, "_testMethodName", ""), None)
    return any(getattr(owner, "__unittest_skip__", False) for owner in (test.__class__, method))


def spare_databases(runner_class: Any) -> None:
    get_databases = runner_class.get_databases

    def get_needed_databases(runner: Any, suite: Any) -> Any:
        databases = get_databases(runner, suite)
        if REQUEST not in os.environ or hasattr(suite, "subsuites"):
            return databases
        recorder = Recorder(None)
        os.close(recorder.journal.file)
        tests = [(recorder.id_of(test), test) for test in tests_in(suite)]
        selected = recorder.journal.selected({name for name, _ in tests})
        chosen = [test for name, test in tests if name in selected]
        if not all(map(is_skipped, chosen)):
            return databases
        for test in chosen:  # Or its class would be set up, on the project's own database.
            test.__class__.__unittest_skip__ = True
        databases.clear()
        return databases

    runner_class.get_databases = get_needed_databases


def install() -> None:
    loader: Any = unittest.TestLoader
    load_module = loader.loadTestsFromModule

    def load(*arguments: Any, **options: Any) -> Any:
        """By the time that tests are loaded, their runner has been imported."""
        loader.loadTestsFromModule = load_module
        runner_class = getattr(sys.modules.get("django.test.runner"), "DiscoverRunner", None)
        if hasattr(runner_class, "get_databases"):
            spare_databases(runner_class)
        return load_module(*arguments, **options)

    loader.loadTestsFromModule = load


if REQUEST in os.environ and read_request()["tests"] is not None:
    install()
