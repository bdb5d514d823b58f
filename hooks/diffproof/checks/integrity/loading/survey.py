"""What comes of importing each module first, at the cost of loading each about twice.

Order matters only within a cycle, and there only by the module at which it is entered. So each
cycle is tried from each of its modules, and all that is sound however it is entered stays loaded.
"""

from collections.abc import Generator, Iterator, Mapping, Set
from typing import NamedTuple

from diffproof.checks.integrity.loading.evaluation import is_script
from diffproof.checks.integrity.loading.interpreter import Failure, Interpreter, Namespace
from diffproof.checks.integrity.loading.sources import Sources


class Entry(NamedTuple):
    """A way to start a program."""

    path: str
    as_script: bool = False


class Trial(NamedTuple):
    failure: Failure | None = None
    order: tuple[str, ...] = ()
    """The modules that were loaded, less those for which order plays no part."""


class Survey:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.fragile: dict[str, frozenset[str]] = {}
        """The cycles that fail in some order, by each of their modules."""
        self._settled: dict[str, Namespace] = {}
        self._explorer = Interpreter(sources, {}, is_lenient=True)
        self._seen: set[str] = set()
        self._short_of_names: set[str] = set()
        """Modules whose star imports came too early, which fails only in their importers."""
        self._trials: dict[Entry, Trial] = {}

    def explore(self, path: str) -> None:
        """Try every cycle that the module leads to."""
        explorer = self._explorer
        if path in self._seen:
            return
        explorer.enter(path)
        for component in _components(path, explorer.edges, self._seen):
            imported = set[str]().union(*(explorer.edges[member] for member in component))
            is_sound = all(other in self._settled for other in imported - component)
            if not imported.isdisjoint(component):
                entries = [entry for member in sorted(component) for entry in self.entries(member)]
                failures = [self._trial(entry).failure for entry in entries]
                owners = {failure.owner for failure in failures if failure}
                if component & owners or component & self._short_of_names:
                    self.fragile |= dict.fromkeys(component, component)
                    is_sound = False
            if is_sound:
                self._settled |= {member: explorer.modules[member] for member in component}

    def imported_by(self, path: str) -> set[str]:
        """While it loads."""
        self.explore(path)
        return self._explorer.edges[path]

    def entries(self, path: str) -> list[Entry]:
        runs = self.sources.side.index.module(path).fact(is_script)
        return [Entry(path), Entry(path, as_script=True)] if runs else [Entry(path)]

    def trial(self, entry: Entry) -> Trial:
        self.explore(entry.path)
        return Trial() if entry.path in self._settled else self._trial(entry)

    def _trial(self, entry: Entry) -> Trial:
        if entry not in self._trials:
            self._trials[entry] = self._with_its_package(entry) or self._alone(entry)
        return self._trials[entry]

    def _with_its_package(self, entry: Entry) -> Trial | None:
        """The package comes first, and often decides everything."""
        packages = [each.file for each in self.sources.trail_to(entry.path)[:-1] if each.file]
        if not packages or packages[-1] in self._settled:
            return None
        trial = self._trial(Entry(packages[-1]))
        is_decided = trial.failure or (entry.path in trial.order and not entry.as_script)
        return trial if is_decided else None

    def _alone(self, entry: Entry) -> Trial:
        interpreter = Interpreter(self.sources, self._settled)
        try:
            for prelude in self.sources.preludes(entry.path):
                interpreter.enter(prelude)
            interpreter.enter(entry.path, as_script=entry.as_script)
        except Failure as failure:
            return Trial(failure.with_traceback(None), tuple(path for path, _ in failure.stack))
        self._short_of_names.update(path for path, m in interpreter.modules.items() if m.missed)
        return Trial(None, tuple(interpreter.modules))


def _components(
    start: str, edges: Mapping[str, Set[str]], seen: set[str]
) -> Iterator[frozenset[str]]:
    """The strongly connected ones that are not yet seen, each after all that it leads to."""
    waiting: list[str] = []
    position: dict[str, int] = {}

    def visit(node: str) -> Generator[frozenset[str], None, int]:
        seen.add(node)
        lowest = own = position[node] = len(waiting)
        waiting.append(node)
        for other in sorted(edges.get(node, ())):
            if other not in seen:
                lowest = min(lowest, (yield from visit(other)))
            elif other in position:
                lowest = min(lowest, position[other])
        if lowest == own:
            component = frozenset(waiting[own:])
            del waiting[own:]
            for member in component:
                del position[member]
            yield component
        return lowest

    yield from visit(start)
