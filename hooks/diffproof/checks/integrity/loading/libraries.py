"""What the standard library and installed packages import as they load."""

import os
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from diffproof.checks.integrity.loading.steps import IMPORTS, Step, read_steps
from diffproof.project.environment import Environment
from diffproof.semantic.import_graph import spread
from diffproof.semantic.library import LibraryFinder, read_installed
from diffproof.semantic.scopes import Imported

_MOST_FILES = 300


class Libraries:
    def __init__(self, environment: Environment) -> None:
        """Our own standard library stands in for the project's."""
        self._finder = LibraryFinder(
            [Path(sysconfig.get_path("stdlib")), *environment.site_packages]
        )
        self.imports = cache(self._imports)

    def _imports(self, module: str, wanted: str) -> bool:
        """Whether importing a module surely imports this top-level name."""
        starts = self._files("", Step("import", source=module))
        return any(
            not step.level and step.source.partition(".")[0] == wanted
            for file in spread(self._loaded_by, starts, most=_MOST_FILES)
            for step in _sure_imports(file)
        )

    def _loaded_by(self, file: str) -> Iterator[str]:
        return (other for step in _sure_imports(file) for other in self._files(file, step))

    def _files(self, importer: str, step: Step) -> list[str]:
        member = step.member if step.kind == "from" else ""
        name = ".".join(filter(None, [step.source, member]))
        trail = self._finder.trail(importer, Imported(name, step.level))
        return [each.file for each in trail if each.file and each.file.endswith(".py")]


def _sure_imports(file: str) -> Iterable[Step]:
    return _read(file, os.stat(file).st_mtime_ns)


@lru_cache(4 * _MOST_FILES)
def _read(file: str, version: int) -> Iterable[Step]:
    return [step for step in read_steps(read_installed(file)) if step.kind in IMPORTS]
