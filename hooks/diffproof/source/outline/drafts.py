"""The parts of an outline while their pieces are being gathered."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from diffproof.source.outline.model import CONSTRUCTORS, RESULT, Part
from diffproof.source.outline.words import attributes_in, names_in
from diffproof.store import digest


@dataclass
class _Draft:
    line: int
    pieces: list[object] = field(default_factory=list[object])
    values: list[str] = field(default_factory=list[str])
    types: list[str] = field(default_factory=list[str])


class Drafts:
    """An owner is the qualified name of a class, or "" for the module."""

    def __init__(self) -> None:
        self.members: dict[str, dict[str, None]] = defaultdict(dict)
        self.times_bound: Counter[str] = Counter()
        self.declared: set[str] = set()
        """The variables that have an annotation."""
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

    def bind(
        self, owner: str, name: str, line: int, *pieces: object, values: str = "", types: str = ""
    ) -> None:
        # What a name means in a statement depends on how many of its bindings came before.
        order = [
            self.times_bound[one] + self.times_bound[f"{owner}.{one}"]
            for one in sorted(names_in(values))
            if one not in self.imports or self.times_bound[one] > 1
        ]
        self.add(owner, name, line, *pieces, order, values=values, types=types)
        self.times_bound[qualified(owner, name)] += 1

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
            self.names_of_module("\n".join(draft.values)),
            self.names_of_module("\n".join(draft.types)),
            sorted(attributes),
        )

    def names_of_module(self, text: str) -> list[str]:
        names = names_in(text)
        return sorted(names if self.stars else names & self.members[""].keys())


def qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name
