"""What ty is told for a project that does not configure it."""

from diffproof.tables import Table

# Code that fails when it runs, of which ty by itself says little or nothing.
_ERRORS = """
    possibly-missing-attribute possibly-unresolved-reference possibly-missing-submodule
    unused-coroutine
"""
# Comments that were written for another checker, and remarks on code that works.
_OFF = """
    invalid-ignore-comment renamed-rule-in-ignore-comment unknown-rule-in-ignore-comment
    unused-ignore-comment unused-type-ignore-comment
    ambiguous-protocol-member deprecated invalid-implicit-return-in-function-with-stub-body
    redundant-cast redundant-condition redundant-final-classvar truthiness-test-of-callable
    truthiness-test-of-iterable unresolved-global unsupported-base
"""

OPTIONS: Table = {
    "analysis": {"return-type-inference": "always"},
    "rules": dict.fromkeys(_ERRORS.split(), "error") | dict.fromkeys(_OFF.split(), "ignore"),
}
