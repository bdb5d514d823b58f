"""The entries to walk."""

from collections.abc import Iterable
from dataclasses import replace

from diffproof.checks.constraints.scope.changes import Cause, Unit
from diffproof.checks.constraints.scope.entries import affected_entries, reaching
from diffproof.checks.job import Job
from diffproof.checks.reach.sight import Sight
from diffproof.finding import Finding
from diffproof.semantic.outline.model import BODY
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import qualified_name


class Selection:
    """The same for every side, or a finding that only one of them looked for would seem new."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._takes_whole_files = job.scope is None or not job.bases
        self._units: set[Unit] = set()
        self._sites: set[Unit] = set()
        self.reasons: dict[str, str] = {}
        for base, diff in zip(job.bases, job.diffs, strict=True) if job.scope else ():
            self._take(affected_entries(job, base, diff).items())

    def files(self, side: Side) -> list[str]:
        scope = self._job.scope if self._takes_whole_files else frozenset(self.reasons)
        return replace(self._job, scope=scope).files(side, "constraint")

    def holds(self, side: Side, path: str, name: str) -> bool:
        return self._takes_whole_files or _unit(side, path, name) in self._units

    def grow(self, callees: Iterable[tuple[str, str]], found: Iterable[Finding]) -> bool:
        """Take in what the head's walks showed to be at stake. False if it was all there."""
        if self._takes_whole_files:
            return False
        head, before = self._job.head, len(self._units)
        # Whether a function's own alarm stands depends on how its callers fare in it.
        self._take((_unit(head, *one), "a caller can make it fail") for one in callees)
        # Findings in one place are matched and numbered together, whichever entry they are from.
        if sites := {_site(head, finding) for finding in found} - self._sites:
            self._sites |= sites
            why = "it may run into a function that has a finding"
            causes = [Cause((path, name + BODY), None, why) for path, name in sorted(sites)]
            self._take(reaching(Sight(self._job, self._job.sides), causes))
        return len(self._units) > before

    def _take(self, units: Iterable[tuple[Unit, str]]) -> None:
        for unit, reason in units:
            self._units.add(unit)
            self.reasons.setdefault(unit[0], reason)


def _site(side: Side, finding: Finding) -> Unit:
    chain = side.index.module(finding.path).nodes_at(finding.line, finding.column)
    return _unit(side, finding.path, qualified_name(chain))


def _unit(side: Side, path: str, name: str) -> Unit:
    """A nested function belongs to the one around it, and a class to the module."""
    routines = side.outline(path).routines
    while name and name not in routines:
        name = name.rpartition(".")[0]
    return path, name
