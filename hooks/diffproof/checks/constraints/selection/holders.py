"""Who may come upon a member: code that mentions it, and also gets hold of its class.

Either half may lie in a function that the code calls, so each grows in rings, by name alone.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from diffproof.checks.constraints.selection.mentions import Mentions, Name, Part
from diffproof.git import paths

_WIDEST_RING = 12
_DEEPEST_RING = 4
_POPULAR = 24
"""A class that more files name is known all over."""


class Holders:
    def __init__(self, mentions: Mentions, owner: Name, member: str) -> None:
        self._mentions = mentions
        self._owner = owner
        self._member = member
        self._suppliers: dict[Name, None] = {}
        """The functions, variables and attributes that may give one of the classes."""

    def mentioning(self) -> list[Part]:
        """Where the member is named. If its word is common, only where the class may be at hand."""
        mentions = self._mentions
        files = mentions.files_with(self._member)
        if mentions.is_rare(self._member):
            return mentions.of_member(self._member, files)
        far_tests = set(filter(paths.is_test, self._near)).difference(files)
        self._supply(self._of(self._heirs, self._near - far_tests))
        likely = self._files([*self._family, *self._suppliers]).intersection(files)
        return self._among(mentions.of_member(self._member, sorted(likely)))

    def implicit(self) -> list[Part]:
        """For a special method, which syntax may call wherever the class is at hand."""
        spelt = self._mentions.of_member(self._member, sorted({c.path for c in self._family}))
        parts = [part for part in spelt if part.of.owner in self._family]
        named = self._of(self._heirs, None)
        parts += [
            p for p in named if p.role == "decorator" or (p.role == "value" and not p.of.owner)
        ]
        if self._member == "__init__":
            return parts + [part for part in named if part.role in ("body", "code")]
        inside = (part for name in self._heirs for part in self._mentions.members(name))
        return parts + code_of([*named, *inside])

    def naming(self) -> Iterator[list[Part]]:
        """All that name the class, unless it is known all over, and then their callers."""
        if len(self._near) <= _POPULAR:
            parts = self._of(self._heirs, None)
            yield code_of(parts)
            yield from map(code_of, rings(self._mentions, parts, frozenset()))

    def calling(self, parts: list[Part]) -> Iterator[list[Part]]:
        """The holders that may hand an instance to these parts, which do not know its class."""
        reached: list[Part] = []
        for ring in rings(self._mentions, parts, self._near) if parts else ():
            reached += code_of(ring)
            names = list(self._suppliers or self._heirs)[-_WIDEST_RING:]
            self._supply(self._of([n for n in names if self._mentions.is_rare(n.word)], None))
            yield self._among(reached)

    @property
    def _needs_subclasses(self) -> bool:
        """A rare member's users are found by its word, so a popular class need not be traced."""
        is_popular = len(self._mentions.files_with(self._owner.word)) > _POPULAR
        is_special = self._member.startswith("__")
        return is_special or not (is_popular and self._mentions.is_rare(self._member))

    @cached_property
    def _family(self) -> dict[Name, bool]:
        """The class and its subclasses, each with whether it inherits the member."""
        family = {self._owner: True}
        pending = [self._owner] if self._needs_subclasses else []
        for parent in pending:
            for child in self._mentions.subclasses(parent):
                if child not in family:
                    own = Name(child.path, f"{child.name}.{self._member}")
                    family[child] = family[parent] and not self._mentions.has(own, "body")
                    pending.append(child)
        return family

    @cached_property
    def _heirs(self) -> list[Name]:
        return [name for name, inherits in self._family.items() if inherits]

    @cached_property
    def _near(self) -> frozenset[str]:
        return self._files(self._heirs)

    def _files(self, names: Iterable[Name]) -> frozenset[str]:
        words = {own.word for name in names for own in self._mentions.spellings(name)}
        return frozenset(path for word in words for path in self._mentions.files_with(word))

    def _among(self, parts: list[Part]) -> list[Part]:
        files = frozenset(part.of.path for part in parts)
        holding = {part.of for part in self._of([*self._heirs, *self._suppliers], files)}
        return [part for part in parts if part.of in holding or part.of.owner in self._family]

    def _supply(self, parts: Iterable[Part]) -> None:
        giving = filter(self._mentions.may_give, parts)
        self._suppliers |= dict.fromkeys(filter(None, map(self._mentions.called_as, giving)))

    def _of(self, names: Iterable[Name], files: frozenset[str] | None) -> list[Part]:
        return [part for name in names for part in self._mentions.of(name, files)]


def rings(mentions: Mentions, parts: list[Part], near: frozenset[str]) -> Iterator[list[Part]]:
    """What mentions the definitions of these parts, and so on. A common word counts only `near`."""
    seen: set[Name] = set()
    for _ in range(_DEEPEST_RING):
        names = dict.fromkeys(filter(None, map(mentions.called_as, parts)))
        fresh = [name for name in names if name not in seen][:_WIDEST_RING]
        seen.update(fresh)
        found = (mentions.of(name, None if mentions.is_rare(name.word) else near) for name in fresh)
        if not (parts := [part for some in found for part in some]):
            return
        yield parts


def code_of(parts: Iterable[Part]) -> list[Part]:
    """Those that a walk runs. A signature stands for its function."""
    found = (part._replace(role="body") if part.role == "signature" else part for part in parts)
    return [part for part in found if part.role in ("body", "code")]
