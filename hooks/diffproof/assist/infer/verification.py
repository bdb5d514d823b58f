"""Finding, in few runs of the type checker, the annotations that together add no error.

Each error leads to a group of suspects, and all of them are left out until a run is clean. Those
that may be innocent are then tried again, half of every group in one run. An error with no
suspects takes ever more files for its group, which is then bisected in the same way.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from diffproof.assist.infer.annotator import Annotator, Candidate
from diffproof.assist.infer.blame import Blame
from diffproof.assist.infer.trial import Trials
from diffproof.finding import Finding
from diffproof.gate.anchor import Anchor
from diffproof.semantic.side import Side

_MOST_RUNS = 24


def verified(
    candidates: Sequence[Candidate], annotator: Annotator, trials: Trials
) -> list[Candidate]:
    """Always a set that the checker has passed as a whole, or none."""
    search = _Search(annotator, trials)
    hopeful = list(candidates)
    while hopeful and search.runs < _MOST_RUNS:
        search.admit(hopeful)
        settled = search.held_back().union(search.kept)
        hopeful = [candidate for candidate in candidates if candidate not in settled]
    return search.kept


class _Search:
    def __init__(self, annotator: Annotator, trials: Trials) -> None:
        self.kept: list[Candidate] = []
        self.runs = 0
        self._annotator = annotator
        self._trials = trials
        self._groups: list[list[Candidate]] = []

    def admit(self, hopeful: list[Candidate]) -> None:
        """Drop suspects until what is left passes together with what was kept before."""
        groups: dict[Hashable, list[Candidate]] = {}
        survivals: Counter[Hashable] = Counter()
        untraced = 0
        while hopeful and self.runs < _MOST_RUNS:
            self.runs += 1
            side, errors = self._trials.run(self._annotator.patch([*self.kept, *hopeful]))
            if not errors:
                self.kept += hopeful
                break
            blame = Blame(side, hopeful)
            keys = {error: _identity(error, side) for error in errors}
            # An error that outlived its suspects gets a wider net, or it could use up the runs.
            found = {error: blame.suspects(error, 3 ** survivals[keys[error]]) for error in errors}
            survivals.update(set(keys.values()))
            if not any(found.values()):
                found = {error: blame.nearby(error, 4**untraced) for error in errors}
                untraced += 1
            for error, suspects in found.items():
                groups[keys[error]] = list(dict.fromkeys([*suspects, *groups.get(keys[error], [])]))
            dropped = {suspect for suspects in found.values() for suspect in suspects}
            hopeful = [candidate for candidate in hopeful if candidate not in dropped]
        self._groups += groups.values()

    def held_back(self) -> set[Candidate]:
        """Enough to keep every error away: each group's likelier half, smallest groups first."""
        kept = set(self.kept)
        held: set[Candidate] = set()
        for group in sorted(([c for c in g if c not in kept] for g in self._groups), key=len):
            if held.isdisjoint(group):
                held.update(group[: max(1, len(group) // 2)])
        return held


def _identity(error: Finding, side: Side) -> Hashable:
    """What stays the same from run to run, while lines move and signatures change."""
    anchor = Anchor(error, side.index.module(error.path))
    statement = () if anchor.is_in_signature else anchor.statement
    return error.path, error.code, anchor.symbol, statement, anchor.subject
