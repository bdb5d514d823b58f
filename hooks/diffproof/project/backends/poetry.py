"""Poetry ships `packages`, or the one named like the project, less `exclude`, plus `include`."""

from diffproof.git import paths
from diffproof.project.backends.source import Placement, Source, below, globs
from diffproof.tables import dig, items, strings


def placement(source: Source) -> Placement | None:
    listed = [each for each in items(source.tool("poetry", "packages")) if _is_for_wheel(each)]
    placements = [_package(each) for each in listed]
    if not placements:
        if not (default := source.module(source.import_name, ("", "src"))):
            return None
        placements = [default]
    is_excluded = globs(strings(source.tool("poetry", "exclude")))
    # Whether an entry without a format is for the wheel depends on Poetry's version.
    included = (each for each in items(source.tool("poetry", "include")) if _is_for_wheel(each))
    is_included = globs(path for each in included for path in strings(dig(each, "path") or each))

    def place(file: str) -> str | None:
        found = next(filter(None, (each(file) for each in placements)), None)
        if is_included(file):
            return found or file
        return None if is_excluded(file) else found

    return place


def _is_for_wheel(entry: object) -> bool:
    return "wheel" in strings(dig(entry, "format") or "wheel")


def _package(entry: object) -> Placement:
    root, target = (paths.join(str(dig(entry, key) or "")) for key in ("from", "to"))
    matches = globs(strings(dig(entry, "include")))

    def place(file: str) -> str | None:
        inner = below(file, root)
        return paths.join(target, inner) if inner and matches(inner) else None

    return place
