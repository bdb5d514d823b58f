"""Following a graph from many starts at once. Each start is a bit, and each node holds the bits
that reach it. Some edges are open only to a start that also reaches a word.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Node = str | tuple[Any, ...]
"""A word, which has no edges of its own, or anything else."""

# Telling more apart would take gigabytes. Then all count that may lead to any goal.
_MOST_STARTS = 8_000


class Edges(NamedTuple):
    always: list[Node]
    if_mentioned: dict[str, Node]


def propagate(
    edges_of: Callable[[Node], Edges],
    starts: Sequence[Collection[Node]],
    goals: Iterable[Node],
) -> dict[Node, int]:
    """The bits are right for the goals only. Most of the graph leads to none of them."""
    if len(starts) > 1:
        live = _spread(edges_of, [{node for nodes in starts for node in nodes}])
        useful = _leading_to(edges_of, live, goals)
        starts = [useful.keys() & nodes for nodes in starts]
        if sum(map(bool, starts)) > _MOST_STARTS:
            every = int("".join("1" if nodes else "0" for nodes in reversed(starts)), 2)
            return dict.fromkeys(useful, every)
        edges_of = useful.__getitem__
    return _spread(edges_of, starts)


def explained(starts: Sequence[T], causes: Iterable[tuple[int, str]]) -> Iterator[tuple[T, str]]:
    """The starts whose bit any cause has, each with the first such reason."""
    done = 0
    for bits, reason in causes:
        fresh, done = bits & ~done, done | bits
        while fresh:
            yield starts[number := fresh.bit_length() - 1], reason
            fresh ^= 1 << number


def _spread(edges_of: Callable[[Node], Edges], starts: Sequence[Iterable[Node]]) -> dict[Node, int]:
    bits: dict[Node, int] = {}
    for number, nodes in enumerate(starts):
        for node in nodes:
            bits[node] = bits.get(node, 0) | 1 << number
    waiting: dict[str, list[tuple[Node, Node]]] = defaultdict(list)
    visited: set[Node] = set()
    pending: dict[Node, None] = dict.fromkeys(bits)
    while pending:
        wave, pending = pending, {}
        for node in wave:
            pending.pop(node, None)
            own = bits[node]
            if isinstance(node, str):
                steps = [(member, own & bits[owner]) for owner, member in waiting[node]]
            else:
                always, gated = edges_of(node)
                steps = [(target, own) for target in always]
                if gated:
                    steps += [(to, own & bits[word]) for word, to in gated.items() if word in bits]
                    for word, target in () if node in visited else gated.items():
                        waiting[word].append((node, target))
                    visited.add(node)
            for target, arriving in steps:
                if arriving | (had := bits.get(target, 0)) != had:
                    bits[target] = had | arriving
                    pending[target] = None
    return bits


def _leading_to(
    edges_of: Callable[[Node], Edges], live: Collection[Node], goals: Iterable[Node]
) -> dict[Node, Edges]:
    """The part of the graph from which a goal is reached."""
    useful = {goal: Edges([], {}) for goal in goals if goal in live}
    sources: dict[Node, list[tuple[Node, str | None]]] = defaultdict(list)
    for node in live if useful else ():
        if not isinstance(node, str):
            always, gated = edges_of(node)
            for target in always:
                sources[target].append((node, None))
            for word, target in gated.items():
                if word in live:
                    sources[target].append((node, word))
    pending = list(useful)
    while pending:
        for source, word in sources[target := pending.pop()]:
            for node in (source, word) if word else (source,):
                if node not in useful:
                    useful[node] = Edges([], {})
                    pending.append(node)
            if word:
                useful[source].if_mentioned[word] = target
            else:
                useful[source].always.append(target)
    return useful
