"""All that a type checker may consult for a file: the definitions that it names, those that their
interfaces name, and so on. Of a class or module, only the members that were mentioned on the way.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Literal

from diffproof.checks.job import Job
from diffproof.checks.types.reach.propagation import Edges, Node, propagate
from diffproof.checks.types.reach.protocols import ALWAYS_LOADED, demanded_by
from diffproof.git import paths
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.outline.model import (
    CONSTRUCTORS,
    FLOW,
    REACH,
    RESULT,
    Outline,
    is_special,
)

Use = Literal["type", "value", "whole"]
"""What is needed of a class: its instances, its constructor as well, or every member."""
Place = tuple[str, str]
"""A file and one of its parts. The part "" is that the file exists."""


class Graph:
    """Over all sides at once: a file may have an outline on each, and all are followed."""

    def __init__(self, job: Job, imports: ImportGraph, *, follows_returns: bool) -> None:
        self.imports = imports
        self._job = job
        self._endings = ("", REACH, RESULT) if follows_returns else ("", REACH)
        self._edges: dict[Node, Edges] = {}
        self.outlines = cache(self._outlines)

    def start(self, path: str) -> list[Node]:
        """What checking a whole file needs."""
        nodes: list[Node] = [(Graph._module, paths.stem(path))]
        nodes += [(Graph._library, package) for package in ALWAYS_LOADED]
        for stem in self.imports.stems(path, "__builtins__", 0):
            nodes += [(Graph._everything, file) for file in self.imports.files_of(stem)]
        for outline in self.outlines(path):
            names = [*outline.imports, *outline.starred]
            nodes += self.mentions(path, names, outline.attributes)
            nodes += [(Graph._name, path, name, "whole") for name in outline.merged]
            nodes += [(Graph._load, path, *load) for load in outline.loads]
        return nodes

    def mentions(self, path: str, names: Iterable[str], attributes: Iterable[str]) -> list[Node]:
        return [*((Graph._name, path, name, "value") for name in names), *attributes]

    def reach(self, starts: Sequence[Collection[Node]], goals: Iterable[Place]) -> dict[Place, int]:
        """For each of the goals that is reached, a bit for each start that reaches it."""
        wanted = {(Graph._place, *goal): goal for goal in goals}
        bits = propagate(self._edges_of, starts, wanted)
        return {goal: bits[node] for node, goal in wanted.items() if node in bits}

    def _outlines(self, path: str) -> list[Outline]:
        self._job.runner.checkpoint()
        return [side.outline(path) for side in self.imports.versions(path).values()]

    def _edges_of(self, node: Node) -> Edges:
        """A node is one of the methods below, with its arguments."""
        if (edges := self._edges.get(node)) is None:
            edges = self._edges[node] = Edges([], {})
            for edge in () if isinstance(node, str) else dict.fromkeys(node[0](self, *node[1:])):
                if edge[0] is None:
                    edges.if_mentioned[edge[1]] = edge[2]
                else:
                    edges.always.append(edge)
        return edges

    def _place(self, path: str, part: str) -> Iterator[Node]:
        for outline in self.outlines(path):
            if found := outline.parts.get(part):
                yield from self.mentions(path, found.values, found.attributes)
                yield from ((Graph._name, path, name, "type") for name in found.types)

    def _name(self, path: str, name: str, use: Use) -> Iterator[Node]:
        """A qualified name, as the file itself sees it."""
        for outline in self.outlines(path):
            parts = (name + ending for ending in self._endings)
            yield from ((Graph._place, path, part) for part in parts if part in outline.parts)
            if name in outline.classes:
                yield Graph._class, path, name, use
            elif use == "whole" and name in outline.parts:  # It may be an alias of a class.
                yield from ((Graph._name, path, one, use) for one in outline.parts[name].values)
            for module, level, member in outline.imports.get(name, ()):
                for stem in self.imports.stems(path, module, level):
                    yield (
                        (Graph._global, stem, member, use) if member else Graph._package(stem, use)
                    )
                top = module.partition(".")[0]
                loads = [one for one in outline.loads if one[0].partition(".")[0] == top]
                yield from (
                    (Graph._load, path, *one) for one in ([(module, level)] if member else loads)
                )
            for star in outline.stars if "." not in name else ():
                yield Graph._load, path, *star
                for stem in self.imports.stems(path, *star):
                    yield Graph._global, stem, name, use

    def _class(self, path: str, name: str, use: Use) -> Iterator[Node]:
        if use != "type":
            yield Graph._class, path, name, "type"
        for found in filter(None, (outline.classes.get(name) for outline in self.outlines(path))):
            yield from ((Graph._name, path, base, use) for base in found.bases)
            yield from (one for one in found.demanded if one not in CONSTRUCTORS)
            for member in found.members:
                node = Graph._name, path, f"{name}.{member}", "value"
                is_constructor = member in CONSTRUCTORS
                if use == "whole" or (use == "value" and is_constructor):
                    yield node
                elif use == "type":
                    yield (
                        node if is_special(member) and not is_constructor else (None, member, node)
                    )

    def _global(self, stem: str, name: str, use: Use) -> Iterator[Node]:
        """A name of a module, as its importers see it."""
        yield Graph._module, stem
        yield from ((Graph._name, file, name, use) for file in self.imports.files_of(stem))
        if self.imports.exists(inner := paths.join(stem, name)):
            yield Graph._package(inner, use)

    def _members(self, stem: str, use: Use) -> Iterator[Node]:
        """A module as a value."""
        yield Graph._module, stem
        names = self.imports.submodules(stem)
        for file in self.imports.files_of(stem):
            for outline in self.outlines(file):
                names.update(part for part in outline.parts if part.isidentifier())
                for star in outline.stars:
                    yield Graph._load, file, *star
                    yield from (Graph._package(one, use) for one in self.imports.stems(file, *star))
        yield from ((None, name, (Graph._global, stem, name, use)) for name in names)

    def _module(self, stem: str) -> Iterator[Node]:
        """What every user of a module depends on."""
        yield Graph._exists, stem
        for file in self.imports.files_of(stem):
            yield from ((Graph._name, file, name, "value") for name in (FLOW, "__getattr__"))

    def _exists(self, stem: str) -> Iterator[Node]:
        yield from ((Graph._place, file, "") for file in self.imports.files_of(stem))
        if not self.imports.files_of(stem):  # A namespace is there as long as any file is in it.
            children = sorted(self.imports.submodules(stem))
            yield Graph._exists, paths.join(stem, *children[:1])
        for above in paths.ancestors(stem):
            yield from ((Graph._place, file, "") for file in self.imports.files_of(above))

    def _load(self, importer: str, module: str, level: int) -> Iterator[Node]:
        yield from ((Graph._exists, stem) for stem in self.imports.stems(importer, module, level))
        if not level:
            top = module.partition(".")[0]
            yield from ((Graph._exists, stem) for stem in self.imports.stems(importer, top, 0))
            yield Graph._library, top

    def _library(self, package: str) -> Iterator[Node]:
        head = self._job.head
        for environment in {project.environment for project in head.layout.projects.values()}:
            yield from demanded_by(head, environment, package)

    def _everything(self, path: str) -> Iterator[Node]:
        yield Graph._place, path, ""
        for outline in self.outlines(path):
            yield from ((Graph._name, path, name, "whole") for name in outline.parts)

    @staticmethod
    def _package(stem: str, use: Use) -> Node:
        return Graph._members, stem, "whole" if use == "whole" else "value"
