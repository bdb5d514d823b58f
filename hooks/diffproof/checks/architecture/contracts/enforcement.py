"""Holding a change to the contracts: a broken one does not block, but it cannot get worse.

The gate's matcher cannot tell this. One added import can complete many old chains, and it alone is
to blame. So the graphs of the sides are compared here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from diffproof.checks.architecture.catalogue import CONTRACT_RULES
from diffproof.checks.architecture.contracts import names
from diffproof.checks.architecture.contracts.breach import Breach
from diffproof.checks.architecture.contracts.declared import Declared
from diffproof.checks.architecture.contracts.graph import Edge, Graph, build_graph
from diffproof.checks.architecture.rule import finding_at
from diffproof.checks.architecture.rules import layers, stale_contract
from diffproof.checks.job import Comparison, Job
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.semantic.imports import Import
from diffproof.semantic.side import Side


def enforcer(job: Job) -> Callable[[Declared], Comparison]:
    """A function that holds the change to one contract. Contracts share the graphs they see."""
    graph = cache(_graph)

    def enforce(declared: Declared) -> Comparison:
        graphs = [graph(side, declared.folder, declared.root_packages) for side in job.sides]
        return _Enforcement(job, declared, graphs).compare()

    return enforce


def _graph(side: Side, folder: str, roots: Sequence[str] | None) -> Graph:
    # Where projects share a module name, the contract means its own.
    files = sorted(
        side.snapshot.sources,
        key=lambda p: (side.layout.project_of(p).folder != folder, not paths.is_within(p, folder)),
    )
    if roots:
        name = side.import_path.module_name
        files = [p for p in files if any(names.is_inside(name(p), root) for root in roots)]
    return build_graph(side, files)


@dataclass(frozen=True)
class _State:
    """A contract on one side."""

    whole: Graph
    graph: Graph
    breaches: dict[Edge, Breach]


@dataclass(frozen=True)
class _Base:
    state: _State
    old_names: dict[str, str]
    """For each module of the head that was renamed, its name in `state`."""

    def edge(self, edge: Edge) -> Edge:
        return self.old_names.get(edge[0], edge[0]), self.old_names.get(edge[1], edge[1])


class _Enforcement:
    def __init__(self, job: Job, declared: Declared, graphs: Sequence[Graph]) -> None:
        """`graphs` has one for each of the job's sides."""
        self._job = job
        self._declared = declared
        self._contract = declared.contract
        self._rule = CONTRACT_RULES[declared.contract.type]
        self._head = self._state(graphs[0])
        self._bases = list(map(self._base, graphs[1:], job.diffs))

    def compare(self) -> Comparison:
        head = self._head
        blamed = {edge for edge, breach in head.breaches.items() if self._bases or breach.leading}
        for base in self._bases:
            blamed &= self._added(base)
        graphs = [head.whole, *(base.state.whole for base in self._bases)]
        stale = stale_contract.find(self._job.head, self._declared, self._rule, graphs)
        new = [*self._findings(sorted(blamed)), *self._undeclared()]
        new += () if self._declared.is_inherited else stale
        old = [
            edge
            for edge, breach in head.breaches.items()
            if breach.leading and edge not in blamed
            if any(base.edge(edge) in base.state.breaches for base in self._bases)
        ]
        before = [b for base in self._bases[:1] for b in base.state.breaches.values() if b.leading]
        gone = max(0, len(before) - sum(breach.leading for breach in head.breaches.values()))
        mended = [b for b in before if b.edge not in head.breaches][:gone]
        fixed = [self._finding(self._job.bases[0], self._bases[0].state, b, []) for b in mended]
        return Comparison([*new, *self._findings(old)], new, fixed)

    def _state(self, whole: Graph) -> _State:
        contract = self._contract

        def counts(edge: Edge, found: Import) -> bool:
            if found.typing_only and contract.exclude_type_checking_imports:
                return False
            return not any(names.ignores(entry, edge) for entry in contract.ignore_imports)

        graph = whole.keeping(counts)
        breaches: dict[Edge, Breach] = {}
        for breach in self._rule.breaches(contract, graph):
            if breach.edge not in breaches or breach.leading > breaches[breach.edge].leading:
                breaches[breach.edge] = breach
        return _State(whole, graph, breaches)

    def _base(self, graph: Graph, diff: Diff) -> _Base:
        head = self._head.whole
        old_by_path = {path: name for name, path in graph.files.items()}
        old_names = {
            name: old
            for name, path in head.files.items()
            if (old := old_by_path.get(diff.old_path(path) or "")) and old != name
        }
        # When a whole layer was renamed, its old breaches are still the same ones.
        arrived = set(head.expand(self._rule.required(self._contract, head))) - graph.modules
        carried = {
            old: name
            for name, old in old_names.items()
            if any(names.is_inside(name, package) for package in arrived)
        }
        old_names = {name: old for name, old in old_names.items() if old not in carried}
        return _Base(self._state(graph.renamed(carried)), old_names)

    def _added(self, base: _Base) -> set[Edge]:
        """The imports on forbidden chains for which the change answers."""
        head, old = self._head, base.state
        surviving = {base.edge(edge): _members(found) for edge, found in head.graph.imports.items()}
        # What each old breach has stopped importing, and may turn up elsewhere, once.
        left = {e: _members(old.graph.imports[e]) - surviving.get(e, set()) for e in old.breaches}

        def only_moved(breach: Breach, edge: Edge, members: set[str | None]) -> bool:
            for old_edge, gone in left.items():
                is_twin = old.breaches[old_edge].complaint == breach.complaint
                if is_twin and members <= gone and _shares_an_end(old_edge, edge, members):
                    gone -= members
                    return True
            return False

        added: set[Edge] = set()
        for edge, breach in head.breaches.items():
            old_edge, now = base.edge(edge), head.graph.imports[edge]
            if old_edge in old.breaches:
                if _has_grown(old.graph.imports[old_edge], now) and len(breach.chain()) == 2:
                    added.add(edge)
            elif old_edge == edge and edge in old.graph.imports and not self._was_woken(old, edge):
                continue  # An innocent import, which another has joined up into a chain.
            elif not only_moved(breach, old_edge, _members(now)):
                added.add(edge)
        return added

    def _was_woken(self, old: _State, edge: Edge) -> bool:
        """Whether an import left its function or `TYPE_CHECKING`, and so can now close a cycle."""

        def runs_at_load(imports: list[Import]) -> bool:
            return any(not (found.deferred or found.typing_only) for found in imports)

        return self._contract.type == "acyclic" and not runs_at_load(old.graph.imports[edge])

    def _findings(self, edges: list[Edge]) -> Iterator[Finding]:
        shown: set[frozenset[str]] = set()
        for edge in edges:
            breach = self._head.breaches[edge]
            chain = breach.chain()
            is_squashed = self._contract.type == "acyclic_siblings"
            excluded = self._job.head.layout.settings.excludes(self._head.graph.files[edge[0]])
            if chain and not excluded and (is_squashed or frozenset(chain) not in shown):
                shown.add(frozenset(chain))
                yield self._finding(self._job.head, self._head, breach, chain)

    def _finding(self, side: Side, state: _State, breach: Breach, chain: list[str]) -> Finding:
        module = side.index.module(state.graph.files[breach.edge[0]])
        message = (
            f"{breach.complaint}: {' -> '.join(chain)}\n"
            f"  Contract {self._declared.label} in {self._declared.file}"
        )
        candidates = [
            finding_at(module, found.statement, self._rule.code, message)
            for found in state.graph.imports[breach.edge]
        ]
        written = filter(self._job.wrote, candidates if side is self._job.head else ())
        origin = f"{self._declared.label} {breach.edge[1]}"
        return replace(next(written, candidates[0]), origin=origin)

    def _undeclared(self) -> Iterator[Finding]:
        known = {
            m for base in self._bases for m in layers.undeclared(self._contract, base.state.whole)
        }
        for module in layers.undeclared(self._contract, self._head.whole):
            if known.isdisjoint([module, *(base.old_names.get(module) for base in self._bases)]):
                message = (
                    f"`{module}` is in no layer\n"
                    f"  Add it to contract {self._declared.label} in {self._declared.file}"
                )
                path = self._head.whole.files[module]
                yield Finding("architecture", self._rule.code, "error", path, 1, 1, 1, 1, message)


def _has_grown(before: list[Import], after: list[Import]) -> bool:
    """More names in more statements, which no reshuffling of the same imports gives."""
    statements = [len({found.statement for found in imports}) for imports in (before, after)]
    return len(after) > len(before) and statements[1] > statements[0]


def _members(imports: Iterable[Import]) -> set[str | None]:
    return {found.imported.member for found in imports}


def _shares_an_end(old_edge: Edge, edge: Edge, members: set[str | None]) -> bool:
    """The importing code moved, or the imported names did. A whole module is no such name."""
    return old_edge[1] == edge[1] or (old_edge[0] == edge[0] and None not in members)
