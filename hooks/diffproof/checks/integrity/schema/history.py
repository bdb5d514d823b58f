"""The graph of some migrations, and the schema that they leave."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from diffproof.checks.integrity.schema.script import Link, Operation, Script
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.search import Search
from diffproof.semantic.side import Side


class Dangling(NamedTuple):
    """A link that leads to no migration of the repository."""

    path: str
    link: Link
    is_ours: bool
    """False if an installed package may have what it names."""


@dataclass(eq=False)
class History:
    """The migrations of one Django app, or of one line of Alembic's folders, by their paths."""

    app: str
    """Its label. Alembic has none."""
    scripts: dict[str, Script]
    """Without those that a squashed migration replaces."""
    parents: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Within this history."""
    needs: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """All that must run before each, in any history."""
    dangling: list[Dangling] = field(default_factory=list[Dangling])
    is_whole: bool = True
    """Whether every link was read, and every parent found."""

    @cached_property
    def order(self) -> list[str] | None:
        """Parents first. None if there is a cycle."""
        graph = {path: sorted(self.parents[path]) for path in sorted(self.scripts)}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError:
            return None

    @cached_property
    def heads(self) -> list[list[str]]:
        """For each branch. One that has a label of its own is meant to stand apart."""
        labels: dict[str, frozenset[str]] = {}
        for path in self.order or ():
            inherited = (label for parent in self.parents[path] for label in labels[parent])
            labels[path] = frozenset(self.scripts[path].branch_labels or inherited)
        followed = {parent for parents in self.parents.values() for parent in parents}
        branches: dict[frozenset[str], list[str]] = defaultdict(list)
        for path in sorted(labels.keys() - followed):
            branches[labels[path]].append(path)
        return list(branches.values())

    @cached_property
    def schema(self) -> "Schema":
        # With links unread, the names of the files say more about the order.
        order = (self.is_whole or not self.app) and self.order
        return Schema([self.scripts[path] for path in order or sorted(self.scripts)])


class Schema:
    """Names alone: the tables and their columns, once all migrations have run."""

    def __init__(self, scripts: Sequence[Script]) -> None:
        self.tables: dict[str, set[str]] = {}
        """With those that migrations alter, though they are older than the first."""
        self.created: set[str] = set()
        self._doubts = [set(script.words) for script in scripts if script.words]
        for script in scripts:
            for operation in script.operations:
                self._apply(operation)

    def has(self, table: str, column: str = "") -> bool:
        return table in self.tables and (not column or column in self.tables[table])

    def lacks(self, table: str, column: str = "") -> bool:
        """For sure. A migration that calls `create_all` makes whatever the models have."""
        return not (self.has(table, column) or self.has("*") or self.is_doubtful(table, column))

    def is_doubtful(self, table: str, column: str = "") -> bool:
        """Whether raw SQL, or an operation that could not be read, may be about it."""
        return any(
            table.lower() in words or words.isdisjoint(map(str.lower, self.tables))
            for words in self._doubts
            if (column or table).lower() in words
        )

    def _apply(self, operation: Operation) -> None:
        verb, table, column, new_name = operation
        columns = self.tables.setdefault(table, set())
        if column:
            columns.discard(column)
            columns.update([] if verb == "drop" else [new_name or column])
        elif verb == "add":
            self.created.add(table)
        else:
            del self.tables[table]
            self.created.update([new_name] if table in self.created else [])
            self.tables.update({new_name: columns} if new_name else {})


def cycle_in(needs: Mapping[str, Iterable[str]]) -> list[str]:
    """One of them, in which each needs the next, and the last the first."""
    try:
        TopologicalSorter({path: sorted(needs[path]) for path in sorted(needs)}).prepare()
    except CycleError as error:
        return error.args[1][:0:-1]
    return []


def nearness(one: str, other: str) -> int:
    """How many folders two paths share."""
    return len(set(paths.ancestors(one)).intersection(paths.ancestors(other)))


def committed_code(side: Side) -> Search:
    """Also what the settings exclude, as migrations often are. What git ignores is not shipped."""
    snapshot = side.snapshot
    return side.index.search(
        path
        for path in snapshot.python_files
        if not snapshot.tree[path].context
        or any(paths.is_within(path, folder) for folder in snapshot.submodules)
    )


def is_in_tests(module: Module) -> bool:
    """By its folder alone, since a migration may be named `0002_add_test.py`."""
    return paths.is_test(f"{paths.parent(module.path)}/")
