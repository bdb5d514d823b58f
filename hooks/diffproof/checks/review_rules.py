"""The rules under which a review reports tests, as `diffproof explain` shows them."""

from diffproof.checks.architecture.rule import Rule

_DOCUMENTATION = {
    "TEST001": """The change makes a test fail.

It failed in every run at the head, and in none at the base. The finding stands on the changed line
in its traceback. If there is none, it stands in the test, and its cause is the changed line that
the test ran last. A test that wants the network or git's history only warns.
""",
    "TEST002": """The change keeps tests from running.

A test file cannot be collected, or pytest or the `setup` command fails before any test.
""",
    "TEST003": """A changed module no longer imports.

Each is imported in a process of its own, whether or not a test uses it. New modules, and scripts
that nothing imports, are left alone.
""",
}
RULES = {code: Rule(code, text) for code, text in _DOCUMENTATION.items()}
