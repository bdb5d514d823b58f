"""Programs held in memory, for the tests of the constraint check that need no repository."""

import textwrap

from diffproof.checks.constraints.analysis import Analysis
from diffproof.semantic.index import Index
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Finder, Location


class _Files(Finder):
    def __init__(self, files):
        super().__init__()
        self._files = files

    def _top_level(self, importer, name):
        return self.child(Location(None, ("",)), name)

    def _is_file(self, path):
        return path in self._files

    def _is_namespace(self, folder, name):
        return any(path.startswith(f"{folder}/{name}/".lstrip("/")) for path in self._files)


def analyse(files):
    if isinstance(files, str):
        files = {"app.py": textwrap.dedent(files)}
    index = Index(lambda path: Module(path, files.get(path, "")), _Files(files))
    return Analysis(index, list(files)), list(files)


def alarms(files):
    analysis, paths = analyse(files)
    entries = [(path, entry) for path in paths for entry in analysis.entries(path)]
    return [alarm for path, entry in entries for alarm in analysis.alarms(path, entry)]
