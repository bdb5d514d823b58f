"""The changes on which the fast path is compared with `--exhaustive`."""

import json
from dataclasses import asdict, dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.edits import Edit, seeded_edits
from benchmarks.replay import python_commits
from benchmarks.scratch import check_out, clone, git

T = TypeVar("T")
# Commits come in short runs, so that one's head is the next one's base, as it is in real use.
_RUN_LENGTH = 4


@dataclass(frozen=True)
class Project:
    repository: str
    tip: str
    python: str

    @property
    def name(self) -> str:
        return f"{Path(self.repository).name}-{self.tip[:7]}"


@dataclass(frozen=True)
class Case:
    name: str
    project: Project
    commit: str
    edit: Edit | None
    """With none, the change is the commit itself."""

    @property
    def kind(self) -> str:
        return self.edit.kind if self.edit else "commit"

    def set_up(self, scratch: Path) -> list[str]:
        """Put the change into a clone, and return the arguments that select it."""
        check_out(scratch, self.commit)
        if self.edit:
            self.edit.apply(scratch)
            return []
        return ["--base", f"{self.commit}^", "--head", self.commit]

    def touched(self) -> list[str]:
        if self.edit:
            return [self.edit.path]
        listing = ("diff", "--name-only", "--no-renames", "-z", f"{self.commit}^", self.commit)
        return git(Path(self.project.repository), *listing).split("\0")


def plan(project: Project, commits: int, edits: int, seed: int) -> list[Case]:
    repository = Path(project.repository)
    replayed = [
        Case(f"{project.name}-commit-{commit.id[:8]}", project, commit.id, None)
        for commit in reversed(list(islice(python_commits(repository, project.tip), commits)))
    ]
    with TemporaryDirectory() as folder:
        check_out(clone(repository, Path(folder)), project.tip)
        edited = [
            Case(f"{project.name}-edit-{number:03}-{edit.kind}", project, project.tip, edit)
            for number, edit in enumerate(seeded_edits(Path(folder), seed, edits))
        ]
    runs = interleave([_runs(replayed, _RUN_LENGTH), _runs(edited, 2 * _RUN_LENGTH)])
    return list(chain.from_iterable(runs))


def interleave(lists: list[list[T]]) -> list[T]:
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


def save(cases: list[Case], file: Path) -> None:
    file.write_text(json.dumps([asdict(case) for case in cases]), encoding="utf-8")


def load(file: Path) -> list[Case]:
    return [
        Case(c["name"], Project(**c["project"]), c["commit"], c["edit"] and Edit(**c["edit"]))
        for c in json.loads(file.read_text(encoding="utf-8"))
    ]


def _runs(cases: list[Case], length: int) -> list[list[Case]]:
    return [cases[start : start + length] for start in range(0, len(cases), length)]
