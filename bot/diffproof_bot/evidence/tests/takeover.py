"""Whether another of the head's tests asserts what an old test's input now does."""

import ast
from collections.abc import Collection

from diffproof_bot.evidence.tests.assertions import Step, Strength, assertions_in, steps_of
from diffproof_bot.evidence.tests.records import Case, Place, Run, stem_of
from diffproof_bot.evidence.tests.sources import Source, source_of
from diffproof_bot.evidence.tests.successors import share_in_common
from diffproof_bot.evidence.tests.survey import Survey

_ALIKE_ENOUGH = 0.6


def is_taken_over(
    survey: Survey, head: Run, case: Case, old: Source, failing: Step | None, ran: set[Place]
) -> bool:
    """`case` is the old test's failure. The other test must have run the changed lines in `ran`.

    A new test need only be like the old one. An edited one must assert on the very same call.
    """
    changes, label = survey.changes, case.id.partition("[")[2].removesuffix("]")
    calls = _calls_on(old, failing.trail[0][1] if failing else old.lines)
    successor = survey.successors.get(stem_of(case.id))
    for other in head.with_outcome("passed"):
        is_candidate = other.path in changes.diff.changed and stem_of(other.id) != successor
        if not (is_candidate and ran.issubset(other.lines_run)):
            continue
        changes.runner.checkpoint()
        if (new := source_of(changes, changes.head, other.id)) is None:
            continue
        spans = [s.trail[0][1] for s in assertions_in(steps_of(new)) if s.strength > Strength.WEAK]
        if other.id not in survey.added:
            written = [n for span in spans if changes.diff.wrote(new.path, span) for n in span]
            is_alike = bool(calls & _calls_on(new, written))
        else:
            is_alike = (
                bool(label and other.id.partition("[")[2].startswith(label))
                or share_in_common(old, new) >= _ALIKE_ENOUGH
                or bool(calls & _calls_on(new, new.lines))
            )
        if spans and is_alike:
            return True
    return False


def _calls_on(source: Source, lines: Collection[int]) -> set[str]:
    """The calls on these lines that have a constant among their arguments."""
    return {
        ast.unparse(node)
        for node in ast.walk(source.node)
        if isinstance(node, ast.Call) and node.lineno in lines
        if not ast.unparse(node.func).startswith(("pytest.", "self.assert"))
        if any(isinstance(part, ast.Constant) for part in ast.walk(node))
    }
