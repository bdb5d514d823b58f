"""Dotted module names, and the patterns that contracts use for them."""

import re
from functools import cache


def is_inside(module: str, package: str) -> bool:
    return module == package or module.startswith(package + ".")


def parent(module: str) -> str:
    return module.rpartition(".")[0]


def matches(pattern: str, module: str) -> bool:
    """`*` stands for one name, and `**` for one or more."""
    return bool(_regex(pattern).fullmatch(module))


def covers(pattern: str, module: str) -> bool:
    """Whether the pattern matches the module or a package above it."""
    return matches(pattern, module) or matches(f"{pattern}.**", module)


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    wildcards = {"*": r"[^.]+", "**": r".+"}
    parts = (wildcards.get(part) or re.escape(part) for part in pattern.strip().split("."))
    return re.compile(r"\.".join(parts))


def ignores(entry: str, edge: tuple[str, str]) -> bool:
    """Whether an entry of `ignore_imports` matches an import."""
    importer, _, imported = entry.partition("->")
    own_top, other_top = (name.partition(".")[0] for name in edge)
    # A third party's modules may all go by its top-level name.
    spellings = [edge[1]] if own_top == other_top else [edge[1], other_top]
    return matches(importer, edge[0]) and any(matches(imported, name) for name in spellings)
