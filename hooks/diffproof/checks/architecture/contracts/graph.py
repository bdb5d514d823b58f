"""The import graph as contracts see it: by dotted name, and with the statements of each edge."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.architecture.contracts import names
from diffproof.semantic.import_graph import Neighbours, resolved_imports, spread
from diffproof.semantic.imports import Import
from diffproof.semantic.side import Side

Edge = tuple[str, str]


@dataclass(frozen=True)
class Graph:
    files: Mapping[str, str]
    """First-party modules, by name."""
    imports: Mapping[Edge, list[Import]]

    @cached_property
    def modules(self) -> set[str]:
        """With the packages that have no file, and what is imported from outside."""
        found: set[str] = set()
        for name in (*self.files, *(imported for _, imported in self.imports)):
            while name and name not in found:
                found.add(name)
                name = names.parent(name)
        return found

    @cached_property
    def successors(self) -> Neighbours:
        return adjacency(self.imports)

    @cached_property
    def predecessors(self) -> Neighbours:
        return adjacency((imported, importer) for importer, imported in self.imports)

    def expand(self, patterns: Iterable[str]) -> list[str]:
        return sorted(
            {m for pattern in patterns for m in self.modules if names.matches(pattern, m)}
        )

    def within(self, package: str) -> set[str]:
        return {module for module in self.modules if names.is_inside(module, package)}

    def keeping(self, wanted: Callable[[Edge, Import], bool]) -> "Graph":
        kept = {edge: [i for i in found if wanted(edge, i)] for edge, found in self.imports.items()}
        return Graph(self.files, {edge: found for edge, found in kept.items() if found})

    def renamed(self, new_names: Mapping[str, str]) -> "Graph":
        def name(module: str) -> str:
            return new_names.get(module, module)

        files = {name(module): path for module, path in self.files.items()}
        return Graph(files, {(name(a), name(b)): found for (a, b), found in self.imports.items()})


def build_graph(side: Side, paths: Iterable[str]) -> Graph:
    """As in import-linter, importing `a.b` is no import of `a`."""
    files: dict[str, str] = {}
    for path in paths:
        if path.endswith(".py"):
            files.setdefault(side.import_path.module_name(path), path)
    first_party = {name.partition(".")[0] for name in files}
    imports: dict[Edge, list[Import]] = {}
    for importer, path in files.items():
        for found, location in resolved_imports(side, path):
            imported = found.imported
            if location and location.file:
                name = side.import_path.module_name(location.file)
            elif imported.level:
                continue  # A folder without a file of its own, or a module that is missing.
            else:
                name = imported.module + (f".{imported.member}" if imported.member else "")
            if name != importer and (name in files or name.partition(".")[0] not in first_party):
                imports.setdefault((importer, name), []).append(found)
    return Graph(files, imports)


def adjacency(edges: Iterable[Edge]) -> Neighbours:
    result: dict[str, list[str]] = {}
    for start, end in sorted(edges):
        result.setdefault(start, []).append(end)
    return lambda node: result.get(node, ())


def way_back(back: Mapping[str, str | None], module: str) -> list[str]:
    way = [module]
    while (step := back[way[-1]]) is not None:
        way.append(step)
    return way


def tangles(edges: Collection[Edge]) -> dict[str, str]:
    """For each node, a label that it shares with exactly those on a cycle with it (Kosaraju)."""
    forwards, backwards = adjacency(edges), adjacency((end, start) for start, end in edges)
    finished: list[str] = []
    seen: set[str] = set()
    for root, _ in sorted(edges):
        stack = [] if root in seen else [(root, iter(forwards(root)))]
        seen.add(root)
        while stack:
            node, rest = stack[-1]
            if (child := next((each for each in rest if each not in seen), None)) is None:
                finished.append(node)
                stack.pop()
            else:
                seen.add(child)
                stack.append((child, iter(forwards(child))))
    labels: dict[str, str] = {}
    for node in reversed(finished):
        if node not in labels:
            labels |= dict.fromkeys(spread(backwards, [node], walls=labels), node)
    return labels
