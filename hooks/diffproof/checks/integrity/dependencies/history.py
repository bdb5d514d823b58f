"""Whether a problem with an import is new, and whether a dropped dependency is its cause."""

from dataclasses import replace
from functools import cache

from diffproof.checks.integrity.dependencies.needs import Need, needs_of
from diffproof.checks.integrity.dependencies.shipping import Role
from diffproof.checks.integrity.dependencies.supply import Supply
from diffproof.checks.integrity.dependencies.verdict import Problem, Status, Verdict
from diffproof.git.diff import Diff
from diffproof.project.declared import Declaration


class History:
    def __init__(self, base: Supply, head: Supply, diff: Diff) -> None:
        self._base, self._head, self._diff = base, head, diff
        self._doubts = cache(self._doubts_in_base)

    def if_new(self, problem: Problem) -> Problem | None:
        need, verdict = problem.need, problem.verdict
        old_path = self._diff.old_path(problem.path)
        if old_path and (dropped := self._dropped(old_path, problem)):
            return replace(problem, dropped=dropped)
        kin = [
            (path, old)
            for path, old, was in self._doubts(need.top)
            # Two distributions may share a namespace.
            if not (was.holder and verdict.holder) or was.holder == verdict.holder
            if self._is_as_exposed(path, problem)
        ]
        if kin and verdict.status is Status.INDIRECT:
            return None
        users = [path for path, old in kin if old.is_eager or not need.is_eager]
        if old_path in users or any(self._gave_up(path, need.top) for path in users):
            return None
        return replace(problem, is_a_repeat=bool(users))

    def _doubts_in_base(self, top: str) -> list[tuple[str, Need, Verdict]]:
        """The base's imports of a package that are not known to be fine."""
        users = (module.path for module in self._base.side.search.modules_with(top))
        return [(path, *fault) for path in users for fault in self._base.faults(path, top)]

    def _dropped(self, old_path: str, problem: Problem) -> Declaration | None:
        now, needs = problem.verdict.status, _needs(self._base, old_path, problem.need.top)
        for was in (self._base.first_verdict(old_path, need) for need in needs):
            worked = was.status in (Status.FINE, Status.EXTRA, Status.INDIRECT)
            if worked and was.status is not now and (old := was.declaration):
                declared = self._head.promises.of(problem.path).declared.declarations
                kept = (d for d in declared if d.name == old.name and d.purpose <= old.purpose)
                if not any(old.extras <= each.extras for each in kept):
                    return old
        return None

    def _is_as_exposed(self, old_path: str, problem: Problem) -> bool:
        """Whether it was as bad for that file of the base to have the problem."""
        base, head, path = self._base, self._head, self._diff.new_path(old_path) or old_path
        if problem.is_shipped and base.shipping.role(old_path) is not Role.SHIPPED:
            return False
        has_a_script = base.promises.of(old_path).script or head.promises.of(problem.path).script
        if path != problem.path and has_a_script:
            return False
        return head.side.layout.project_of(path) is head.side.layout.project_of(problem.path)

    def _gave_up(self, old_path: str, top: str) -> bool:
        """Whether the import left that file, and so has only moved."""
        return not _needs(self._head, self._diff.new_path(old_path) or old_path, top)


def _needs(supply: Supply, path: str, top: str) -> list[Need]:
    needs = supply.side.index.module(path).fact(needs_of).required
    return [need for need in needs if need.top == top]
