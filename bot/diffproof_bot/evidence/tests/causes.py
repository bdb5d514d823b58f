"""The parts of a change that can be behind a test's failure."""

from collections.abc import Iterator
from functools import cached_property

from diffproof.checks.job import Job
from diffproof.finding import Cause
from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.kinds import (
    Added,
    BasesChanged,
    BodyChanged,
    Removed,
    SignatureChanged,
)
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.import_graph import ImportGraph
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Case, Place

_MOST_CAUSES = 3


class Causes:
    def __init__(self, job: Job, import_graph: ImportGraph) -> None:
        self._job = job
        self._import_graph = import_graph
        self._imported: dict[str, set[str]] = {}

    def lines_run_by(self, case: Case) -> tuple[Cause, ...]:
        """The changed lines that it ran last, one for each run of them."""
        ran = [place for place in reversed(case.lines_run) if place in self._changed]
        apart = [(path, line) for path, line in ran if (path, line + 1) not in ran]
        return tuple(map(self._cause, apart[:_MOST_CAUSES]))

    def declarations_met_by(self, case: Case) -> tuple[Cause, ...]:
        """Changed constants, decorators and the like. Their lines run before any test does.

        They are those whose code the test ran, or else those that its file imports, if they are
        so few that one of them is likely to be it.
        """
        every = self._declarations
        ran = [cause for cause, at in every if any(_holds(at, place) for place in case.lines_run)]
        imported = [cause for cause, _ in every if cause.path in self._imported_by(case.path)]
        found = ran or imported or [cause for cause, _ in every]
        return tuple(found) if len(found) <= _MOST_CAUSES else ()

    def _imported_by(self, path: str) -> set[str]:
        if path not in self._imported:
            self._imported[path] = self._import_graph.imports({path} & self._import_graph.files)
        return self._imported[path]

    def _cause(self, place: Place) -> Cause:
        is_written = all(diff.wrote(place[0], [place[1]]) for diff in self._job.diffs)
        what = "this changed line" if is_written else "this line, above which code was removed"
        return Cause(*place, f"the test ran {what}")

    @cached_property
    def _changed(self) -> set[Place]:
        by_file = changed_lines(self._job.diffs[0]) if self._job.diffs else {}
        return {(path, line) for path, lines in by_file.items() for line in lines}

    @cached_property
    def _declarations(self) -> list[tuple[Cause, Defined]]:
        return [
            (Cause(at.path, at.line, what), at)
            for changes in self._job.changes[:1]
            for what, at in _changed_declarations(changes)
            if not paths.is_test(at.path) and at.name not in ("__all__", "__version__")
        ]


def _changed_declarations(changes: Changes) -> Iterator[tuple[str, Defined]]:
    """What happened to each, with the definition that stands for it at the head."""
    for change in changes:
        match change:
            case SignatureChanged() | BasesChanged() if change.new.kind != "import":
                yield str(change), change.new
            case BodyChanged() if change.new.kind in ("variable", "attribute"):
                yield str(change), change.new
            case Added(new) if new.kind == "attribute":
                yield str(change), new
            case Removed(old) if old.owner and old.kind in ("attribute", "method"):
                if owner := changes.counterpart(old.path, old.owner.qualified_name):
                    yield str(change), owner
            case _:
                pass


def _holds(defined: Defined, place: Place) -> bool:
    spans = (
        (vars(node).get("lineno", 0), vars(node).get("end_lineno", 0)) for node in defined.nodes
    )
    return place[0] == defined.path and any(first <= place[1] <= last for first, last in spans)
