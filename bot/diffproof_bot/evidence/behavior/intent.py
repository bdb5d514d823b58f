"""Whether a difference was meant, judged by the tests and by the way in which it shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum

from diffproof_bot.evidence.behavior.comparison import Comparison
from diffproof_bot.evidence.behavior.experiment import Experiment
from diffproof_bot.evidence.behavior.plan import MADE_UP
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.tests.records import Place, Run, stem_of


class Judgement(IntEnum):
    """The gravest first."""

    CRASH = 0
    UNASSERTED = 1
    INTENDED = 2


class Intent:
    def __init__(
        self,
        targets: Mapping[str, Target],
        experiments: Iterable[Experiment],
        first: Run,
        written: Collection[Place],
        edited_tests: Collection[str],
    ) -> None:
        """`written` are the lines that the change wrote, and `edited_tests` the head's."""
        self._targets = targets
        self._first = first
        self._written = set(written)
        self._telling: dict[Experiment, set[str]] = {}
        """The tests that pass on their own side, and fail on the other."""
        self._asserted: dict[object, set[Place]] = defaultdict(set)
        """For a target and a kind of difference, the written lines behind the asserted ones."""
        self._redefined: set[str] = set()
        """The recorded calls that differ as a test asserts."""
        asserting: set[str] = set()
        for experiment in experiments:
            self._telling[experiment] = telling = _telling(experiment, edited_tests)
            asserting |= telling if experiment.are_heads_tests else set()
            for each in experiment.comparisons:
                if each.rows and self._is_asserted(each, experiment):
                    self._asserted[each.base.target, each.kind] |= self._lines(each)
                    self._redefined.add(each.base.call)
        ran: dict[bool, set[Place]] = {True: set(), False: set()}
        for case in first.cases.values():
            ran[case.id in asserting].update(case.lines_run)
        self._new_branches = (ran[True] - ran[False]) & self._written
        """Written lines that only the tests which fail on the base run."""

    def of(self, each: Comparison, experiment: Experiment) -> Judgement:
        lines, asserted = self._lines(each), self._asserted.get((each.base.target, each.kind))
        if self._is_asserted(each, experiment) or (asserted is not None and lines <= asserted):
            return Judgement.INTENDED
        if is_crash(each):
            return Judgement.CRASH if self._is_promised(each, experiment) else Judgement.UNASSERTED
        return Judgement.INTENDED if lines & self._new_branches else Judgement.UNASSERTED

    def lines_run(self, each: Comparison) -> set[Place]:
        """A test's own call is not traced, so the lines of the whole test stand in."""
        if not each.head.is_in_place:
            return set(each.head.lines)
        case = self._first.cases.get(each.head.test)
        return set(case.lines_run if case else self._first.lines_run)

    def _lines(self, each: Comparison) -> set[Place]:
        return self._written & self.lines_run(each)

    def _is_asserted(self, each: Comparison, experiment: Experiment) -> bool:
        """A test of the base that was edited to go round a crash does not assert that crash."""
        if not (each.base.is_recorded and each.base.test in self._telling[experiment]):
            return False
        is_unbound = each.head.error and each.head.error.is_unbound
        return experiment.are_heads_tests or not (is_crash(each) or is_unbound)

    def _is_promised(self, each: Comparison, experiment: Experiment) -> bool:
        """Whether callers are sure to be entitled to this input."""
        base, head = each.base, each.head
        if self._targets[base.target].is_private:
            return False
        assert head.error
        is_the_heads_test = experiment.are_heads_tests and base.test != MADE_UP
        if head.error.is_ruled_out and not (base.is_recorded and is_the_heads_test):
            return False
        # Where the tests mean a call to go another way, old code there may refuse its variations.
        if base.call in self._redefined and self._written.isdisjoint(head.error.frames[-1:]):
            return False
        if base.is_recorded:  # An old test's stand-ins may just lack what the new code uses.
            is_plain = all(text.is_plain for _, name, text in base.arguments if name != "self")
            return is_plain or is_the_heads_test
        # An object that we changed, or put beside another, may break a rule that no annotation has.
        steps = [step for _, path, _ in base.steps for step in path[1:]]
        is_assembled = base.lenders or any(step[:1] == ["field"] for step in steps)
        return bool(base.fits and head.fits) and not is_assembled


def is_crash(each: Comparison) -> bool:
    """It returned, and now raises other than by a `raise` of the project's."""
    error = each.head.error
    return bool(error and not (each.base.error or error.is_deliberate or error.is_unbound))


def _telling(experiment: Experiment, edited: Collection[str]) -> set[str]:
    """Where a whole file fails on the other side, only its edited tests are to blame."""
    found: set[str] = set()
    for case in experiment.own.run.with_outcome("passed"):
        there = experiment.other.run.case_for(case.id, experiment.own.run.collected)
        if (
            there
            and there.outcome == "failed"
            and (there.id == case.id or stem_of(case.id) in edited)
        ):
            found.add(case.id)
    return found
