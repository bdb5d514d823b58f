"""The imports that take part in breaking a contract."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from diffproof.checks.architecture.contracts.graph import Edge, Graph, adjacency, tangles, way_back
from diffproof.checks.architecture.rule import Rule
from diffproof.config import Contract
from diffproof.semantic.import_graph import Neighbours, spread


@dataclass(frozen=True)
class Breach:
    """One import on a forbidden chain. Every link is listed, since a change may add any of them."""

    edge: Edge
    complaint: str
    chain: Callable[[], list[str]]
    leading: bool
    """It stands for its chain when all findings are listed."""


@dataclass(frozen=True)
class ContractRule(Rule):
    breaches: Callable[[Contract, Graph], Iterable[Breach]] = lambda contract, graph: ()
    required: Callable[[Contract, Graph], Iterable[str]] = lambda contract, graph: ()
    """The modules and patterns that the contract names, which must exist."""


def chains_between(
    graph: Graph, groups: Mapping[str, set[str]], forbidden: Iterable[Edge]
) -> Iterator[Breach]:
    """Imports that lead from one group to another, directly or through modules of no group."""
    grouped = {module for group in groups.values() for module in group}
    onward = {name: spread(graph.successors, group, grouped) for name, group in groups.items()}
    inward = {name: spread(graph.predecessors, group, grouped) for name, group in groups.items()}
    for source, target in forbidden:
        before, after = onward[source], inward[target]
        for importer in before:
            for imported in graph.successors(importer):
                if imported in after:
                    chain = partial(_through, before, after, (importer, imported))
                    complaint = f"`{source}` must not import `{target}`"
                    yield Breach((importer, imported), complaint, chain, importer in groups[source])


def cycles(links: Mapping[Edge, Collection[Edge]], complaint: str) -> Iterator[Breach]:
    """Imports on a cycle. `links` joins nodes, each link made of one import or several."""
    labels = tangles(links)
    tangled = sorted(link for link in links if labels[link[0]] == labels[link[1]])
    successors = adjacency(tangled)
    led: set[str] = set()
    for start, end in tangled:
        for edge in sorted(links[start, end]):
            chain = partial(_around, successors, (start, end))
            yield Breach(edge, complaint, chain, leading=labels[start] not in led)
            led.add(labels[start])


def _through(
    before: Mapping[str, str | None], after: Mapping[str, str | None], edge: Edge
) -> list[str]:
    chain = [*reversed(way_back(before, edge[0])), *way_back(after, edge[1])]
    # A detour that comes back to where it left adds no way from the source to the target.
    return chain if len(set(chain)) == len(chain) else []


def _around(successors: Neighbours, link: Edge) -> list[str]:
    return [link[0], *reversed(way_back(spread(successors, [link[1]]), link[0]))]
