"""What the recorders and the extensions of a run tell each other."""

from __future__ import annotations

from collections.abc import Callable

test = ""
"""The id of the test that is under way. It is empty while the tests are collected."""
listeners: list[Callable[[str], None]] = []
"""Each is called with the new value of `test`."""
is_over = False
"""An extension sets this to have the tests that remain passed over."""
narrow: Callable[[int, list[str]], list[str]] | None = None
"""Takes the journal's file and unittest's selected tests, and returns in forks, each with a few."""


def set_test(name: str) -> None:
    """A recorder calls this with a test's id before the test, and with "" after it."""
    global test
    test = name
    for listener in listeners:
        listener(name)
