"""The outline of a file. Its names are not resolved, so it depends on that file's text alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

FLOW = "<flow>"
"""The part of a module that decides which of its names are defined and exported at all."""
FIELDS = "<fields>"
"""The part of a class that may be turned into a constructor, keys or enum members."""
RESULT = "()"
"""Ends the name of the part from which an unannotated function's return type is inferred."""
REACH = "?"
"""Ends the name of a part that decides whether, and knowing what, a type checker gets to where a
name is bound. With `#` and a number before it, the part is one statement on that way."""
CONSTRUCTORS = ("__init__", "__new__")
_ENUM_HOOKS = ("_generate_next_value_", "_ignore_", "_missing_", "_name_", "_value_")


class Part(NamedTuple):
    """The source that determines what users of one name can see."""

    digest: str
    line: int
    values: Sequence[str]
    """The module's names that it mentions in expressions."""
    types: Sequence[str]
    """Those that it mentions as annotations or bases, and so cannot call."""
    attributes: Sequence[str]


class ClassOutline(NamedTuple):
    bases: Sequence[str]
    members: Sequence[str]
    demanded: Sequence[str]
    """Members that other classes must supply: the abstract ones, or all of a protocol's."""


class Outline(NamedTuple):
    parts: dict[str, Part]
    """By qualified name."""
    classes: dict[str, ClassOutline]
    imports: dict[str, list[tuple[str, int, str | None]]]
    """For each name, the module, level and member that it is bound to, in any scope."""
    loads: Sequence[tuple[str, int]]
    """Every module that is named in an import."""
    stars: Sequence[tuple[str, int]]
    starred: Sequence[str]
    """The names that a star import may have to supply."""
    merged: Sequence[str]
    """Names in the bases of classes that have several."""
    attributes: Sequence[str]
    """Every member that the file mentions or overrides."""
    readable: bool = True

    @classmethod
    def restored(cls, stored: list[Any]) -> "Outline":
        parts, classes, *rest = stored
        return cls(
            {name: Part(*row) for name, row in parts.items()},
            {name: ClassOutline(*row) for name, row in classes.items()},
            *rest,
        )


EMPTY = Outline({}, {}, {}, (), (), (), (), ())
UNREADABLE = EMPTY._replace(readable=False)


def is_special(name: str) -> bool:
    """Whether a member can take effect without being mentioned."""
    is_dunder = name.startswith("__") and name.endswith("__")
    return is_dunder or name.startswith("<") or name in _ENUM_HOOKS


def spoken(part: str) -> str:
    """A part's name, for people."""
    if part == FLOW:
        return "what is defined and exported"
    if part.endswith(REACH):
        name, is_statement, _ = part.removesuffix(REACH).partition("#")
        if is_statement:
            return f"the code of {name.removesuffix('.') or 'the module'}"
        return f"what leads up to {spoken(name)}"
    if part.endswith(FIELDS):
        return f"the fields of {part.rpartition('.')[0]}"
    return f"the result of {part}" if part.endswith(RESULT) else part


def spoken_place(path: str, part: str) -> str:
    return f"{spoken(part)} in {path}" if part else path


def changed_parts(old: Outline, new: Outline) -> list[str]:
    before, after = ({name: part.digest for name, part in one.parts.items()} for one in (old, new))
    return sorted({name for name, _ in before.items() ^ after.items()})
