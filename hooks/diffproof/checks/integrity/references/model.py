"""A string that names code, as plain values that outlast the syntax tree."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

Kind = Literal["object", "module", "mock", "task", "model", "class"]
"""How it is looked up. `mock` finds builtins in any module, `task` is a name in Celery's registry,
`model` is Django's `label.Model`, and `class` is the bare name of a class that SQLAlchemy maps."""
Words = Mapping[str, Set[str]]
"""Words to look for. With each come those of which the file must hold one too, if any."""

CALL = "()"
"""The part that leads from a class to an instance of it."""
WORD = r"[^\W\d]\w*"
# In a module's name a digit may come first, as in those of migrations.
NAME = re.compile(rf"{WORD}(?:\.\w+)*(?:\s*:\s*{WORD}(?:\.{WORD})*)?")
TASK_NAME = re.compile(r"\w[\w.:-]*")


class Evidence(IntEnum):
    """How sure it is, from where the string stands, that something looks it up."""

    OPTIONAL = 0
    """It does no harm if it names nothing, but its effect is lost if its target is renamed."""
    SHAPE = 1
    """It stands where such names do. That counts only if it leads to more than a module."""
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True)
class Usage:
    role: str
    """What a sentence calls it."""
    kind: Kind = "object"
    evidence: Evidence = Evidence.LIKELY


class Part(NamedTuple):
    name: str
    line: int = 0
    """0 if no string holds it, as for the `x` of `patch.object(x, "name")`."""
    column: int = 0

    @property
    def span(self) -> tuple[int, int, int, int]:
        return self.line, self.column, self.line, self.column + len(self.name)


@dataclass(frozen=True)
class Reference:
    path: str
    text: str
    """As a message quotes it."""
    parts: tuple[Part, ...]
    usage: Usage
    level: int | None = 0
    """As for an import: 0 if it is absolute. None if it starts among the file's own names."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    @property
    def modules(self) -> int:
        """How many of the first parts must be modules, since they are imported."""
        if self.usage.kind == "module":
            return len(self.parts)
        before, colon, _ = self.text.partition(":")
        return before.count(".") + 1 if colon else 0


class Step(NamedTuple):
    """What a part stands for: a definition, a module, or a folder with no `__init__.py`."""

    path: str
    qualified_name: str = ""


Doubt = Literal["none", "unless_lost", "unless_method"]
"""Whether something that we cannot see may supply a name. It is unlikely to if the name was written
out at the base. A metaclass may do so even then, but hardly for a method."""


@dataclass(frozen=True)
class Lack:
    reason: str
    doubt: Doubt = "none"


@dataclass(frozen=True)
class Resolution:
    steps: tuple[Step, ...] = ()
    """For the parts from the first on, as far as they could be followed."""
    lack: Lack | None = None
    """Why the next part is not there. With none, it is either the end or unknown."""
