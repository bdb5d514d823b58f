"""One side's alarms. Every function and module is an entry, with a walk and a budget of its own."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from diffproof.checks.constraints import declared_bounds
from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.dead_branches import dead_branches
from diffproof.checks.constraints.explanation import explain
from diffproof.checks.constraints.flow.kinds import type_of
from diffproof.checks.constraints.flow.recursion import Fixpoints
from diffproof.checks.constraints.flow.walker import Walker
from diffproof.checks.constraints.program.program import Program
from diffproof.checks.constraints.program.reads import Read
from diffproof.checks.constraints.solver.guards import OverBudgetError
from diffproof.checks.constraints.solver.witness import UndecidedError
from diffproof.checks.constraints.verdict import is_feasible, judge
from diffproof.git import paths
from diffproof.semantic.index import Index
from diffproof.semantic.syntax_tree import Function, last_name, statements

_MOST_TRIALS = 60
MOST_CALLERS = 8


@dataclass
class Walked:
    """What came of one entry's own walk, before its callers and callees have had their say."""

    alarms: list[Alarm] = field(default_factory=list[Alarm])
    declared: list[Alarm] = field(default_factory=list[Alarm])
    """Those about its declared bounds, which stand whoever calls it."""
    reads: set[Read] = field(default_factory=set[Read])
    unknown_calls: int = 0
    skipped_calls: int = 0
    undecided: bool = False
    cut_short: bool = False


class Analysis:
    def __init__(self, index: Index, sources: Collection[str], generosity: int = 1) -> None:
        self._generosity = generosity
        self.program = Program(index, sources)
        self._fixpoints = Fixpoints(self.program)
        self._walked: dict[ast.AST, Walked] = {}
        self._standing: dict[ast.AST, list[Alarm]] = {}

    def entries(self, path: str) -> list[ast.AST]:
        tree = self.program.index.module(path).tree
        if tree is None or path.endswith(".pyi"):
            return []
        return [
            tree,
            *(one for one in statements(tree) if isinstance(one, Function | ast.ClassDef)),
        ]

    def alarms(self, path: str, entry: ast.AST) -> list[Alarm]:
        """An alarm that a callee raises by itself is left to that callee."""
        own = [alarm for alarm in self._stand(path, entry) if not self._is_callees(entry, alarm)]
        return own + self.walked(path, entry).declared

    def walked(self, path: str, entry: ast.AST) -> Walked:
        if entry not in self._walked:
            walked = Walked()
            _, walked.reads = self.program.reads.during(lambda: self._fill(walked, path, entry))
            self._walked[entry] = walked
        return self._walked[entry]

    def walker(self, path: str, entry: ast.AST) -> Walker:
        walk = Walker(self.program, self._fixpoints, path, entry)
        walk.budget.generosity = self._generosity
        return walk

    def _is_callees(self, entry: ast.AST, alarm: Alarm) -> bool:
        return any(
            (other.node, other.site, other.source) == (alarm.node, alarm.site, alarm.source)
            for path, callee in alarm.calls
            if isinstance(callee, Function) and callee is not entry
            for other in self._stand(path, callee)
        )

    def _stand(self, path: str, entry: ast.AST) -> list[Alarm]:
        if entry not in self._standing:
            alarms = self.walked(path, entry).alarms
            if isinstance(entry, Function) and any(one.site for one in alarms):
                callers = list(self._caller_walks(path, entry))
                alarms = [one for one in alarms if not self._is_averted(entry, one, callers)]
            self._standing[entry] = alarms
        return self._standing[entry]

    def _fill(self, walked: Walked, path: str, entry: ast.AST) -> None:
        try:
            if isinstance(entry, ast.ClassDef):
                walked.declared += declared_bounds.of_class(self.program, path, entry)
                return
            if isinstance(entry, Function):
                walked.declared += declared_bounds.of_function(self.program, path, entry)
            walk = self.walker(path, entry)
            walk.run()
            walk.guards.allow_more()
            seen = walk.seen
            walked.unknown_calls, walked.skipped_calls = seen.unknown_calls, seen.calls_skipped
            walked.cut_short = seen.cut_short
            walked.alarms.extend(self._failures(walked, walk))
            walked.alarms.extend(() if seen.cut_short else dead_branches(walk))
        except UndecidedError:
            walked.undecided = True
        except (OverBudgetError, RecursionError):
            walked.cut_short = True

    def _failures(self, walked: Walked, walk: Walker) -> Iterator[Alarm]:
        """One for each operation, class of value, and call of the entry's that leads there."""
        trials: Counter[object] = Counter()
        for failure in walk.seen.failures:
            stack, culprit = failure.frame.stack(), failure.problem.culprit
            made = type_of(culprit) if culprit and failure.problem.nature == "type" else None
            key = failure.node, made, stack[1].call if len(stack) > 1 else None
            trials[key] += 1
            try:
                verdict = judge(walk, failure) if trials[key] <= _MOST_TRIALS else None
            except UndecidedError:
                walked.undecided = True
                continue
            if verdict:
                trials[key] = _MOST_TRIALS
                yield explain(walk, failure, verdict)

    def _is_averted(self, entry: Function, alarm: Alarm, callers: list[Walker]) -> bool:
        """Whether the function's callers keep it from happening, or catch it."""
        if alarm.site is None:
            return False
        if not alarm.inevitable and entry.name.startswith("_") and not entry.name.endswith("__"):
            return True  # Its callers say what it is given, and are entries themselves.
        if callers and all(walk.seen.sheltered.get(entry) for walk in callers):
            return True
        if not callers or not all(
            entry in walk.seen.entered and not walk.seen.cut_short for walk in callers
        ):
            return False
        if alarm.inevitable and not all(alarm.site in walk.seen.caught for walk in callers):
            return False
        try:
            return not any(
                is_feasible(walk, failure)
                for walk in callers
                for failure in walk.seen.failures
                if failure.node is alarm.site
            )
        except (UndecidedError, OverBudgetError, RecursionError):
            return True

    def callers(self, name: str, *, with_tests: bool) -> Iterator[tuple[str, ast.AST]]:
        """The entry around each call of this name, whatever the name stands for."""
        for file in self.program.survey.files_naming(f"{name}("):
            if with_tests or not paths.is_test(file):
                for node, scope in self.program.index.scopes(file).around.items():
                    if isinstance(node, ast.Call) and last_name(node.func) == name:
                        while scope.parent and not isinstance(scope.node, Function):
                            scope = scope.parent
                        yield file, scope.node

    def _caller_walks(self, path: str, entry: Function) -> Iterator[Walker]:
        callers: dict[ast.AST, str] = {}
        for file, caller in self.callers(entry.name, with_tests=paths.is_test(path)):
            callers |= {} if caller is entry else {caller: file}
            if len(callers) > MOST_CALLERS:
                return
        for caller, file in callers.items():
            walk = self.walker(file, caller)
            walk.run()
            walk.guards.allow_more()
            yield walk
