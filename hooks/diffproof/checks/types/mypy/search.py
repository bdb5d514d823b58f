"""Splitting files into runs of mypy, so that no file's findings depend on which others are named.

Left alone, mypy adds the folder of each named file to the search path of all, and stops if two get
the same module name. Here a file's search path follows from that file alone.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.semantic.imports import imports_of
from diffproof.semantic.side import Side


def runs_for(
    side: Side, roots: Sequence[str], files: Iterable[str]
) -> list[tuple[list[Path], list[str]]]:
    """Search paths, each with its files."""
    grouped: dict[tuple[str | None, str], list[str]] = {}
    for path in files:
        # Each script is `__main__`, and a shadowed module has the name of another file.
        has_own_name = path.endswith(paths.IMPORTABLE_SUFFIXES) and not is_shadowed(side, path)
        alone = "" if has_own_name else path
        grouped.setdefault((_own_root(side, roots, path), alone), []).append(path)
    return [
        ([outside_packages(side, root) for root in (own, *roots) if root is not None], group)
        for (own, _), group in grouped.items()
    ]


def is_shadowed(side: Side, path: str) -> bool:
    """Whether a stub or a package stands in for this module."""
    stem, dot, _ = path.rpartition(".py")
    return f"{path}i" in side.snapshot or bool(dot and is_package(side.snapshot, stem))


def outside_packages(side: Side, folder: str) -> Path:
    """Mypy names modules from the folder that it searches, which therefore cannot be a package."""
    for above in (folder, *paths.ancestors(folder)):
        if not is_package(side.snapshot, above) or not _name_of(side, above).isidentifier():
            return side.snapshot.root / above
    return side.snapshot.root.parent


def _name_of(side: Side, folder: str) -> str:
    return paths.name(folder) or side.snapshot.root.name


def _own_root(side: Side, roots: Sequence[str], path: str) -> str | None:
    """A folder that this file needs at the front of its search path."""
    root = next(f for f in paths.ancestors(path) if f in roots or not paths.name(f).isidentifier())
    beside = next((f for f in paths.ancestors(path) if not is_package(side.snapshot, f)), "")
    if len(beside) > len(root) and _imports_from(side, path, beside):
        return beside
    if root not in roots:
        return root
    top = paths.relative(path, root).partition("/")[0].partition(".")[0]
    earlier = roots[: roots.index(root)]
    return root if any(top in side.import_path.names_in(one) for one in earlier) else None


def _imports_from(side: Side, path: str, folder: str) -> bool:
    """Whether a script or test imports the modules beside it, and not their installed namesakes."""
    names = side.import_path.names_in(folder) - {paths.name(path).partition(".")[0]}
    imports = (found.imported for found in imports_of(side.index.module(path)))
    modules = (imported.module.partition(".") for imported in imports if not imported.level)
    # A plain module has no submodules, so `acme.cli` does not mean `acme/acme.py`.
    tops = {
        top
        for top, dot, _ in modules
        if not dot or paths.join(folder, top) in side.snapshot.folders
    }
    environment = side.layout.project_of(path).environment
    return any(not side.import_path.is_installed(name, environment) for name in names & tops)
