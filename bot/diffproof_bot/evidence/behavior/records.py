"""What one side did with one input, as the sandbox wrote it down. None of it is trusted."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel, Json

from diffproof_bot.evidence.tests.records import Place

IN_PLACE = '[["in_place", [], ""]]'
"""The edits of the test's own call, as opposed to one in a copy of its process."""


class Text(BaseModel):
    """A value as source."""

    text: str
    imports: list[str] | None = None
    """What it takes to run the text, or None if it cannot be run."""
    is_plain: bool = False


class Raised(BaseModel):
    kinds: list[str]
    """Its class, and then the bases."""
    module: str
    text: str
    frames: list[Place]
    """In the project's code, outermost first."""
    codes: dict[str, str]
    """Such as its HTTP status, as rows of a table."""
    is_deliberate: bool
    """It comes from a `raise` in the project's code."""
    is_ruled_out: bool
    """An annotation excludes one of the arguments."""
    is_unbound: bool
    """The arguments do not fit the parameters."""

    @property
    def kind(self) -> str:
        return self.kinds[0] if self.kinds else ""


class Input(NamedTuple):
    call: str
    """The id of the recorded call."""
    edits: str
    """As JSON. See `inside/diffproof_calls.py`."""


class Observation(BaseModel):
    call: str
    target: str
    test: str
    edits: str
    lost: str = ""
    """Why there is nothing more."""
    is_foreign: bool = False
    fits: bool | None = None
    """Whether the annotations allow the edits."""
    arguments: list[tuple[int | str, str, Text]] = []
    """Each with its position or keyword, and its parameter."""
    given: dict[str, str] = {}
    """The arguments before the call, as a table of `inside/diffproof_state.py`."""
    private: dict[str, str] = {}
    """The same with private attributes, where they may have another past on the other side."""
    computed: list[str] = []
    changed: dict[str, str] = {}
    result: dict[str, str] = {}
    printed: str | None = None
    after: dict[str, Text] = {}
    """The result, and the arguments that changed."""
    error: Raised | None = None
    lines: list[Place] = []
    """Those that it ran in the changed definitions."""
    route: str = ""
    """A digest of all the lines that it ran."""

    @property
    def input(self) -> Input:
        return Input(self.call, self.edits)

    @cached_property
    def steps(self) -> list[tuple[str, list[Any], Any]]:
        """The edits that make a variation of the recorded call."""
        edits = _Edits.model_validate({"edits": self.edits}).edits
        return [edit for edit in edits if edit[0] != "in_place"]

    @property
    def is_recorded(self) -> bool:
        return not self.steps

    @property
    def is_in_place(self) -> bool:
        return self.edits == IN_PLACE

    @property
    def hangs(self) -> bool:
        return self.lost == "hangs"

    @property
    def lenders(self) -> list[str]:
        return [str(text[0]) for operation, _, text in self.steps if operation == "borrow"]


class _Edits(BaseModel):
    edits: Json[list[tuple[str, list[Any], Any]]]


Observed = dict[Input, list[Observation]]


def read_observations(outputs: Mapping[str, bytes]) -> Observed:
    found: Observed = defaultdict(list)
    for name, content in sorted(outputs.items()):
        for line in content.splitlines() if name.endswith(".calls") else ():
            with contextlib.suppress(ValueError, LookupError, TypeError):  # Cut off, or not ours.
                seen = Observation.model_validate(json.loads(line))
                _ = seen.lenders
                found[seen.input].append(seen)
    return dict(found)


def ran_out_of_time(outputs: Mapping[str, bytes]) -> bool:
    return any(b'\n{"is_out_of_time"' in content for content in outputs.values())
