"""Hatchling chooses by paths and by git's patterns, and leaves out what .gitignore matches."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec

from diffproof.git import paths
from diffproof.project.backends.source import Placement, Source, below
from diffproof.tables import Table, dig, strings, table_of

# Any other hook may add files of the repository.
_PLAIN_HOOKS = {"vcs", "version", "mypyc"}


def placement(source: Source) -> Placement | None:
    general = table_of(source.tool("hatch", "build"))
    own = table_of(dig(general, "targets", "wheel"))
    hooks = {*table_of(general.get("hooks")), *table_of(own.get("hooks"))}
    if hooks - _PLAIN_HOOKS or "[build" in source.text("hatch.toml"):
        return None
    settings = {**general, **own}
    packages = _paths(settings.get("packages"))
    only, patterns = _paths(settings.get("only-include")), strings(settings.get("include"))
    if not (packages or only or patterns or (packages := _default_packages(source))):
        return None
    only = only or packages
    included, artifacts = _spec(*patterns), _spec(*strings(settings.get("artifacts")))
    ignored = [] if settings.get("ignore-vcs") else _ignored(source)
    excluded = _spec(*ignored, *strings(settings.get("exclude")))
    moves = _moves(settings, packages)
    forced = _pairs(table_of(settings.get("force-include")))

    def is_chosen(file: str) -> bool:
        if only and not any(paths.is_within(file, each) for each in only):
            return False
        if file in only or artifacts.match_file(file):
            return True
        if settings.get("only-packages") and not source.has(paths.parent(file), "__init__.py"):
            return False
        return not excluded.match_file(file) and (bool(only) or included.match_file(file))

    def place(file: str) -> str | None:
        return _moved(file, forced) or ((_moved(file, moves) or file) if is_chosen(file) else None)

    return place


def _default_packages(source: Source) -> list[str]:
    name = source.import_name
    for folder in (name, f"src/{name}") if name else ():
        if source.has(folder, "__init__.py"):
            return [folder]
    if source.has(f"{name}.py"):
        return [f"{name}.py"]
    parts = (file.partition("/") for file in source.files)
    namespaces = [top for top, _, rest in parts if rest == f"{name}/__init__.py"]
    return namespaces if len(namespaces) == 1 else []


def _ignored(source: Source) -> list[str]:
    """The lines of the nearest .gitignore, the only one that Hatchling reads."""
    files = (paths.join(folder, ".gitignore") for folder in paths.ancestors(f"{source.folder}/x"))
    nearest = next(filter(source.snapshot.__contains__, files), None)
    return source.snapshot.text(nearest).splitlines() if nearest else []


def _moves(settings: Table, packages: Iterable[str]) -> list[tuple[str, str]]:
    written = settings.get("sources")
    moves = _pairs(table_of(written) or dict.fromkeys(strings(written), ""))
    return [*moves, *((package, paths.name(package)) for package in packages)]


def _moved(file: str, moves: Iterable[tuple[str, str]]) -> str | None:
    for old, new in moves:
        if paths.is_within(file, old):
            return paths.join(new, below(file, old) or "")
    return None


def _pairs(table: Table) -> list[tuple[str, str]]:
    return [(paths.join(k.strip("/")), paths.join(str(v).strip("/"))) for k, v in table.items()]


def _paths(value: object) -> list[str]:
    return [paths.join(each.strip("/")) for each in strings(value)]


@lru_cache(64)
def _spec(*patterns: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)
