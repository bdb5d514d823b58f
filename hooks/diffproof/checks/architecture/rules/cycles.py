"""No new import cycle.

```toml
[[tool.diffproof.architecture.contracts]]
type = "acyclic"
modules = ["shop"]
```

Without `modules`, or with `rules = ["IMP004"]`, this covers the whole repository. Only imports that
run when a module loads count, so not those in a function or under `TYPE_CHECKING`.

`type = "acyclic_siblings"` is import-linter's stricter form. It forbids cycles between the children
of each of `ancestors`, counting every import, down to `depth` and except in `skip_descendants`.
"""

from collections.abc import Iterator

from diffproof.checks.architecture.contracts import names
from diffproof.checks.architecture.contracts.breach import Breach, ContractRule, cycles
from diffproof.checks.architecture.contracts.graph import Edge, Graph
from diffproof.config import Contract


def _breaches(contract: Contract, graph: Graph) -> Iterator[Breach]:
    if contract.type == "acyclic_siblings":
        return _between_siblings(contract, graph)
    at_load = graph.keeping(lambda _, found: not found.deferred and not found.typing_only)
    watched = {module for name in graph.expand(contract.modules) for module in graph.within(name)}
    found = cycles({edge: [edge] for edge in at_load.imports}, "Import cycle")
    return (b for b in found if not contract.modules or not watched.isdisjoint(b.chain()))


def _between_siblings(contract: Contract, graph: Graph) -> Iterator[Breach]:
    skipped = graph.expand(contract.skip_descendants)
    for ancestor in graph.expand(contract.ancestors):
        links: dict[str, dict[Edge, list[Edge]]] = {}
        for edge in graph.imports:
            if (siblings := _siblings(edge)) and names.is_inside(siblings[0], ancestor):
                package = names.parent(siblings[0])
                links.setdefault(package, {}).setdefault(siblings, []).append(edge)
        for package, between in sorted(links.items()):
            in_reach = 0 <= package.count(".") - ancestor.count(".") <= contract.depth
            if package and in_reach and not any(names.is_inside(package, name) for name in skipped):
                yield from cycles(between, f"Import cycle between the parts of `{package}`")


def _siblings(edge: Edge) -> Edge | None:
    """The two packages, side by side, that hold the ends of an import."""
    importer, imported = (name.split(".") for name in edge)
    for depth, (left, right) in enumerate(zip(importer, imported, strict=False), start=1):
        if left != right:
            return ".".join(importer[:depth]), ".".join(imported[:depth])
    return None


RULE = ContractRule(
    "IMP004",
    __doc__,
    breaches=_breaches,
    required=lambda contract, _: (*contract.modules, *contract.ancestors),
)
