"""Who decides a value that the walk does not know: the entry function's caller, or something else.

A caller may pass anything, so a failure may assume any outcome of a condition on an input. It may
assume nothing about the other conditions, since the author may know how they turn out.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

FactKind = Literal["question", "member", "equal", "none", "caution", "option", "flag", "mishap"]


@dataclass(eq=False, repr=False, slots=True)
class Subject:
    """An input, or a part of one."""

    parent: "Subject | None" = None
    vetted_at: float = math.inf
    """When unknown code saw it, which may have changed or refused it."""

    def lineage(self) -> "Iterator[Subject]":
        subject: Subject | None = self
        while subject:
            yield subject
            subject = subject.parent


@dataclass(eq=False, repr=False, slots=True)
class Source:
    """Never changed, but not frozen, which would make each one three times as slow to build."""

    subjects: frozenset[Subject] = frozenset()
    free: bool = False
    """Inputs alone decide it."""
    name: str = ""
    """How the entry function would spell it, if it is an input and not merely computed from one."""
    ambient: bool = False
    """The platform or the configuration decides it, so code under it may never run."""

    def part(self, spelling: str) -> "Source":
        if not self.name:
            return self
        parent = next(iter(self.subjects))
        return Source(frozenset([Subject(parent)]), True, spelling.replace("@", self.name, 1))

    def derived(self) -> "Source":
        return Source(self.subjects, self.free, "", self.ambient) if self.name else self

    def hidden(self) -> "Source":
        return Source(self.subjects, False, "", self.ambient) if self.free else self


OPAQUE = Source()
AMBIENT = Source(ambient=True)
CONSTANT = Source(free=True)


def an_input(name: str) -> Source:
    return Source(frozenset([Subject()]), True, name)


def joined(sources: Iterable[Source]) -> Source:
    result = CONSTANT
    for one in sources:
        if result is CONSTANT:
            result = one
        elif one is not CONSTANT and one is not result:
            ambient = result.ambient or one.ambient
            result = Source(result.subjects | one.subjects, result.free and one.free, "", ambient)
    return result.derived() if result.subjects or not result.free else OPAQUE


@dataclass(eq=False, repr=False, slots=True)
class Fact:
    """What an atom that is no arithmetic asks about.

    question  Anything else. Two may contradict each other: `s.isdigit()` and `s.isalpha()`.
    member    It holds a key, or a piece of text.
    equal     The value equals a constant text.
    none      The value is None.
    caution   Something that the code provides for, with no sign that it happens.
    option    Which member of a declared union it is.
    flag      A declared bool is true.
    mishap    Unknown code raised.
    """

    source: Source
    kind: FactKind
