"""Flit ships one module or package, whole."""

from diffproof.project.backends.source import Placement, Source
from diffproof.tables import strings


def placement(source: Source) -> Placement | None:
    named = source.tool("flit", "module", "name") or source.tool("flit", "metadata", "module")
    return source.module(next(iter(strings(named)), source.import_name), ("", "src"))
