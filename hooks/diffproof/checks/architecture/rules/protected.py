"""Only the listed modules import a protected one.

```toml
[[tool.diffproof.architecture.contracts]]
type = "protected"
protected_modules = ["shop.db"]
allowed_importers = ["shop.repositories"]
```

Only direct imports count. With `as_packages = false` a name means that one module.
"""

from collections.abc import Iterator
from functools import partial

from diffproof.checks.architecture.contracts.breach import Breach, ContractRule
from diffproof.checks.architecture.contracts.graph import Graph
from diffproof.config import Contract


def _breaches(contract: Contract, graph: Graph) -> Iterator[Breach]:
    def group(name: str) -> set[str]:
        return graph.within(name) if contract.as_packages else {name}

    allowed = {
        module for name in graph.expand(contract.allowed_importers) for module in group(name)
    }
    for name in graph.expand(contract.protected_modules):
        protected = group(name)
        for edge in graph.imports:
            if edge[1] in protected and edge[0] not in protected and edge[0] not in allowed:
                complaint = f"`{edge[0]}` must not import the protected `{name}`"
                yield Breach(edge, complaint, partial(list[str], edge), leading=True)


RULE = ContractRule(
    "IMP005", __doc__, breaches=_breaches, required=lambda contract, _: contract.allowed_importers
)
