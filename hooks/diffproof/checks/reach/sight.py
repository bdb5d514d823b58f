"""What each file sees of the others, on one side of a change or on two at once."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain

from diffproof.checks.job import Job
from diffproof.checks.reach.graph import Graph, Place
from diffproof.checks.reach.links import Links, Roots, stem_of
from diffproof.checks.reach.protocols import demanded_by
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import REACH, RESULT, Outline
from diffproof.semantic.search import Search
from diffproof.semantic.side import Side
from diffproof.store import digest

_MOST_KEPT = 3


class _KeptLinks:
    """Imports lead to the same places for as long as no file comes or goes."""

    def __init__(self) -> None:
        self._known: dict[tuple[frozenset[str], Roots], Links] = {}
        self._lock = threading.Lock()

    def of(self, files: frozenset[str], roots: Roots) -> Links:
        with self._lock:
            if (links := self._known.pop((files, roots), None)) is None:
                links = Links(files, roots)
                for earlier in self._known.values():
                    links.take_over(earlier)
            self._known = dict([*self._known.items(), ((files, roots), links)][-_MOST_KEPT:])
            return links

    def close(self) -> None:
        self._known = {}


class Sight:
    def __init__(self, job: Job, sides: Sequence[Side], extra_roots: Iterable[str] = ()) -> None:
        self._job = job
        self._sides = sides
        self._outlines: dict[str, list[Outline]] = {}
        self._versions: dict[str, dict[Module, Side]] = {}
        self._closures: dict[frozenset[str], set[str]] = {}
        self._imports: dict[frozenset[str], set[str]] = {}
        self._importers: dict[str, list[str]] = {}
        self.files = frozenset[str]().union(*(side.snapshot.python_files for side in sides))
        roots: dict[str, set[str]] = {}
        for side in sides:
            for folder, project in side.layout.projects.items():
                found = roots.setdefault(folder, set(extra_roots))
                found.update(side.import_path.search_roots(project))
        frozen = tuple((folder, tuple(sorted(found))) for folder, found in roots.items())
        self.links = job.kept.get(_KeptLinks).of(self.files, frozen)

    def modules(self, path: str) -> list[Module]:
        """A file's versions, in the order of its outlines."""
        if path not in self._versions:
            holders = (side for side in self._sides if path in side.snapshot.python_files)
            self._versions[path] = {side.index.module(path): side for side in holders}
        return list(self._versions[path])

    def outlines(self, path: str) -> list[Outline]:
        if path not in self._outlines:
            self._job.runner.checkpoint()
            modules = self.modules(path)
            self._outlines[path] = [self._versions[path][one].outline(path) for one in modules]
        return self._outlines[path]

    def importers(self, files: Iterable[str]) -> set[str]:
        """These files, and all that import them through any number of others."""
        if (start := frozenset(files)) not in self._closures:
            self._closures[start] = _closure(start, self.direct_importers)
        return self._closures[start]

    def imports(self, files: Iterable[str]) -> set[str]:
        """These files, and all that they import."""
        if (start := frozenset(files)) not in self._imports:
            self._imports[start] = _closure(start, self._direct_imports)
        return self._imports[start]

    def _direct_imports(self, path: str) -> Iterable[str]:
        return (one for module in self.modules(path) for one in self.links.imported_by(module))

    def files_with(self, word: str) -> list[str]:
        return list(dict.fromkeys(one.path for one in self.search.modules_with(word)))

    @cached_property
    def search(self) -> Search:
        found = (map(side.index.module, side.snapshot.python_files) for side in self._sides)
        return Search(self._sides[0].index.concordance, chain.from_iterable(found))

    def direct_importers(self, path: str) -> list[str]:
        if path not in self._importers:
            stem = stem_of(path)
            near = self.search.modules_with(paths.name(stem).removesuffix("-stubs"))
            # Every import names its module, but for a relative one from below.
            if paths.name(path).startswith(("__init__.", "__builtins__.")):
                inside = self.links.files_below(paths.parent(path))
                near = [*near, *(module for one in inside for module in self.modules(one))]
            twins = self.links.files.get(stem, ())
            found = (module.path for module in near if path in self.links.imported_by(module))
            self._importers[path] = sorted({*found, *twins})
        return self._importers[path]

    def graph(self, *, follows_returns: bool) -> Graph:
        head = self._job.head
        environments = {project.environment for project in head.layout.projects.values()}
        return Graph(
            self.links,
            self.outlines,
            demanded=lambda package: (
                n for one in environments for n in demanded_by(head, one, package)
            ),
            endings=(REACH, RESULT) if follows_returns else (REACH,),
        )

    def digests(self, files: Sequence[str], *, follows_returns: bool) -> dict[str, str]:
        """For each file of a single side, one of all that it sees of other files."""
        [side] = self._sides
        graph = self.graph(follows_returns=follows_returns)
        seen: dict[int, int] = {}
        for place, bits in graph.reach([graph.start(path) for path in files]).items():
            if not isinstance(place, str):
                seen[bits] = seen.get(bits, 0) + int(self._digest(side, place), 16)
        return {
            path: digest(sum(total for bits, total in seen.items() if bits >> number & 1))
            for number, path in enumerate(files)
        }

    def _digest(self, side: Side, place: Place) -> str:
        path, part = place
        [outline] = self.outlines(path)
        if part:
            return digest(place, outline.parts[part].digest)
        if outline.readable:
            return digest(path)
        return digest(sorted((one, side.snapshot.tree[one].id) for one in self.imports([path])))


def _closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(step(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found
