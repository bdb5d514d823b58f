"""How a file is to name a module of the repository.

`src/pk/a.py` is `pk.a` in one project and `src.pk.a` in the next. A type checker takes both, but
only one works when the program runs, so the imports that are there decide.
"""

from collections.abc import Iterable, Iterator

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.project.manifest import is_package
from diffproof.semantic.imports import imports_of
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof_bot.fix.effects.loading import stems_of


def absolute_spelling(job: Job, user: Module, path: str, replaced: str = "") -> str | None:
    """The dotted name, unless its root is in doubt. `replaced` is the name that it succeeds."""
    head, stem = job.head, paths.stem(path)
    every = {root: paths.relative(stem, root).split("/") for root in paths.ancestors(stem)}
    names = {root: parts for root, parts in every.items() if all(map(str.isidentifier, parts))}
    tops = {paths.join(root, parts[0]): root for root, parts in names.items()}
    working = {
        root
        for root, parts in names.items()
        if stem in stems_of(head.index.finder.find(user.path, Imported(".".join(parts))))
    }
    nearest = {root for root in names if not is_package(head.snapshot, root)}
    nearest = set(sorted(nearest, key=len)[-1:])

    def roots_in(modules: Iterable[Module]) -> set[str]:
        used = (top for module in modules for top in _tops_in(head, module, tops))
        return {tops[top] for top in used if top in tops}

    def evidence() -> Iterator[set[str]]:
        """The surest first."""
        sides = (head, *job.bases[:1]) if replaced else ()
        line = {top for side in sides for top in _tops(side, user.path, replaced, tops)}
        yield {tops[top] for top in line if top in tops}
        yield roots_in([user])
        others = {m for parts in names.values() for m in head.search.modules_with(parts[0])}
        tests = {other for other in others if paths.is_test(other.path)}
        if paths.is_test(user.path):
            yield roots_in(tests)
        yield roots_in(others - tests)
        # A test may reach the code by a way that the program itself does not have.
        yield roots_in(tests) & nearest
        # Nothing imports the package yet, but the file may import one beside it.
        yield nearest & {paths.parent(top) for top in (*line, *_tops_in(head, user, tops))}
        yield working

    roots = next(filter(None, evidence()), set[str]())
    return ".".join(names[roots.pop()]) if len(roots) == 1 and roots <= working else None


def relative_spelling(user: Module, path: str, level: int) -> str | None:
    """With so many dots, if the module lies below where they lead."""
    starts, stem = list(paths.ancestors(user.path))[level - 1 :], paths.stem(path)
    if not (starts and starts[0] and paths.is_within(stem, starts[0])):
        return None
    parts = stem.removeprefix(starts[0]).split("/")[1:]
    return "." * level + ".".join(parts) if all(map(str.isidentifier, parts)) else None


def _tops_in(side: Side, module: Module, likely: Iterable[str]) -> Iterator[str]:
    for found in imports_of(module):
        if not (found.imported.level or found.typing_only):
            yield from _tops(side, module.path, found.imported.module, likely)


def _tops(side: Side, importer: str, name: str, likely: Iterable[str]) -> list[str]:
    """The top-level package that an import leads to, or may once the program sets its path."""
    top = name.partition(".")[0]
    found = side.index.finder.find(importer, Imported(top))
    environment = side.layout.project_of(importer).environment
    if found or side.import_path.is_installed(top, environment):
        return stems_of(found)
    return [stem for stem in likely if paths.name(stem) == top]
