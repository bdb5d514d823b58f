"""One side's modules, as the simulated import system asks about them."""

import sys
from collections.abc import Container, Sequence
from functools import cache, partial
from itertools import takewhile

from diffproof.checks.integrity.loading.evaluation import evaluates_annotations
from diffproof.checks.integrity.loading.steps import Step, calls_of, flattened, steps_of
from diffproof.git import paths
from diffproof.process import Runner
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side


class Sources:
    def __init__(self, side: Side, runner: Runner) -> None:
        self.side = side
        self._runner = runner
        self._bound: dict[str, set[str]] = {}
        self.child = cache(side.finder.child)
        self.evaluates_annotations = cache(partial(evaluates_annotations, side))
        self.trail_to = cache(self._trail_to)

    def is_opaque(self, path: str) -> bool:
        """A stub stands for a compiled module."""
        return path.endswith(".pyi") or path not in self.side.snapshot.python_files

    def steps(self, path: str) -> Sequence[Step]:
        self._runner.checkpoint()
        return () if self.is_opaque(path) else steps_of(self.side, path)

    def call(self, path: str, name: str) -> Sequence[Step]:
        """Its own calls are followed only within its module, so that an edit has a short reach."""
        blocks = {block.name: block.inner for block in calls_of(self.side, path)}
        return _with_calls_among(blocks.get(name, ()), blocks.keys())

    def trail(self, importer: str, step: Step) -> tuple[Sequence[Location], bool]:
        """Our packages on the way to a module, and whether the module itself ends the list."""
        if not step.level and step.source.partition(".")[0] in sys.stdlib_module_names:
            return (), False
        trail = self.side.finder.trail(importer, step.imported)
        depth = bool(step.level) + (step.source.count(".") + 1 if step.source else 0)
        return trail, len(trail) == depth

    def bound(self, path: str) -> set[str]:
        """The names that a module has in the end, less those that may be submodules."""
        if path not in self._bound:
            names = self._bound[path] = set[str]()
            submodules: set[str] = set()
            for step in flattened(self.steps(path), into_classes=False):
                takes = step.kind in ("from", "star")
                trail, is_whole = self.trail(path, step) if takes else (list[Location](), False)
                if step.kind == "star" and is_whole and trail[-1].file:
                    names |= self.exported(trail[-1].file)
                elif step.name and step.kind != "set":
                    names.add(step.name)
                if trail and trail[-1].file == path:  # Perhaps compiled, or made by the build.
                    parts = [*filter(None, step.source.split(".")), step.member]
                    submodules.add(parts[len(trail) - bool(step.level)])
            names -= submodules
        return self._bound[path]

    def exported(self, path: str) -> set[str]:
        """What a star import takes from a module that has finished loading."""
        for step in self.steps(path):
            if step.kind == "exports":
                return set(step.source.split())
        return {name for name in self.bound(path) if not name.startswith("_")}

    def preludes(self, path: str) -> list[str]:
        """What pytest imports before a test."""
        folders = reversed(list(paths.ancestors(path))) if paths.is_test(path) else ()
        files = (paths.join(folder, "conftest.py") for folder in folders)
        return [file for file in files if file in self.side.snapshot.python_files]

    def _trail_to(self, path: str) -> Sequence[Location]:
        finder = self.side.finder
        trail = finder.trail(path, Imported(self.side.import_path.module_name(path)))
        if trail and trail[-1].file == path:
            return trail
        files = self.side.snapshot.python_files
        markers = (paths.join(folder, "__init__.py") for folder in paths.ancestors(path))
        above = [file for file in takewhile(files.__contains__, markers) if file != path]
        return [Location(file) for file in (*reversed(above), path)]


def _with_calls_among(steps: Sequence[Step], names: Container[str]) -> list[Step]:
    return [
        step._replace(kind="read")
        if step.kind == "call" and step.source not in names
        else step._replace(inner=_with_calls_among(step.inner, names))
        for step in steps
    ]
