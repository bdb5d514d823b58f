"""What the gate would have said about past commits."""

from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.errors import DiffproofError
from diffproof.finding import Result
from diffproof.gate.options import Options
from diffproof.gate.run import run_gate
from diffproof.git.change import Selector
from diffproof.git.repository import Repository


@dataclass(frozen=True)
class Replayed:
    commit: str
    subject: str
    result: Result | DiffproofError


def replay(repository: Repository, count: int, options: Options) -> Iterator[Replayed]:
    """The last commits on the main line, newest first. A merge stands for its branch."""
    selection = ("--first-parent", "--min-parents=1", f"--max-count={count}", "--no-show-signature")
    for record in repository.records("log", *selection, "--format=%H %s", "HEAD", "--"):
        commit, _, subject = record.partition(" ")
        selector = Selector(base=f"{commit}^", head=commit)
        try:
            result = run_gate(repository.root, selector, options, repository.runner)
        except DiffproofError as error:
            result = error
        yield Replayed(commit, subject, result)
