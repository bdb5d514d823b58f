"""A lower layer does not import a higher one.

```toml
[[tool.diffproof.architecture.contracts]]
type = "layers"
layers = ["shop.api", "shop.billing | shop.search", "shop.db"]
```

The highest layer comes first. Modules joined by `|` must not import each other; those joined by `:`
may. A name in parentheses need not exist. With `containers`, the layers are names inside each of
those packages, and `exhaustive = true` then reports any module there that is neither a layer nor in
`exhaustive_ignores`.
"""

import re
from collections.abc import Iterator
from itertools import permutations

from diffproof.checks.architecture.contracts import names
from diffproof.checks.architecture.contracts.breach import Breach, ContractRule, chains_between
from diffproof.checks.architecture.contracts.graph import Graph
from diffproof.config import Contract


def _breaches(contract: Contract, graph: Graph) -> Iterator[Breach]:
    for prefix in _prefixes(contract, graph):
        levels = [[prefix + name.strip("()") for name in _names(each)] for each in contract.layers]
        groups = {name: graph.within(name) for level in levels for name in level}
        for name, group in groups.items():  # A layer may be a part of another.
            group -= {m for other in groups if other.startswith(f"{name}.") for m in groups[other]}
        forbidden = [
            (lower, higher)
            for depth, level in enumerate(levels)
            for lower in level
            for above in levels[:depth]
            for higher in above
        ]
        for layer, level in zip(contract.layers, levels, strict=True):
            forbidden += permutations(level, 2) if "|" in layer else ()
        yield from chains_between(graph, groups, forbidden)


def undeclared(contract: Contract, graph: Graph) -> list[str]:
    declared = {name.strip("()") for layer in contract.layers for name in _names(layer)}
    containers = graph.expand(contract.containers) if contract.exhaustive else []
    return sorted(
        module
        for module in graph.files
        if names.parent(module) in containers
        if module.rpartition(".")[2] not in {*declared, *contract.exhaustive_ignores}
    )


def _required(contract: Contract, graph: Graph) -> Iterator[str]:
    yield from contract.containers
    for prefix in _prefixes(contract, graph):
        for layer in contract.layers:
            yield from (prefix + name for name in _names(layer) if not name.startswith("("))


def _prefixes(contract: Contract, graph: Graph) -> list[str]:
    return [f"{c}." for c in graph.expand(contract.containers)] if contract.containers else [""]


def _names(layer: str) -> list[str]:
    return [name.strip() for name in re.split(r"[|:]", layer)]


RULE = ContractRule("IMP001", __doc__, breaches=_breaches, required=_required)
