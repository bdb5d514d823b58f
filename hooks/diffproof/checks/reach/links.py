"""Where an import may lead. Every tool has its own order of search, so all places count.

A module is known by its stem: its path without `.py`, `.pyi` or `/__init__`.
"""

import re
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from weakref import WeakKeyDictionary

from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.search import normalised
from diffproof.semantic.side import Side

Roots = tuple[tuple[str, tuple[str, ...]], ...]
"""The folder of each project, with its search roots."""

# By text, since most files need not be parsed at all.
_IMPORT = re.compile(
    r"(?m)(?:^|[:;])[ \t]*"
    r"(?:from[ \t]*([. \t]*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*\)|[^\n;]*)"
)
_FEW_DIFFERENCES = 30
_COMMENT = re.compile(r"#[^\n]*")


def stem_of(path: str) -> str:
    stem = path.removesuffix(".pyi").removesuffix(".py")
    return paths.parent(stem) if paths.name(stem) == "__init__" else stem


class Links:
    def __init__(self, files: Collection[str], roots: Roots) -> None:
        self._roots = dict(roots)
        self._lock = threading.Lock()
        self.files: dict[str, list[str]] = defaultdict(list)
        self.children: dict[str, set[str]] = defaultdict(set)
        self._stems: dict[tuple[str, str, int], list[str]] = {}
        self._imported = WeakKeyDictionary[Module, set[str]]()
        for path in sorted(files):
            self.files[stem := stem_of(path)].append(path)
            while stem and paths.name(stem) not in self.children[paths.parent(stem)]:
                self.children[paths.parent(stem)].add(paths.name(stem))
                stem = paths.parent(stem)
        self.files, self.children = dict(self.files), dict(self.children)

    def take_over(self, earlier: "Links") -> None:
        """Keep what was resolved for the modules that no file which came or went can concern."""
        stems = {
            s for s in {*self.files, *earlier.files} if self.files.get(s) != earlier.files.get(s)
        }
        if self._roots != earlier._roots or len(stems) > _FEW_DIFFERENCES:
            return
        if any(paths.name(stem) in ("", "__builtins__") for stem in stems):
            return
        names = {paths.name(stem).removesuffix("-stubs") for stem in stems}
        for module, files in earlier._resolved():
            is_below = any(paths.is_within(stem_of(module.path), stem) for stem in stems)
            if not is_below and not any(name in module.text for name in names):
                self._imported[module] = files

    def _resolved(self) -> list[tuple[Module, set[str]]]:
        with self._lock:
            return list(self._imported.items())

    def exists(self, stem: str) -> bool:
        return stem in self.files or stem in self.children

    def files_below(self, folder: str) -> Iterator[str]:
        for name in self.children.get(folder, ()):
            yield from self.files.get(stem := paths.join(folder, name), ())
            yield from self.files_below(stem)

    def stems(self, importer: str, module: str, level: int) -> list[str]:
        key = paths.parent(importer), module, level
        if key not in self._stems:
            self._stems[key] = list(filter(self.exists, self._places(*key)))
        return self._stems[key]

    def imported_by(self, module: Module) -> set[str]:
        """The files that a file's imports may load, the packages above them included."""
        if module not in self._imported:
            stems = {stem_of(module.path), *self.stems(module.path, "__builtins__", 0)}
            for name, level in module.fact(_imports):
                while name or level:
                    stems.update(self.stems(module.path, name, level))
                    name, level = name.rpartition(".")[0], level if name else 0
            with self._lock:
                self._imported[module] = {path for one in stems for path in self.files.get(one, ())}
        return self._imported[module]

    def _places(self, folder: str, module: str, level: int) -> Iterable[str]:
        above = [folder, *paths.ancestors(folder)]
        top, *rest = module.split(".")
        if level:
            return [paths.join(one, top, *rest) for one in above[level - 1 : level]]
        own = (root for one in above for root in self._roots.get(one, ()))
        # What is found nowhere else, pyright looks for in the importer's own folders.
        roots = [*own, *(() if top in sys.stdlib_module_names else above)]
        names = top, f"{top}-stubs"
        known = ((r, name) for r in roots for name in names if name in self.children.get(r, ()))
        return dict.fromkeys(paths.join(root, name, *rest) for root, name in known)


def imported_links(side: Side) -> Iterator[str]:
    """The symbolic links through which some import may reach code. They are not followed."""
    for link in side.snapshot.linked_code:
        name = paths.name(stem_of(link))
        loads = (load for one in side.search.modules_with(name) for load, _ in one.fact(_imports))
        if any(name in load.split(".") for load in loads):
            yield link


def _imports(module: Module) -> set[tuple[str, int]]:
    """Each module that may be meant, since `from a import b` may name one too."""
    text = _COMMENT.sub("", normalised(module.text)).replace("\\\n", " ")
    found: set[tuple[str, int]] = set()
    for dots, source, listed in _IMPORT.findall(text):
        names = [words[0] for one in listed.strip("()").split(",") if (words := one.split())]
        found.update((f"{source}.{name}".lstrip("."), dots.count(".")) for name in names)
    return found
