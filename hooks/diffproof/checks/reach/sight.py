"""What each file sees of the others, on one side of a change or on two at once."""

from collections.abc import Iterable, Sequence

from diffproof.checks.job import Job
from diffproof.checks.reach.graph import Graph, Place
from diffproof.checks.reach.protocols import demanded_by
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import REACH, RESULT, Outline
from diffproof.semantic.side import Side
from diffproof.store import digest


class Sight(ImportGraph):
    def __init__(self, job: Job, sides: Sequence[Side], extra_roots: Iterable[str] = ()) -> None:
        super().__init__(sides, extra_roots)
        self._job = job
        self._outlines: dict[str, list[Outline]] = {}
        self.links = self

    def modules(self, path: str) -> list[Module]:
        """A file's versions, in the order of its outlines."""
        return list(self.versions(path))

    def outlines(self, path: str) -> list[Outline]:
        if path not in self._outlines:
            self._job.runner.checkpoint()
            self._outlines[path] = [side.outline(path) for side in self.versions(path).values()]
        return self._outlines[path]

    def files_with(self, word: str) -> list[str]:
        return list(dict.fromkeys(one.path for one in self.search.modules_with(word)))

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
        [side] = self.sides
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
