"""From values to the solver's types, and to words."""

from contextlib import AbstractContextManager

from diffproof.checks.constraints.flow.values import (
    Bound,
    Choice,
    ClassObject,
    Collection,
    Constant,
    Function,
    Instance,
    Lazy,
    Mapping,
    Native,
    NativeMethod,
    Number,
    Truth,
    Unknown,
    Value,
)
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.solver.types import ANYTHING, Applied, Kind, Type, union

TEXT = Applied(
    Kind(
        "str",
        lambda name: classes.has(str, name) or classes.has(bytes, name),
        frozenset(map(classes.kind_of, classes.TEXTS)),
    )
)
"""What `strip()` and its like give on an unknown receiver: str, or else bytes."""
FUNCTION = Applied(Kind("function", lambda name: name == "__call__" or name[:2] != "__"))
_WITH_A_CLASS = (Number, Native, Collection, Mapping, Lazy)


def class_of(value: Value) -> type | None:
    """Its builtin or standard class."""
    if isinstance(value, Constant):
        return type(value.value)
    if isinstance(value, _WITH_A_CLASS):
        return None if value.cls is AbstractContextManager else value.cls
    return bool if isinstance(value, Truth) else None


def defines(value: Value, name: str) -> bool:
    """Whether it is an instance, and a class of the repository's gives it the method."""
    return isinstance(value, Instance) and isinstance(value.cls.find(name), Class)


def is_sure(value: Value) -> bool:
    """Whether it is of just the class that it seems to be of."""
    return value.exact and not value.tested and not value.maybe_bytes


def type_of(value: Value) -> Type:
    """Without the elements of containers, which are checked one by one under their own guards."""
    if value.maybe_bytes:
        return TEXT
    if isinstance(value, Unknown):
        return value.variable if value.variable and not value.tested else ANYTHING
    if cls := class_of(value):
        return ANYTHING if value.tested else classes.plain(cls)
    match value:
        case Instance() if value.cls.is_readable and not value.tested:
            return Applied(value.cls.kind)
        case Function() | Bound() | NativeMethod():
            return FUNCTION
        case Choice(options):
            return union(type_of(one) for _, one in options)
        case _:
            return ANYTHING


def describe(value: Value) -> str:
    """Never the text of a string, which may be a secret."""
    match value:
        case Constant(None):
            return "None"
        case Instance():
            return with_article(value.cls.name)
        case ClassObject(cls):
            return f"the class {cls.name}"
        case Function() | Bound() | NativeMethod():
            return "a function"
        case _:
            cls = class_of(value)
            name = classes.kind_of(cls).name if cls else "value"
            return name if cls is bytes else with_article(name)


def with_article(name: str) -> str:
    return f"{'an' if name[0].lower() in 'aeio' else 'a'} {name}"
