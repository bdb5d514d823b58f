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

Each is imported in a process of its own, whether or not a test uses it. New modules, scripts that
nothing imports, and modules that need Django to be set up are left alone. It only warns where the
change reads a variable, or imports a library, that the sandbox lacks.
""",
}
RULES = {code: Rule(code, text) for code, text in _DOCUMENTATION.items()}
