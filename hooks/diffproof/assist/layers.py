"""Proposing layers that today's imports already keep."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

from diffproof.checks.architecture.contracts import names
from diffproof.checks.architecture.contracts.graph import Graph, build_graph, tangles
from diffproof.git import paths
from diffproof.semantic.import_graph import spread
from diffproof.semantic.side import Side

_NOT_THE_PRODUCT = {"benchmarks", "doc", "docs", "examples", "scripts"}


@dataclass(frozen=True)
class Proposal:
    package: str
    layers: list[str]
    """Highest first, as a layers contract lists them."""


def propose_layers(side: Side) -> list[Proposal]:
    graph = build_graph(side, side.snapshot.sources)
    packages = [
        name
        for name, path in graph.files.items()
        if "." not in name and paths.name(path) == "__init__.py"
        if not paths.is_test(path) and _NOT_THE_PRODUCT.isdisjoint(path.split("/"))
    ]
    proposals = (Proposal(package, _layers(graph, package)) for package in sorted(packages))
    return [proposal for proposal in proposals if len(proposal.layers) > 1]


def _layers(graph: Graph, package: str) -> list[str]:
    parts = {
        part: graph.within(part)
        for part in sorted(graph.modules)
        if names.parent(part) == package and not paths.is_test(f"{part.replace('.', '/')}/")
    }
    owner = {module: part for part, modules in parts.items() for module in modules}
    # Chains count, such as one through the package's own __init__.py.
    links = {
        (part, owner[imported])
        for part, modules in parts.items()
        for reached in spread(graph.successors, modules, walls=owner)
        for imported in graph.successors(reached)
        if owner.get(imported, part) != part
    }
    tangle = tangles(links)
    needs: dict[str, set[str]] = {label: set() for label in tangle.values()}
    for importer, imported in links:
        needs[tangle[importer]] |= {tangle[imported]} - {tangle[importer]}
    height: dict[str, int] = {}
    for label in TopologicalSorter(needs).static_order():
        height[label] = 1 + max((height[below] for below in needs[label]), default=0)
    return [
        " : ".join(
            part.rpartition(".")[2] for part in sorted(tangle) if height[tangle[part]] == level
        )
        for level in sorted(set(height.values()), reverse=True)
    ]
