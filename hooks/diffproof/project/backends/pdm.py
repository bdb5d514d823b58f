"""PDM's backend ships `includes`, or every package in `package-dir`, less `excludes`."""

from diffproof.git import paths
from diffproof.project.backends.source import Placement, Source, below, globs
from diffproof.tables import strings, table_of


def placement(source: Source) -> Placement | None:
    settings = table_of(source.tool("pdm", "build"))
    if source.has("pdm_build.py") or "custom-hook" in settings or source.tool("pdm", "includes"):
        return None
    includes = [paths.join(each) for each in strings(settings.get("includes"))]
    excludes = strings(settings.get("excludes"))
    uses_src = any(paths.is_within(each, "src") for each in includes or ["src"])
    default = "src" if source.has_folder("src") and uses_src and "src" not in excludes else ""
    root = paths.join(str(settings.get("package-dir", default)))
    excludes += strings(settings.get("source-includes")) or ["tests"]
    if not includes:
        inner = filter(None, (below(file, root) for file in source.files))
        tops = {paths.parent(file) for file in inner if file.partition("/")[2] == "__init__.py"}
        includes = [paths.join(root, top) for top in sorted(tops - {"tests"}) or ["*.py"]]
    weighed = [
        (_weight(pattern), is_in, globs([pattern]))
        for is_in, patterns in ((True, includes), (False, excludes))
        for pattern in patterns
    ]

    def place(file: str) -> str | None:
        # The most particular pattern decides, and an exclusion wins a tie.
        matching = [(weight, not is_in) for weight, is_in, matches in weighed if matches(file)]
        return (below(file, root) or file) if matching and not max(matching)[1] else None

    return place


def _weight(pattern: str) -> tuple[int, int]:
    parts = paths.join(pattern).split("/")
    return len(parts), -sum(2 if part == "**" else "*" in part for part in parts)
