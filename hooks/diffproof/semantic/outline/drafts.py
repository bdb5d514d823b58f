"""The parts of an outline while their pieces are being gathered."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from diffproof.semantic.outline.model import CONSTRUCTORS, REACH, RESULT, Part
from diffproof.semantic.outline.words import attributes_in, names_in
from diffproof.store import digest


@dataclass
class _Draft:
    line: int
    pieces: list[object] = field(default_factory=list[object])
    values: list[str] = field(default_factory=list[str])
    types: list[str] = field(default_factory=list[str])
    after: list[str] = field(default_factory=list[str])


class Drafts:
    """An owner is the qualified name of a class, or "" for the module."""

    def __init__(self) -> None:
        self.members: dict[str, dict[str, None]] = defaultdict(dict)
        self.times_bound: Counter[str] = Counter()
        self.declared: set[str] = set()
        """The variables that have an annotation."""
        self.surely_declared: set[str] = set()
        """Those whose annotation names a type, and cannot be hidden by a condition or jump."""
        self.bound: list[str] = []
        """The qualified name of each binding so far."""
        self.imports: dict[str, dict[tuple[str, int, str | None], None]] = defaultdict(dict)
        self.stars: list[tuple[str, int]] = []
        self._drafts: dict[str, _Draft] = {}

    def parts(self) -> dict[str, Part]:
        return {name: self._part(name, draft) for name, draft in self._drafts.items()}

    def add(
        self, owner: str, name: str, line: int, *pieces: object, values: str = "", types: str = ""
    ) -> None:
        self.members[owner][name] = None
        draft = self._drafts.setdefault(qualified(owner, name), _Draft(line))
        draft.pieces += pieces
        draft.values.append(values)
        draft.types.append(types)

    def add_reach(
        self,
        name: str,
        line: int,
        *pieces: object,
        values: str = "",
        types: str = "",
        after: Iterable[str] = (),
    ) -> None:
        """`name` is qualified, and `after` names the parts of the statements that come before."""
        earlier = list(filter(None, after))
        if pieces or earlier:
            draft = self._drafts.setdefault(name + REACH, _Draft(line))
            draft.pieces += [*pieces, earlier]
            draft.values.append(values)
            draft.types.append(types)
            draft.after += earlier

    def bind(
        self, owner: str, name: str, line: int, *pieces: object, values: str = "", types: str = ""
    ) -> None:
        # What a name means in a statement depends on how many of its bindings came before.
        order = [
            (self.times_bound[word], self.times_bound[f"{owner}.{word}"])
            for word in sorted(names_in(values))
            if word not in self.imports
            or self.times_bound[word] > 1
            or self.times_bound[f"{owner}.{word}"]
        ]
        self.add(owner, name, line, *pieces, order, values=values, types=types)
        self.times_bound[qualified(owner, name)] += 1
        self.bound.append(qualified(owner, name))

    def unaliased(self, text: str) -> str:
        """With the names under which its words were imported."""
        targets = (one for name in names_in(text) for one in self.imports.get(name, ()))
        return " ".join([text, *(member or "" for _, _, member in targets)])

    def _part(self, name: str, draft: _Draft) -> Part:
        text, owner = "\n".join([*draft.values, *draft.types]), name.rpartition(".")[0]
        attributes = attributes_in(text)
        if owner and not name.endswith(RESULT):  # A class body sees its own members.
            named = names_in(text).difference(CONSTRUCTORS, [name.rpartition(".")[2]])
            attributes.update(one for one in named if self.times_bound[f"{owner}.{one}"])
        return Part(
            digest(draft.pieces),
            draft.line,
            [*self.names_of_module("\n".join(draft.values)), *dict.fromkeys(draft.after)],
            self.names_of_module("\n".join(draft.types)),
            sorted(attributes),
        )

    def names_of_module(self, text: str) -> list[str]:
        names = names_in(text)
        return sorted(names if self.stars else names & self.members[""].keys())


def qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name
