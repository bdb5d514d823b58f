"""What the tests need to know of the change: which files are near it, and which lines it wrote."""

from collections.abc import Collection, Iterator

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.semantic.import_graph import ImportGraph

# Further out nearly every file is reached, so the order would say little.
_MOST_HOPS = 4
_NEVER_IMPORTED = ("setup.py", "__main__.py")


def distances(import_graph: ImportGraph, changed: Collection[str]) -> dict[str, int]:
    """0 for a changed file, 1 for the tests named after one, then 1 more for each import."""
    found = dict.fromkeys(sorted(import_graph.files.intersection(changed)), 0)
    edge = list(found)
    stems = {paths.name(paths.stem(path)).strip("_") for path in edge}
    names = {name for stem in stems for name in (f"test_{stem}.py", f"{stem}_test.py")}
    for hops in range(1, _MOST_HOPS + 1):
        edge = sorted(
            {one for path in edge for one in import_graph.direct_importers(path)} - found.keys()
        )
        found |= dict.fromkeys(edge, hops + 1)
    return found | {p: 1 for p in import_graph.files if paths.name(p) in names and p not in changed}


def modules_to_import(
    job: Job, import_graph: ImportGraph, changed: Collection[str]
) -> Iterator[str]:
    """Those that were there before. A script is left alone, since to import it is to run it."""
    head = job.head
    for path in sorted(set(changed).intersection(head.layout.sources)):
        is_module = path.endswith(".py") and paths.name(path) not in _NEVER_IMPORTED
        if not is_module or paths.is_test(path) or not job.diffs:
            continue
        is_named = all(map(str.isidentifier, head.import_path.module_name(path).split(".")))
        if is_named and all(diff.old_path(path) for diff in job.diffs):
            is_in_package = paths.join(paths.parent(path), "__init__.py") in head.snapshot
            if is_in_package or set(import_graph.direct_importers(path)) - {path}:
                yield path


def changed_lines(diff: Diff) -> dict[str, list[int]]:
    """Those that the change wrote and, where it only removed some, the next one."""
    found: dict[str, list[int]] = {}
    for path in diff.changed & diff.head.python_files:
        kept, lines = diff.line_map(path).new_to_old, diff.head.lines(path)
        found[path] = [
            number
            for number in range(1, len(lines) + 1)
            if number not in kept or kept.get(number - 1, kept[number] - 1) != kept[number] - 1
        ]
    return found
