"""The walks that a daemon makes while it is idle, so that later runs find them in the store."""

import os
from collections.abc import Iterator
from dataclasses import replace

from diffproof.checks.constraints.forks import Fork, can_fork
from diffproof.checks.constraints.records import Records
from diffproof.checks.constraints.selection.spans import spans_of
from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.side import Side

_LOWEST_PRIORITY = 19
_CHARACTERS_PER_COPY = 300_000
"""A copy ends after so much source, and so gives back the memory of its syntax trees."""
_File = tuple[str, str]
"""A path and a blob id."""


class Backlog:
    """Each version of a file is taken up once. A run renews the records that it finds outdated."""

    def __init__(self) -> None:
        self.job: Job | None = None
        """The last run's, until its head has been walked."""
        self._begun: set[_File] = set()
        self._copy: Fork[_File] | None = None

    def is_due(self) -> bool:
        """Whether there may be work that no copy is doing."""
        if self._copy:
            self._begun.update(self._copy.arrived())
            if self._copy.has_ended:
                self.close()
        return self.job is not None and self._copy is None and can_fork()

    def start(self) -> None:
        if (job := self.job) is None:
            return
        side = job.head
        files = replace(job, scope=None).files(side, "constraint")
        held = {(path, side.snapshot.tree[path].id) for path in files}
        self._begun &= held
        # Tests come last, since a change is surer to reach its own package.
        if left := sorted(held - self._begun, key=lambda file: (paths.is_test(file[0]), file)):
            self._begun.add(left[0])  # So that a copy which dies of it is not made again.
            self._copy = Fork(lambda: _walk(side, left))
        else:
            self.job = None

    def close(self) -> None:
        """Stop at once. What was stored stays."""
        if self._copy:
            self._begun.update(self._copy.arrived())
            self._copy.close()
            self._copy = None


def _walk(side: Side, files: list[_File]) -> Iterator[_File]:
    os.nice(_LOWEST_PRIORITY)
    records, room = Records(side, lambda: None, reads=True, writes=True), _CHARACTERS_PER_COPY
    for path, blob in files:
        spans_of(side, path)
        records.of([(path, name) for name in records.entries(path)], alone=True)
        side.store.close()
        yield path, blob
        room -= len(side.index.module(path).text)
        if room < 0:
            return
