"""Independent modules do not import each other.

```toml
[[tool.diffproof.architecture.contracts]]
type = "independence"
modules = ["shop.plugins.*"]
```
"""

from collections.abc import Iterator
from itertools import permutations

from diffproof.checks.architecture.contracts.breach import Breach, ContractRule, chains_between
from diffproof.checks.architecture.contracts.graph import Graph
from diffproof.config import Contract


def _breaches(contract: Contract, graph: Graph) -> Iterator[Breach]:
    groups = {name: graph.within(name) for name in graph.expand(contract.modules)}
    pairs = (
        pair for pair in permutations(groups, 2) if groups[pair[0]].isdisjoint(groups[pair[1]])
    )
    return chains_between(graph, groups, pairs)


RULE = ContractRule(
    "IMP003", __doc__, breaches=_breaches, required=lambda contract, _: contract.modules
)
