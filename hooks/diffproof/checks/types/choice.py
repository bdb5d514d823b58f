"""Which type checker answers for a file, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import get_args

from diffproof.checks.types.checker import Checker
from diffproof.checks.types.navigation import Navigation
from diffproof.checks.types.settings import ToolSettings
from diffproof.config import TypeChecker
from diffproof.git import paths
from diffproof.git.snapshot import Snapshot
from diffproof.project.layout import Layout, ToolHints

TOOLS: tuple[TypeChecker, ...] = get_args(TypeChecker)
DEFAULT: TypeChecker = "ty"
# The default has no strict mode, so it could not do what `type_checking.strict` asks.
_STRICT_DEFAULT: TypeChecker = "pyright"


@dataclass(frozen=True)
class Choice:
    tool: TypeChecker
    reason: str
    """A clause that can follow "because"."""
    is_the_projects: bool = True
    """False if the project names and configures no tool, and gets ours."""


@cache
def checker_class(tool: TypeChecker) -> type[Checker[ToolSettings]]:
    """Each tool has a folder of its name, whose `checker.py` has a class of its name."""
    return getattr(import_module(f"{__package__}.{tool}.checker"), tool.capitalize())


def navigation_class(tool: TypeChecker) -> type[Navigation]:
    """From the tool's `navigation.py`. One that has no language server gets the default's."""
    served = tool if find_spec(f"{__package__}.{tool}.navigation") else DEFAULT
    module = import_module(f"{__package__}.{served}.navigation")
    return getattr(module, f"{served.capitalize()}Navigation")


def choose(layout: Layout, path: str) -> Choice:
    """The same on every side of a change, since two tools' findings cannot be compared."""
    snapshot, path = layout.deciding_place(path)
    asked = layout.settings.for_path(path).type_checking
    if asked.tool:
        return Choice(asked.tool, "`type_checking.tool` names it")
    if configured := _configured(snapshot, paths.parent(path)):
        return configured
    if asked.strict:
        return Choice(_STRICT_DEFAULT, "`type_checking.strict` asks for its strict mode", False)
    return Choice(DEFAULT, "it is the default", False)


def choose_bundled(layout: Layout, path: str) -> Choice:
    """For notebooks and `infer`, which take only a tool that comes with us and runs no code."""
    choice = choose(layout, path)
    if checker_class(choice.tool).runs_project_code:
        return Choice(DEFAULT, f"it stands in for {choice.tool}", False)
    return choice


def choices_in_words(layout: Layout, files: Iterable[str]) -> tuple[str, ...]:
    choices = dict.fromkeys(choose(layout, path) for path in files)
    return tuple(f"Types are checked by {c.tool}, because {c.reason}." for c in choices)


def _configured(snapshot: Snapshot, folder: str) -> Choice | None:
    """The tool whose settings are nearest. Within one folder, the order of `TOOLS` decides."""
    found: list[tuple[TypeChecker, ToolSettings]] = [
        (tool, settings)
        for tool in TOOLS
        if not (kind := checker_class(tool)).runs_project_code
        if (settings := kind.settings_in(snapshot, folder)).files or settings.error
    ]
    if not found:
        return None
    tool, settings = max(found, key=lambda entry: len(entry[1].folder))
    return Choice(tool, f"{settings.files[0] if settings.files else 'the project'} configures it")


def tool_hints(snapshot: Snapshot) -> dict[str, ToolHints]:
    """What the tools' settings say about projects, by folder, whichever tool then checks them."""
    each = (checker_class(tool).hints(snapshot) for tool in reversed(TOOLS))
    return {folder: hints for by_folder in each for folder, hints in by_folder.items()}
