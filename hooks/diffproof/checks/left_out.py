"""Files that a tool's settings leave out: code that is run anyway, or mere samples."""

import re
from collections.abc import Callable

from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.semantic.import_graph import resolved_imports
from diffproof.semantic.side import Side

# Not `data` or `samples`, which outside the tests often hold code that is run.
_DATA_FOLDER = re.compile(
    r"_*(test[-_]?)?(cases|corpus|fixtures?|snapshots|templates?)_*|test[-_]?data"
)


def is_sample(side: Side, path: str) -> bool:
    """Whether the file is a test's input or a template, which may be wrong on purpose."""
    return _lies_among_data(side, path) and not is_imported(side, path)


def is_imported(side: Side, path: str) -> bool:
    """By code, and not only by samples."""
    for module in side.search.modules_with(paths.name(paths.stem(path))):
        if module.path == path or all(_lies_among_data(side, p) for p in (module.path, path)):
            continue
        for found, deepest in resolved_imports(side, module.path):
            trail = side.finder.trail(module.path, found.imported)
            if any(location and location.file == path for location in (*trail, deepest)):
                return True
    return False


def selects_no_file(side: Side, folder: str, selects: Callable[[str], bool]) -> bool:
    """Whether settings select none of the Python in their folder, so that it only seems checked."""
    within = [path for path in side.snapshot.sources if paths.is_within(path, folder)]
    return bool(within) and not any(map(selects, within))


def is_one_of_several(side: Side, folder: str) -> bool:
    """Whether there is other Python to check. To exclude all of the folder is then a choice."""
    return any(not paths.is_within(path, folder) for path in side.layout.sources)


def _lies_among_data(side: Side, path: str) -> bool:
    folder = paths.parent(path)
    if "{{" in path:
        return True
    for above in paths.ancestors(path):
        # Outside the tests, a package of such a name is code, as an app for legal `cases` is.
        is_code = is_package(side.snapshot, above) and not paths.is_test(f"{above}/")
        if _DATA_FOLDER.fullmatch(paths.name(above)) and not is_code:
            return True
    is_deep_in_tests = paths.is_test(f"{paths.parent(folder)}/")
    return is_deep_in_tests and not paths.is_test(paths.name(path))
