"""A quick guess at the files that can reach some places, so that the graph need not start from all.

It follows words backwards and resolves none, so it holds too many files but never too few.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from diffproof.checks.reach.graph import Place
from diffproof.checks.reach.sight import Sight
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import BODY, FLOW, REACH, RESULT, Outline, Routine, is_special
from diffproof.semantic.outline.words import attributes_in

# Past this, following words costs more than it saves.
_MOST_FILES = 100
_RARE_IN_FILES = 12


def suspects(
    sight: Sight, places: Iterable[Place], is_entered: Callable[[Routine], bool] | None = None
) -> set[str]:
    """With `is_entered`, calls are followed, and only a mention leads to an ordinary member."""
    places = list(places)
    importers = sight.importers({path for path, _ in places})
    among = sight.imports(importers) if is_entered else importers
    seen, found = set(places), set[str]()
    while places:
        path, part = places.pop()
        found.add(path)
        name = part.removesuffix(REACH).removesuffix(RESULT).removesuffix(BODY)
        if part.endswith(BODY):
            routines = (one.routines.get(name) for one in sight.outlines(path))
            if not (name and is_entered and any(is_entered(one) for one in routines if one)):
                continue
        if name in ("", FLOW, "__getattr__") or "__builtins__" in path:
            found |= sight.importers([path])
            continue
        uses = list(_uses(sight, path, name, among, bodies=is_entered is not None))
        found.update(holder for holder, _ in uses)
        if len(found) > _MOST_FILES:
            return importers
        for holder, word in uses:
            users = _users(sight, holder, word, bodies=is_entered is not None)
            # A walk follows the flow itself.
            fresh = {(holder, user) for user in users if not (is_entered and user.endswith(REACH))}
            fresh -= seen
            seen |= fresh
            places += fresh
    return found & importers


def _uses(
    sight: Sight, path: str, name: str, among: set[str], *, bodies: bool
) -> Iterator[tuple[str, str]]:
    """Files, each with a word by which it may use the definition."""
    top, member = name.partition(".")[0], name.rpartition(".")[2]
    if bodies and name != top and not is_special(member):
        holders = _reading(sight, member, among)
        if len(holders) <= _RARE_IN_FILES:
            yield from ((holder, f".{member}") for holder in {path, *holders})
            return
    yield path, top
    if "#" in top:  # A statement, which only its own file leads to.
        return
    naming = set(sight.files_with(top))
    for importer in sight.direct_importers(path):
        if importer in naming or any(one.fact(_has_star) for one in sight.modules(importer)):
            yield importer, f"import {top}"
    dotted = _reading(sight, top, among)
    yield from ((holder, f".{top}") for holder in dotted and dotted & sight.importers([path]))


def _reading(sight: Sight, attribute: str, among: set[str]) -> set[str]:
    modules = (one for one in sight.search.modules_with(attribute) if one.path in among)
    return {module.path for module in modules if attribute in module.fact(_attributes)}


def _users(sight: Sight, path: str, word: str, *, bodies: bool) -> Iterator[str]:
    for module, outline in zip(sight.modules(path), sight.outlines(path), strict=True):
        if not outline.readable:
            yield ""
        if word.startswith("import ") and outline.stars:
            yield word.removeprefix("import ")
        parts, routines = module.remembered(_index, partial(_index, outline))
        yield from parts.get(word, ())
        yield from (name + BODY for name in routines.get(word, ()) if bodies)


def _index(outline: Outline) -> list[dict[str, list[str]]]:
    """The parts, and the routines, that hold each word."""
    indexes = [defaultdict[str, list[str]](list) for _ in range(2)]
    for index, units in zip(indexes, (outline.parts, outline.routines), strict=True):
        for name, unit in units.items():
            for word in (*unit.values, *unit.types, *(f".{one}" for one in unit.attributes)):
                index[word].append(name)
    for alias, targets in outline.imports.items():
        for _, _, member in targets:
            indexes[0][f"import {member}"].append(alias)
    return [*indexes]


def _attributes(module: Module) -> set[str]:
    return attributes_in(module.text)


def _has_star(module: Module) -> bool:
    return bool(re.search(r"import[\s\\]*\*", module.text))
