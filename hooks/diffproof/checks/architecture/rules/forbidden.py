"""Some modules do not import certain others.

```toml
[[tool.diffproof.architecture.contracts]]
type = "forbidden"
source_modules = ["shop.domain"]
forbidden_modules = ["shop.web", "django"]
```

A forbidden module may be a third party's. `allow_indirect_imports = true` forbids only direct
imports. With `as_packages = false` a name means that one module, and nothing below it.
"""

from collections.abc import Iterator
from itertools import product

from diffproof.checks.architecture.contracts.breach import Breach, ContractRule, chains_between
from diffproof.checks.architecture.contracts.graph import Graph
from diffproof.config import Contract


def _breaches(contract: Contract, graph: Graph) -> Iterator[Breach]:
    sources, targets = map(graph.expand, (contract.source_modules, contract.forbidden_modules))
    for pair in product(sources, targets):
        groups = {name: graph.within(name) if contract.as_packages else {name} for name in pair}
        source, target = (groups[name] for name in pair)
        if source.isdisjoint(target):
            for breach in chains_between(graph, groups, [pair]):
                is_direct = breach.leading and breach.edge[1] in target
                if is_direct or not contract.allow_indirect_imports:
                    yield breach


def _required(contract: Contract, graph: Graph) -> Iterator[str]:
    yield from contract.source_modules
    ours = {module.partition(".")[0] for module in graph.files}
    yield from (name for name in contract.forbidden_modules if name.partition(".")[0] in ours)


RULE = ContractRule("IMP002", __doc__, breaches=_breaches, required=_required)
