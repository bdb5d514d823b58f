"""A quick guess at the files that can reach some places, so that the graph need not start from all.

It follows words backwards and resolves none, so it holds too many files but never too few.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from diffproof.checks.types.reach.graph import Graph, Place
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.imports import may_import_all
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import FLOW, REACH, RESULT, Outline
from diffproof.semantic.outline.words import attributes_in

# Past this, following words costs more than it saves.
_MOST_FILES = 100


def suspects(graph: Graph, places: Iterable[Place]) -> set[str]:
    pending = list(places)
    importers = graph.imports.importers({path for path, _ in pending})
    seen, found = set(pending), set[str]()
    while pending:
        path, part = pending.pop()
        found.add(path)
        name = part.removesuffix(REACH).removesuffix(RESULT)
        if name in ("", FLOW, "__getattr__") or "__builtins__" in path:
            found |= graph.imports.importers([path])
            continue
        uses = list(_uses(graph.imports, path, name.partition(".")[0], importers))
        found.update(holder for holder, _ in uses)
        if len(found) > _MOST_FILES:
            return importers
        for holder, word in uses:
            fresh = {(holder, user) for user in _users(graph, holder, word)} - seen
            seen |= fresh
            pending += fresh
    return found & importers


def _uses(imports: ImportGraph, path: str, name: str, among: set[str]) -> Iterator[tuple[str, str]]:
    """Files, each with a word by which it may use a top-level name."""
    yield path, name
    if "#" in name:  # A statement, which only its own file leads to.
        return
    naming = imports.search.modules_with(name)
    files = {module.path for module in naming}
    for importer in imports.direct_importers(path):
        if importer in files or any(m.fact(may_import_all) for m in imports.versions(importer)):
            yield importer, f"import {name}"
    if dotted := {m.path for m in naming if m.path in among and name in m.fact(_attributes)}:
        yield from ((holder, f".{name}") for holder in dotted & imports.importers([path]))


def _users(graph: Graph, path: str, word: str) -> Iterator[str]:
    for module, outline in zip(graph.imports.versions(path), graph.outlines(path), strict=True):
        if not outline.readable:
            yield ""
        if word.startswith("import ") and outline.stars:
            yield word.removeprefix("import ")
        yield from module.remembered(_parts_by_word, partial(_parts_by_word, outline)).get(word, ())


def _parts_by_word(outline: Outline) -> dict[str, list[str]]:
    index: dict[str, list[str]] = defaultdict(list)
    for name, part in outline.parts.items():
        for word in (*part.values, *part.types, *(f".{member}" for member in part.attributes)):
            index[word].append(name)
    for alias, targets in outline.imports.items():
        for _, _, member in targets:
            index[f"import {member}"].append(alias)
    return index


def _attributes(module: Module) -> set[str]:
    return attributes_in(module.text)
