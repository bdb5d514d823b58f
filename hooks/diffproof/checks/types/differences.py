"""Letting a type checker say itself which files a change affects.

An incremental checker can go over a whole project again in less time than it takes us to work out
which files see a changed interface, and its answer needs no model of how it infers.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from diffproof.checks.job import Job
from diffproof.checks.types.checker import AnyChecker
from diffproof.checks.types.server.pool import Servers
from diffproof.errors import DiffproofError
from diffproof.git import paths
from diffproof.semantic.changes.kinds import BodyChanged, DefinitionChange, DocstringChanged
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.outline.model import RESULT

# Up to here, asking about each importer is quicker than asking about the project.
FEW_IMPORTERS = 20
Pair = tuple[AnyChecker, AnyChecker]
"""One project's checker on the base and on the head."""


def affected_files(
    job: Job, graph: ImportGraph, pairs: Mapping[str, Pair | None], changes: Changes
) -> dict[str, str]:
    """Each with the reason. `pairs` is by the folder in which they begin to apply."""
    imports_it = "it imports a changed file"
    changed = changes.files
    if len(near := graph.importers(changed, most=FEW_IMPORTERS)) > FEW_IMPORTERS:
        checkers = (checker for pair in pairs.values() for checker in pair or ())
        follows_returns = any(checker.follows_returns() for checker in checkers)
        changed = _with_another_interface(changes, follows_returns=follows_returns)
        near = graph.importers(changed, most=FEW_IMPORTERS)
    if len(near) <= FEW_IMPORTERS:
        return dict.fromkeys(near, imports_it)

    @cache
    def pair_in(folder: str) -> Pair | None:
        return pairs[folder] if folder in pairs else pair_in(paths.parent(folder))

    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in job.head.layout.sources:
        by_folder[paths.parent(path)].append(path)
    projects: dict[Pair | None, list[str]] = defaultdict(list)
    for folder, files in by_folder.items():
        projects[pair_in(folder)] += files
    found: dict[str, str] = {}
    unreported: set[str] = set()
    # The largest first, since only a few projects get a server.
    for pair, files in sorted(projects.items(), key=lambda item: -len(item[1])):
        if pair is None:
            continue
        differing = _differing(job, *pair) if len(files) > FEW_IMPORTERS else None
        for path in files:
            if differing is None or not pair[1].suits_a_server([path]):
                unreported.add(path)
            elif path in differing:
                found[path] = f"the change alters what {pair[1].name} finds in it"
    # Often these are a few samples, and import next to nothing.
    if not graph.imports(unreported).isdisjoint(changed):
        found |= dict.fromkeys(unreported & graph.importers(changed), imports_it)
    return found


def _with_another_interface(changes: Changes, *, follows_returns: bool) -> list[str]:
    """Outlines take a while to read, so they are only asked about mere edits of bodies."""

    def has_one(path: str) -> bool:
        if not all(map(_is_inside_a_function, changes.in_file(path))):
            return True
        parts = changes.interface_parts(path)
        return any(follows_returns or not part.endswith(RESULT) for part in parts)

    return list(filter(has_one, changes.files))


def _is_inside_a_function(change: DefinitionChange) -> bool:
    is_function = change.new is not None and change.new.kind in ("function", "method")
    return isinstance(change, DocstringChanged) or (isinstance(change, BodyChanged) and is_function)


def _differing(job: Job, before: AnyChecker, after: AnyChecker) -> set[str] | None:
    """None if no server can tell. The check itself reports whatever is wrong with the tool."""
    try:
        is_alike = (before.identity, before.environment) == (after.identity, after.environment)
        if after.settings_error or not (is_alike and after.suits_a_server([])):
            return None
        servers = job.kept.get(Servers)
        old = servers.ask_about_all(before, job)
        new = None if old is None else servers.ask_about_all(after, job)
    except DiffproofError:
        return None
    if old is None or new is None:
        return None
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
