"""From what a change alters to the entries whose walks can come upon it."""

import re
from collections.abc import Iterator

from diffproof.checks.constraints.flow import budget
from diffproof.checks.constraints.scope.changes import ChangedFile, Unit
from diffproof.checks.job import Job
from diffproof.checks.reach.graph import Graph, Place, Reached
from diffproof.checks.reach.sight import Sight
from diffproof.checks.reach.suspects import suspects
from diffproof.git.diff import Diff
from diffproof.source.module import Module
from diffproof.source.outline.model import Routine, spoken
from diffproof.source.side import Side

_BOUNDS = re.compile(
    r"annotated_types|\b(?:[gl][te]|m(?:in|ax)_(?:length|items)|multiple_of)\s*=|Positive|Negative"
)


def affected_entries(job: Job, base: Side, diff: Diff) -> dict[Unit, str]:
    """Each with the reason."""
    sight = Sight(job, [base, job.head])
    changes = [
        ChangedFile(sight, base, job.head, path) for path in sorted(sight.files & diff.changed)
    ]
    changed = {unit: "it changed" for one in changes for unit in one.units()}
    places = {place: _reading(place) for one in changes for place in one.places()}
    freed = [fact for one in changes for fact in one.freed()]
    entries = dict(changed)
    while True:
        known = len(entries)
        places |= {place: _reading(place) for unit in entries for place in _registries(sight, unit)}
        files = suspects(sight, [*places, *(fact.place for fact in freed)], bodies=True)
        units, reached = _reach(sight, files)
        causes = [(reached.places.get(place, 0), reason) for place, reason in places.items()]
        causes += [(reached.with_member(one.place, one.member), one.reason) for one in freed]
        entries = dict(reached.explained(units, causes)) | entries
        if len(entries) == known or all(
            p in places for u in entries for p in _registries(sight, u)
        ):
            return {unit: why for one in changes for unit, why in one.callees()} | entries


def _reading(place: Place) -> str:
    path, part = place
    return f"it may run into {spoken(part)} in {path}" if part else f"it may run into {path}"


def _reach(sight: Sight, files: set[str]) -> tuple[list[Unit], Reached]:
    modules = (module for path in sight.imports(files) for module in sight.modules(path))
    may_be_bounded = any(module.fact(_has_bounds) for module in modules)

    def is_entered(routine: Routine) -> bool:
        return budget.may_enter(routine.length, is_checked=routine.annotated and not may_be_bounded)

    graph = Graph(sight.links, sight.outlines, is_entered=is_entered)
    named = (
        (path, name)
        for path in sorted(files)
        for one in sight.outlines(path)
        for name in one.routines
    )
    units = list(dict.fromkeys(named))
    return units, graph.reach([graph.start_of_routine(*unit) for unit in units])


def _registries(sight: Sight, unit: Unit) -> Iterator[Place]:
    """The empty containers to which the decorators of a function may add it."""
    path, name = unit
    routines = (one.routines[name] for one in sight.outlines(path) if name in one.routines)
    for decorator in {one for routine in routines for one in routine.decorators if "." not in name}:
        for home in sight.files_with(decorator):
            text = "\n".join(module.text for module in sight.modules(home))
            for outline in sight.outlines(home) if f"def {decorator}(" in text else ():
                for used in (
                    outline.routines[decorator].values if decorator in outline.routines else ()
                ):
                    if re.search(
                        rf"(?m)^{used}\b[^=\n]*=\s*(?:\[\]|{{}}|[\w.]+\((?:list|set|dict)?\))", text
                    ):
                        yield home, used


def _has_bounds(module: Module) -> bool:
    text = module.text
    return ("pydantic" in text or "annotated_types" in text) and bool(_BOUNDS.search(text))
