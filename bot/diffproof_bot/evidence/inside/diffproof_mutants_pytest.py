"""A pytest plugin that hands the collected tests to `diffproof_mutant_trials.py`."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from diffproof_journal import Journal
from diffproof_mutant_trials import fork_for_each_mutant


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
        create_django_database(session)
        session.items[:] = map(items.get, fork_for_each_mutant(recorder.file, list(items)))


def create_django_database(session: Any) -> None:
    """Once for all forks, by running the first test, which pytest-django makes one that needs it.

    With the session in place of a next test, the session's fixtures are not torn down.
    """
    if session.config.pluginmanager.has_plugin("django"):
        for item in session.items[:1]:
            if "live_server" not in getattr(item, "fixturenames", ()):  # Its thread would not fork.
                item.ihook.pytest_runtest_protocol(item=item, nextitem=session)
