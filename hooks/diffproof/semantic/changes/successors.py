"""What each definition of the base has become. Where the evidence is thin, it was removed."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable
from functools import cache, partial

from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.changes.definitions import Defined, Kind, with_members
from diffproof.semantic.changes.exact import ExactMatches
from diffproof.semantic.changes.kinds import Moved, Renamed
from diffproof.semantic.changes.likeness import (
    Pair,
    essence,
    is_telling,
    main_node,
    sole_pairs,
    spelling,
    terms,
)

# Each is a number of shared terms, and their least share of all the terms of both definitions.
_ENOUGH_ALONE = 10, 0.75
_ENOUGH_FOR_A_NAMESAKE = _ENOUGH_IF_ONLY_EXTENDED = 4, 0.6
_ENOUGH_WITH_A_SIGN = 3, 0.6
_TELLING_CHARACTERS = 14  # In a constant, which makes an equal value more than chance.
_INIT = "__init__.py"


class Successors:
    def __init__(
        self, olds: Iterable[Defined], news: Iterable[Defined], exact: ExactMatches, runner: Runner
    ) -> None:
        """`olds` and `news` are the changed modules of each side."""
        self._exact = exact
        self._olds, self._news = list(olds), {new.path: new for new in news}
        self._terms = cache(partial(terms, names=exact.names))
        self.found = {old: _change(old, new, is_exact=True) for old, new in exact.found.items()}
        # What is inside a module or a class goes with it, so those are paired first.
        self._add(self._imported_as_before())
        self._add(self._pairs(runner, "module"))
        self._add(self._packages())
        self._add(self._pairs(runner, "class"))
        self._add(self._pairs(runner, "function", "method", "attribute", "variable"))

    def counterpart(self, old: Defined) -> Defined | None:
        """Its successor, or else its namesake in what its owner has become."""
        if old in self.found:
            return self.found[old].new
        if old.owner is None:
            return self._news.get(old.path)
        owner = self.counterpart(old.owner)
        return owner.members.get(old.name) if owner else None

    def _add(self, pairs: list[Pair]) -> None:
        self.found |= {old: _change(old, new, is_exact=False) for old, new in pairs}

    def _pairs(self, runner: Runner, *kinds: Kind) -> list[Pair]:
        now = {old: self.counterpart(old) for old in with_members(self._olds)}
        taken = set(now.values())
        lost = [old for old, new in now.items() if new is None or _is_alias(old, new)]
        # The members of a class that is gone may have their like in any class of its sort.
        lost = [old for old in lost if not (old.owner and old.owner.owner) or now[old.owner]]
        gained = [new for new in with_members(self._news.values()) if new not in taken]
        sides = [[d for d in s if d.kind in kinds and not _is_local(d)] for s in (lost, gained)]
        if not all(sides):
            return []
        olds, news = ({d: [_bare_name(d), *sorted(self._terms(d))] for d in s} for s in sides)
        return sole_pairs(olds, news, self._likeness, runner)

    def _imported_as_before(self) -> list[Pair]:
        """A module that has become a package of the same name, or the reverse."""
        taken = set(map(self.counterpart, self._olds))
        news = {_import_path(new): new for new in self._news.values() if new not in taken}
        lost = (old for old in self._olds if not self.counterpart(old))
        return [(old, new) for old in lost if (new := news.get(_import_path(old)))]

    def _packages(self) -> list[Pair]:
        """An `__init__.py` often says nothing itself, and then goes where its modules went."""
        homes: dict[str, set[str]] = defaultdict(set)
        for old, change in self.found.items():
            if old.kind == "module":
                before, after = (paths.join(paths.parent(d.path), _INIT) for d in (old, change.new))
                homes[before].add(after)
        taken = set(map(self.counterpart, self._olds))
        lost = (d for d in self._olds if len(homes[d.path]) == 1 and not self.counterpart(d))
        pairs = ((old, self._news.get(homes[old.path].pop())) for old in lost)
        return [(old, new) for old, new in pairs if new and new not in taken]

    def _likeness(self, old: Defined, new: Defined) -> float:
        """0 unless one may be called the other's successor."""
        own = {old.name, new.name}
        before, after = self._terms(old) - own, self._terms(new) - own
        shared = len(before & after)
        share = 2 * shared / (len(before) + len(after)) if before | after else 1
        is_namesake = spelling(_bare_name(old)) == spelling(_bare_name(new))
        if share < _ENOUGH_WITH_A_SIGN[1] or not _are_of_a_sort(old, new):
            return 0

        def reaches(enough: tuple[int, float]) -> bool:
            return shared >= enough[0] and share >= enough[1]

        # Either name may be in the code for its own sake, as when a method passes a call on.
        code = essence(old, ChainMap({new.name: ""}, self._exact.names), old.name)
        is_same = code == essence(new, {old.name: ""}, new.name)
        is_in_place = (old.owner and self.counterpart(old.owner)) is new.owner
        if is_namesake and "." not in old.qualified_name + new.qualified_name:
            is_evident = is_same or reaches(_ENOUGH_FOR_A_NAMESAKE)
        elif _is_value(old):
            is_rare = any(term[0] == "=" and len(term) > _TELLING_CHARACTERS for term in before)
            is_evident = is_same and is_in_place and (is_rare or self._has_sign(old, new))
        elif is_in_place and self._has_sign(old, new):
            is_evident = is_same or reaches(_ENOUGH_WITH_A_SIGN)
        elif is_same and (is_telling(main_node(old)) or (old.kind == "module" and shared)):
            is_evident = is_in_place or reaches(_ENOUGH_WITH_A_SIGN)
        else:
            is_extended = is_in_place and before <= after and reaches(_ENOUGH_IF_ONLY_EXTENDED)
            is_evident = is_extended or reaches(_ENOUGH_ALONE)
        return (share + is_namesake + is_same) * is_evident

    def _has_sign(self, old: Defined, new: Defined) -> bool:
        """Evidence from outside the code: one name extends the other, or a use was rewritten."""
        before, after = (_parts_of(_bare_name(defined)) for defined in (old, new))
        return before <= after or after <= before or any(self._exact.followers(old, new))


def _change(old: Defined, new: Defined, *, is_exact: bool) -> Renamed | Moved:
    return (Moved if _bare_name(old) == _bare_name(new) else Renamed)(old, new, is_exact)


def _bare_name(defined: Defined) -> str:
    return defined.name or paths.name(paths.stem(defined.path))


def _parts_of(name: str) -> set[str]:
    return {part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", name)}


def _is_local(defined: Defined) -> bool:
    owner = defined.owner
    return owner is not None and (owner.kind not in ("module", "class") or _is_local(owner))


def _is_value(defined: Defined) -> bool:
    return defined.kind in ("attribute", "variable")


def _is_alias(old: Defined, new: Defined) -> bool:
    """Whether the name may only stand in for a definition that is now elsewhere."""
    return new.kind == "import" or (new.kind == "variable" and old.kind in ("class", "function"))


def _are_of_a_sort(old: Defined, new: Defined) -> bool:
    """Not a value and a function, a stub and its source, or `__eq__` and `__ne__`."""
    before, after = (
        (_is_value(d), d.path.endswith(".pyi"), d.name * (d.name[:2] == d.name[-2:] == "__"))
        for d in (old, new)
    )
    return before == after


def _import_path(module: Defined) -> tuple[str, bool]:
    return paths.stem(module.path), module.path.endswith(".pyi")
