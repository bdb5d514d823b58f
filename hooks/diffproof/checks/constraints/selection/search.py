"""From what a change altered, outwards to the units whose walks read it.

A walk comes upon a definition through a name in the code that it runs. So the units that mention a
changed name are visited. One whose walk read the change is a lead in turn, and the others end the
search. What the store holds makes a visit quicker, and never decides who is visited.

A caller can also get further than its callee's own walk did, since it knows the arguments. Such
leads are doubtful, and are followed nearest first, as far as an allowance lasts.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from diffproof.checks.constraints.program.answers import NO, classes_named
from diffproof.checks.constraints.program.reads import Read
from diffproof.checks.constraints.records import Record, Records, Unit
from diffproof.checks.constraints.selection.alterations import ANYWHERE, Alterations
from diffproof.checks.constraints.selection.holders import Holders, code_of, rings
from diffproof.checks.constraints.selection.mentions import Mentions, Name, Part

_ALLOWANCE, _ALLOWANCE_PER_NAME = 30, 1
"""Each unit that is visited on a doubtful lead takes one, and so does each ring."""
_FEW = 6
_WIDEST_UNTRIED, _SAMPLE = 200, 50
"""An indirect lead to more units than the first is tried on so many, before all are visited."""
# Syntax calls these, but a walk enters them only where the code spells them out.
_ENTERED_BY_NAME = {
    *("repr", "str", "format", "hash", "eq", "ne", "del", "get", "set", "getattr", "setattr"),
    *("getstate", "setstate", "reduce", "copy", "deepcopy"),
}


class Lead(NamedTuple):
    name: Name
    by_running: bool
    """Only a walk that runs it can tell that it changed."""


class Search:
    def __init__(
        self,
        records: Records,
        mentions: Mentions,
        alterations: Alterations,
        checkpoint: Callable[[], None],
    ) -> None:
        self._records = records
        self._mentions = mentions
        self._alterations = alterations
        self._checkpoint = checkpoint
        self._wanted: set[Read] = set()
        self._allowance = _ALLOWANCE
        self._causes: dict[Lead, Name] = {}
        self._sure: list[Lead] = []
        self._followed: set[Lead] = set()
        self._doubtful: deque[tuple[Lead, Iterator[list[Part]]]] = deque()
        self.visited: dict[Unit, Record] = {}
        self.met: dict[Unit, Name] = {}
        """The units whose walks read the change, each with the name that led there."""

    def start_at(self, name: Name, *, by_running: bool) -> None:
        self._allowance += _ALLOWANCE_PER_NAME
        self._add(Lead(name, by_running), name)

    def start_at_body(self, unit: Unit) -> None:
        """Also find the walks that run this function, whether or not it changed."""
        self._wanted.add(("body", *unit, ""))
        self._followed.discard(Lead(Name(*unit), by_running=True))
        self.start_at(Name(*unit), by_running=True)

    def run(self) -> None:
        while self._sure or (self._doubtful and self._allowance > 0):
            self._checkpoint()
            if self._sure:
                leads, self._sure = self._sure, []
                self._visit([(lead, part) for lead in leads for part in self._begin(lead)])
                continue
            lead, further = self._doubtful.popleft()
            if (parts := next(further, None)) is not None:
                self._allowance -= 1
                if self._affords(lead, parts):
                    self._visit([(lead, part) for part in parts], is_sure=False)
                    self._doubtful.append((lead, further))

    @property
    def has_leads_left(self) -> bool:
        """After `run`: whether the allowance ended before the doubtful leads did."""
        return self._allowance <= 0 and bool(self._doubtful)

    def _affords(self, lead: Lead, parts: list[Part]) -> bool:
        """A ring that is too wide for the allowance is tried on a few, and is free if they read."""
        fresh = {part.unit: part for part in parts if part.unit not in self.visited}
        is_narrow = len(fresh) <= self._allowance
        self._allowance -= len(fresh) if is_narrow else _FEW
        return is_narrow or self._bears_out(lead, list(fresh.values()), _FEW)

    def _bears_out(self, lead: Lead, parts: list[Part], count: int) -> bool:
        """Whether any of an evenly spread sample comes upon the change by way of the lead."""
        sample = code_of(parts[:: -(-len(parts) // count)]) if parts else []
        self._visit([(lead, part) for part in sample])
        return any(part.unit in self.met and self._has_read(part, lead.name) for part in sample)

    def _add(self, lead: Lead, cause: Name, *, is_sure: bool = True) -> None:
        if is_sure and lead not in self._followed:
            self._followed.add(lead)
            self._sure.append(lead)
        elif lead not in self._causes:
            self._doubtful.append((lead, self._rings(lead)))
        self._causes.setdefault(lead, cause)

    def _begin(self, lead: Lead) -> list[Part]:
        self._checkpoint()
        name, others = lead.name, list[Name]()
        if name.owner is None and self._mentions.has(name, "decorator"):
            others += self._alterations.registries(name)
        if not lead.by_running and self._mentions.has(name, "bases"):
            others += self._alterations.because_of(name)
        for other in others:
            self._add(Lead(other, by_running=False), self._causes[lead])
        further = self._rings(lead)
        nearest = next(further)
        self._doubtful.append((lead, further))
        # A word such as `get` leads all over the repository, and mostly to something else.
        is_wide = len(nearest) > _WIDEST_UNTRIED and self._causes[lead] != name
        if is_wide and not self._bears_out(lead, nearest, _SAMPLE):
            return [part for part in nearest if part.of.path == name.path]
        return nearest

    def _rings(self, lead: Lead) -> Iterator[list[Part]]:
        """Who may come upon it: first those that name it, and then ever further ones."""
        name, mentions = lead.name, self._mentions
        inside = code_of(mentions.members(name)) if mentions.has(name, "bases") else []
        if name.path == ANYWHERE:
            yield (parts := mentions.of_member(name.word, mentions.files_with(name.word)))
            yield from map(code_of, rings(mentions, parts, frozenset()))
        elif name.owner is None:
            yield mentions.of_name(name) + inside
        elif self._is_implicit(name.owner, lead):
            holders = Holders(mentions, name.owner, name.word)
            yield holders.implicit()
            yield from holders.naming()
        else:
            holders = Holders(mentions, name.owner, name.word)
            yield (parts := holders.mentioning()) + inside
            self._doubtful.append((lead, holders.naming()))
            parts = [*parts, *self._above(name.owner, name.word)]
            yield from holders.calling([part for part in parts if not self._has_read(part, name)])

    def _above(self, owner: Name, member: str) -> Iterable[Part]:
        """Where the ancestors of a class mention its member."""
        classes = classes_named(self._records.analysis.program, *owner)
        above = {Name(c.path, c.scope.qualified_name) for cls in classes for c in cls.lineage[1:]}
        parts = self._mentions.of_member(member, sorted({name.path for name in above}))
        return (part for part in parts if part.of.owner in above)

    def _has_read(self, part: Part, name: Name) -> bool:
        record = self.visited.get(part.unit)
        return record is not None and ("name", *name, "") in record.answers

    def _is_implicit(self, owner: Name, lead: Lead) -> bool:
        """Whether syntax can call it, with no mention of its name."""
        word = lead.name.word
        if not (word.startswith("__") and word.endswith("__")):
            return False
        if not lead.by_running:
            return word not in ("__repr__", "__str__", "__slots__", "__doc__")
        classes = classes_named(self._records.analysis.program, *owner)
        return word[2:-2] not in _ENTERED_BY_NAME and not all(cls.magical for cls in classes)

    def _visit(self, found: list[tuple[Lead, Part]], *, is_sure: bool = True) -> None:
        visits = dict.fromkeys((lead, part.unit) for lead, part in found if _is_walked(lead, part))
        self.visited |= self._records.of({unit for _, unit in visits})
        tried: set[Unit] = set()
        for lead, unit in visits:
            cause, record = self._causes[lead], self.visited[unit]
            if unit not in self.met and unit not in tried and self._has_met(record):
                self.met[unit] = cause
            tried.add(unit)
            if unit[1] and (unit in self.met or _may_run(record, lead.name)):
                self._add(Lead(Name(*unit), by_running=True), cause, is_sure=unit in self.met)
        for lead, part in found:
            if self._passes_on(lead, part):
                self._add(Lead(part.of, lead.by_running), self._causes[lead], is_sure=is_sure)

    def _passes_on(self, lead: Lead, part: Part) -> bool:
        """A variable or a header has no walk of its own, so its readers may read what it names."""
        if not lead.by_running or part.role in ("body", "code"):
            return part.role not in ("body", "code")
        owner = lead.name.owner
        if part.role != "value" or (owner and self._is_implicit(owner, lead)):
            return part.role in ("decorator", "signature", "value")
        path, program = part.of.path, self._records.analysis.program
        return any(
            program.names.calls_only_outside(path, binding.scope, binding.node)
            for binding in program.index.scopes(path).bindings_named(part.of.name)
        )

    def _has_met(self, record: Record) -> bool:
        reads = record.answers
        return not self._wanted.isdisjoint(reads) or any(map(self._alterations.__contains__, reads))


def _is_walked(lead: Lead, part: Part) -> bool:
    """No walk runs the body of a class, or the decorators of its own function."""
    is_global = part.role == "value" and not part.of.owner
    return is_global or part.role in ("body", "code", "signature") or not lead.by_running


def _may_run(record: Record, name: Name) -> bool:
    """Whether the walk got hold of a definition, and did not find it too long to enter."""
    return ("name", *name, "") in record.answers and not any(
        answer == NO and read[:3] == ("fits", *name) for read, answer in record.answers.items()
    )
