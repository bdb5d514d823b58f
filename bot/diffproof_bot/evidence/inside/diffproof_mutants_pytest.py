"""A pytest plugin that hands the collected tests to `diffproof_mutant_trials.py`."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest
from diffproof_journal import Journal
from diffproof_mutant_trials import MUTANT, fork_for_each_mutant


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    """Without xdist's workers, and without the tracebacks, which take long to write."""
    options = vars(config.option)
    options.update(tbstyle="no")
    if "numprocesses" in options:
        options.update(numprocesses=0, dist="no", distload=False, tx=[])
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> None:
    plugins: list[Any] = list(session.config.pluginmanager.get_plugins())
    for recorder in (plugin for plugin in plugins if isinstance(plugin, Journal)):
        items = {vars(recorder)["ids"][item.nodeid]: item for item in session.items}
        has_database = create_django_database(session)
        session.items[:] = map(items.get, fork_for_each_mutant(recorder.file, list(items)))
        if has_database:
            run_and_keep_fixtures(session, session.items)
            os._exit(0)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish() -> None:
    """A fork must not clean up what the other forks need."""
    if MUTANT in os.environ:
        os._exit(0)


def create_django_database(session: Any) -> bool:
    """Once for all forks, by running the first test, which needs it if any does."""
    first: list[Any] = (
        session.items[:1] if session.config.pluginmanager.has_plugin("django") else []
    )
    if not first or "live_server" in getattr(first[0], "fixturenames", ()):  # No thread forks.
        return False
    run_and_keep_fixtures(session, first)
    return True


def run_and_keep_fixtures(session: Any, items: list[Any]) -> None:
    """With the session in place of a next test, the session's fixtures are not torn down."""
    for item, following in zip(items, [*items[1:], session]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
