"""The commands of the `bot` extra, which are found through entry points and loaded on demand."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from diffproof.errors import DiffproofError
from diffproof.finding import ReviewCheck
from diffproof.gate.options import Options
from diffproof.git.selector import Selector


class MissingExtraError(DiffproofError):
    """diffproof was installed without the `bot` extra."""


@dataclass(frozen=True)
class ReviewRequest:
    selector: Selector
    gate: Options
    review_checks: tuple[ReviewCheck, ...]
    sandbox: str | None
    sandbox_checks: bool
    format: str
    output: Path | None
    trace: Path | None
    verbose: bool
    fixes: bool
    model: str | None
    api_base: str | None
    report: Path | None = None
    needs_sandbox: bool = False
    is_refactor: bool = False


@dataclass(frozen=True)
class GenerateRequest:
    specification: Path
    model: str | None
    api_base: str | None
    sandbox: str | None
    python: str | None
    stand_ins: list[str]
    format: str
    trace: Path | None
    verbose: bool


def load(name: str) -> Any:
    lacking = "diffproof's entry points"
    for entry in entry_points(group="diffproof.extensions", name=name):
        try:
            return entry.load()
        except ModuleNotFoundError as error:
            lacking = error.name
    from diffproof.assist.installation import how_to_add_the_extra

    raise MissingExtraError(
        f"`diffproof {name}` needs the `bot` extra, and this installation lacks {lacking}",
        how_to_add_the_extra(),
    )
