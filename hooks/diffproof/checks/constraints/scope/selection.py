"""The entries to walk."""

from dataclasses import replace

from diffproof.checks.constraints.scope.entries import affected_entries
from diffproof.checks.job import Job
from diffproof.source.side import Side


class Selection:
    """Routines of some files, and the whole of others. It is the same for every side."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._routines: dict[str, set[str]] = {}
        self._whole: set[str] = set()
        self.reasons: dict[str, str] = {}
        for base, diff in zip(job.bases, job.diffs, strict=True) if job.scope else ():
            for (path, routine), reason in affected_entries(job, base, diff).items():
                self._routines.setdefault(path, set()).add(routine)
                self.reasons.setdefault(path, reason)

    def widen(self, files: set[str], reason: str) -> set[str]:
        """Take in these files whole. Returns those that were not so before."""
        fresh = files - self._whole if self._job.scope else set[str]()
        self._whole |= fresh
        self.reasons = dict.fromkeys(fresh, reason) | self.reasons
        return fresh

    def add(self, side: Side, path: str, name: str) -> bool:
        """Take in one entry. True if it was not there before."""
        if self.holds(side, path, name):
            return False
        self._routines.setdefault(path, set()).add(_routine(side, path, name))
        self.reasons.setdefault(path, "a caller may now make it fail")
        return True

    def files(self, side: Side) -> list[str]:
        scope = None if self._job.scope is None else frozenset(self.reasons)
        return replace(self._job, scope=scope).files(side, "constraint")

    def holds(self, side: Side, path: str, name: str) -> bool:
        if self._job.scope is None or path in self._whole:
            return True
        return _routine(side, path, name) in self._routines.get(path, ())


def _routine(side: Side, path: str, name: str) -> str:
    """A nested function belongs to the one around it, and a class to the module."""
    routines = side.outline(path).routines
    while name and name not in routines:
        name = name.rpartition(".")[0]
    return name
