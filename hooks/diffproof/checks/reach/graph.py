"""All that a type checker may consult for a file: the definitions that it names, those that their
interfaces name, and so on. Of a class or module, only the members that were mentioned on the way.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal

from diffproof.checks.reach.propagation import Edges, Node, propagate
from diffproof.checks.reach.protocols import ALWAYS_LOADED
from diffproof.git import paths
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.outline.model import (
    BODY,
    CONSTRUCTORS,
    FLOW,
    Outline,
    Routine,
    is_special,
)

Use = Literal["type", "value", "whole"]
"""What is needed of a class: its instances, its constructor as well, or every member."""
Place = tuple[str, str]
"""A file and one of its parts. The part "" is that the file exists."""


class Graph:
    def __init__(
        self,
        links: ImportGraph,
        outlines: Callable[[str], Sequence[Outline]],
        *,
        demanded: Callable[[str], Iterable[str]] = lambda _: (),
        endings: Iterable[str] = (),
        is_entered: Callable[[Routine], bool] = lambda _: False,
    ) -> None:
        """A file may have several outlines, one for each side, which are then all followed.

        `demanded` gives the members that a library asks for, `endings` the further parts of a name
        to follow, and `is_entered` the functions whose bodies count too.
        """
        self._links = links
        self._outlines = outlines
        self._demanded = demanded
        self._is_entered = is_entered
        self._endings = ("", *endings)
        self._edges: dict[Node, Edges] = {}

    def start(self, path: str) -> list[Node]:
        """What checking a whole file needs."""
        nodes: list[Node] = [(Graph._module, paths.stem(path))]
        nodes += [(Graph._library, package) for package in ALWAYS_LOADED]
        for stem in self._links.stems(path, "__builtins__", 0):
            nodes += [(Graph._everything, file) for file in self._links.files_of(stem)]
        for outline in self._outlines(path):
            names = [*outline.imports, *outline.starred]
            nodes += self.mentions(path, names, outline.attributes)
            nodes += [(Graph._name, path, name, "whole") for name in outline.merged]
            nodes += [(Graph._load, path, *load) for load in outline.loads]
        return nodes

    def start_of_routine(self, path: str, name: str) -> list[Node]:
        """What walking one function needs."""
        nodes: list[Node] = [(Graph._place, path, name + BODY), (Graph._module, paths.stem(path))]
        if owner := name.rpartition(".")[0]:
            routines = [one.routines[name] for one in self._outlines(path) if name in one.routines]
            constructs = name.endswith(CONSTRUCTORS) or any(
                "classmethod" in one.decorators or "__class__" in one.attributes for one in routines
            )
            nodes.append((Graph._name, path, owner, "value" if constructs else "type"))
        return nodes

    def ancestors(self, path: str, name: str, attributes: Iterable[str] = ()) -> set[Place]:
        """The class, and all that its header leads to without going into any member."""
        found: set[Node] = set(attributes)
        pending: list[Node] = [(Graph._name, path, name, "type")]
        while pending:
            if (node := pending.pop()) in found or isinstance(node, str):
                continue
            found.add(node)
            edges = self._edges_of(node)
            if node[0] is Graph._class:
                pending += [(Graph._place, *node[1:3])]
            elif node[0] is Graph._members:
                pending += [one for word, one in edges.if_mentioned.items() if word in found]
            else:
                found.update(one for one in edges.always if isinstance(one, str))
                pending += edges.always
        return {(one[1], one[2]) for one in found if one[0] is Graph._class}

    def mentions(self, path: str, names: Iterable[str], attributes: Iterable[str]) -> list[Node]:
        return [*((Graph._name, path, name, "value") for name in names), *attributes]

    def reach(
        self, starts: Sequence[Collection[Node]], goals: Iterable[Place | str] | None = None
    ) -> dict[Place | str, int]:
        """For each place and each member's name, a bit for each start that reaches it."""
        wanted = goals and [one if isinstance(one, str) else (Graph._place, *one) for one in goals]
        return {
            node if isinstance(node, str) else (node[1], node[2]): bits
            for node, bits in propagate(self._edges_of, starts, wanted).items()
            if isinstance(node, str) or node[0] is Graph._place
        }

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
        for outline in self._outlines(path):
            routine = outline.routines.get(part[: -len(BODY)]) if part.endswith(BODY) else None
            if found := routine or outline.parts.get(part):
                yield from self.mentions(path, found.values, found.attributes)
                yield from ((Graph._name, path, name, "type") for name in found.types)

    def _name(self, path: str, name: str, use: Use) -> Iterator[Node]:
        """A qualified name, as the file itself sees it."""
        for outline in self._outlines(path):
            parts = (name + ending for ending in self._endings)
            yield from ((Graph._place, path, part) for part in parts if part in outline.parts)
            if (routine := outline.routines.get(name)) and self._is_entered(routine):
                yield Graph._place, path, name + BODY
            if name in outline.classes:
                yield Graph._class, path, name, use
            elif use == "whole" and name in outline.parts:  # It may be an alias of a class.
                yield from ((Graph._name, path, one, use) for one in outline.parts[name].values)
            for module, level, member in outline.imports.get(name, ()):
                for stem in self._links.stems(path, module, level):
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
                for stem in self._links.stems(path, *star):
                    yield Graph._global, stem, name, use

    def _class(self, path: str, name: str, use: Use) -> Iterator[Node]:
        if use != "type":
            yield Graph._class, path, name, "type"
        for found in filter(None, (outline.classes.get(name) for outline in self._outlines(path))):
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
        yield from ((Graph._name, file, name, use) for file in self._links.files_of(stem))
        if self._links.exists(inner := paths.join(stem, name)):
            yield Graph._package(inner, use)

    def _members(self, stem: str, use: Use) -> Iterator[Node]:
        """A module as a value."""
        yield Graph._module, stem
        names = self._links.submodules(stem)
        for file in self._links.files_of(stem):
            for outline in self._outlines(file):
                names.update(part for part in outline.parts if part.isidentifier())
                for star in outline.stars:
                    yield Graph._load, file, *star
                    yield from (Graph._package(one, use) for one in self._links.stems(file, *star))
        yield from ((None, name, (Graph._global, stem, name, use)) for name in names)

    def _module(self, stem: str) -> Iterator[Node]:
        """What every user of a module depends on."""
        yield Graph._exists, stem
        for file in self._links.files_of(stem):
            yield from ((Graph._name, file, name, "value") for name in (FLOW, "__getattr__"))

    def _exists(self, stem: str) -> Iterator[Node]:
        yield from ((Graph._place, file, "") for file in self._links.files_of(stem))
        if not self._links.files_of(stem):  # A namespace is there as long as any file is in it.
            children = sorted(self._links.submodules(stem))
            yield Graph._exists, paths.join(stem, *children[:1])
        for above in paths.ancestors(stem):
            yield from ((Graph._place, file, "") for file in self._links.files_of(above))

    def _load(self, importer: str, module: str, level: int) -> Iterator[Node]:
        yield from ((Graph._exists, stem) for stem in self._links.stems(importer, module, level))
        if not level:
            top = module.partition(".")[0]
            yield from ((Graph._exists, stem) for stem in self._links.stems(importer, top, 0))
            yield Graph._library, top

    def _library(self, package: str) -> Iterator[Node]:
        yield from self._demanded(package)

    def _everything(self, path: str) -> Iterator[Node]:
        yield Graph._place, path, ""
        for outline in self._outlines(path):
            yield from ((Graph._name, path, name, "whole") for name in outline.parts)

    @staticmethod
    def _package(stem: str, use: Use) -> Node:
        return Graph._members, stem, "whole" if use == "whole" else "value"
