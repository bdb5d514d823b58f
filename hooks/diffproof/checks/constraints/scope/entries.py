"""From what a change alters to the entries whose walks can come upon it."""

import re
from collections.abc import Iterator

from diffproof.checks.constraints.flow import budget
from diffproof.checks.constraints.scope.changes import Cause, ChangedFile, Unit
from diffproof.checks.job import Job
from diffproof.checks.reach.graph import Graph, Place
from diffproof.checks.reach.propagation import explained
from diffproof.checks.reach.sight import Sight
from diffproof.checks.reach.suspects import suspects
from diffproof.git.diff import Diff
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import Routine
from diffproof.semantic.outline.slices import EMPTY_CONTAINER
from diffproof.semantic.side import Side

_BOUNDING = ("pydantic", "annotated_types", "sqlmodel")
_BOUNDS = re.compile(
    r"annotated_types|\b(?:[gl][te]|m(?:in|ax)_(?:length|items)|multiple_of)\s*=|Positive|Negative"
)


def affected_entries(job: Job, base: Side, diff: Diff) -> dict[Unit, str]:
    """Each with the reason."""
    sight = Sight(job, [base, job.head])
    changes = [
        ChangedFile(sight, base, job.head, path) for path in sorted(sight.files & diff.changed)
    ]
    entries = {unit: "it changed" for one in changes for unit in one.units()}
    causes = [cause for one in changes for cause in one.causes()]
    filled: set[Place] = set()
    while True:
        fresh = {place for unit in entries for place in _registries(sight, unit)} - filled
        filled |= fresh
        causes += [Cause.at(place) for place in sorted(fresh)]
        if not causes:
            return {unit: why for one in changes for unit, why in one.callees()} | entries
        entries, causes = dict(reaching(sight, causes)) | entries, []


def reaching(sight: Sight, causes: list[Cause]) -> Iterator[tuple[Unit, str]]:
    files = sight.importers({cause.place[0] for cause in causes})
    modules = (module for path in sight.imports(files) for module in sight.modules(path))
    may_be_bounded = any(module.fact(_has_bounds) for module in modules)

    def is_entered(routine: Routine) -> bool:
        return budget.may_enter(routine.length, is_checked=routine.annotated and not may_be_bounded)

    files = suspects(sight, [cause.place for cause in causes], is_entered)
    graph = Graph(sight.links, sight.outlines, is_entered=is_entered)
    named = (
        (path, name)
        for path in sorted(files)
        for one in sight.outlines(path)
        for name in one.routines
    )
    units = list(dict.fromkeys(named))
    goals = [goal for one in causes for goal in (one.place, one.member) if goal]
    bits = graph.reach([graph.start_of_routine(*unit) for unit in units], goals)
    return explained(
        units,
        (
            (bits.get(one.place, 0) & bits.get(one.member or one.place, 0), one.reason)
            for one in causes
        ),
    )


def _registries(sight: Sight, unit: Unit) -> Iterator[Place]:
    """The empty containers to which the decorators of a function may add it."""
    path, name = unit
    routines = (one.routines[name] for one in sight.outlines(path) if name in one.routines)
    for decorator in {one for routine in routines for one in routine.decorators if "." not in name}:
        for home in sight.files_with(decorator):
            yield from ((home, used) for used in _containers_used(sight, home, decorator))


def _containers_used(sight: Sight, path: str, function: str) -> list[str]:
    text = "\n".join(module.text for module in sight.modules(path))
    if f"def {function}(" not in text:
        return []
    routines = (one.routines[function] for one in sight.outlines(path) if function in one.routines)
    used = {name for routine in routines for name in routine.values}
    return [name for name in used if re.search(rf"(?m)^{name}\b[^=\n]*=\s*{EMPTY_CONTAINER}", text)]


def _has_bounds(module: Module) -> bool:
    text = module.text
    return any(name in text for name in _BOUNDING) and bool(_BOUNDS.search(text))
