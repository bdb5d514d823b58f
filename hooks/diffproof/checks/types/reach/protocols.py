"""The members that a library may demand of our classes without any of our code naming them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from diffproof.checks.types.pyright.checker import pyright_folder
from diffproof.project.environment import Environment
from diffproof.semantic.side import Side

ALWAYS_LOADED = ("builtins", "typing", "_typeshed")
_PROTOCOL = re.compile(
    r"(?m)^( *)class \w+[^(\n]*\([^:]*\bProtocol\b[^:]*:(.*\n(?:\1[ \t].*\n|\n)*)"
)
_MEMBER = re.compile(r"(?m)^ {1,4}(?:(?:async )?def (\w+)|(\w+) *:)")
_ABSTRACT = re.compile(r"@[\w.]*abstract\w+\s+(?:@.*\s+)*(?:async )?def (\w+)")
_IMPORTED = re.compile(r"(?m)^\s*(?:from|import) +(\w+)")


def demanded_by(side: Side, environment: Environment, package: str) -> list[str]:
    """Those of the package's protocols and abstract classes, and of packages that it re-exports."""
    members, below = _survey(side, environment, package)
    return [*members, *(name for one in below for name in _survey(side, environment, one)[0])]


def _survey(side: Side, environment: Environment, package: str) -> list[list[str]]:
    is_standard = package in sys.stdlib_module_names or package in ALWAYS_LOADED
    key = "protocols", package, is_standard or environment.stamp
    if stored := side.store.get(*key):
        return stored
    members: set[str] = set()
    below: set[str] = set()
    for file in _files(side, environment, package, is_standard=is_standard):
        try:
            text = file.read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
        for indent, body in _PROTOCOL.findall(text) if "Protocol" in text else ():
            lines = "\n".join(line.removeprefix(indent) for line in body.split("\n"))
            members.update(method or field for method, field in _MEMBER.findall(lines))
        members.update(_ABSTRACT.findall(text) if "abstract" in text else ())
        if file.parent.name == package:
            below.update(_IMPORTED.findall(text))
    below -= {package, *sys.stdlib_module_names}
    found = [sorted(name for name in members if not name.endswith("__")), sorted(below)]
    side.store.put(*key, answer=found)
    return found


def _files(
    side: Side, environment: Environment, package: str, *, is_standard: bool
) -> Iterator[Path]:
    typeshed = pyright_folder() / "dist" / "typeshed-fallback"
    if is_standard:
        places = [typeshed / "stdlib" / package]
    else:
        installed = side.import_path.is_installed(package, environment)
        folders = [*environment.site_packages, *side.import_path.outside_folders(environment)]
        places = [one / name for one in folders for name in (package, f"{package}-stubs")]
        places = [*places, *typeshed.glob(f"stubs/*/{package}")] if installed else []
    for place in places:
        for ending in (".py", ".pyi"):
            yield place.with_name(place.name + ending)
            yield from place.rglob(f"*{ending}")
