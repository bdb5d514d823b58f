"""The builtin and standard classes that are modelled. The real class says what it has."""

import collections
import datetime
import decimal
import io
import logging
import pathlib
import re
import types
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from diffproof.checks.constraints.solver.types import Applied, Kind

NoneType = types.NoneType
Generator = types.GeneratorType
Path = type(pathlib.Path())
DictKeys: type = type(dict[str, str]().keys())
DictValues: type = type(dict[str, str]().values())
DictItems: type = type(dict[str, str]().items())

SEQUENCES = (list, tuple, collections.deque)
SETS = (set, frozenset)
MAPPINGS = (dict, collections.defaultdict, collections.OrderedDict, collections.Counter)
TEXTS = (str, bytes)
FILES = (io.TextIOWrapper, io.BufferedRandom)

BY_NAME: dict[str, type] = {
    "None": NoneType,
    **{one.__name__: one for one in (bool, int, float, complex, bytearray, memoryview, range)},
    **{one.__name__: one for one in (*SEQUENCES, *SETS, *MAPPINGS, *TEXTS)},
    **{one.__name__: one for one in (datetime.datetime, datetime.date, datetime.timedelta)},
    **{one.__name__: one for one in (decimal.Decimal, io.StringIO, io.BytesIO, logging.Logger)},
    **{one.__name__: one for one in FILES},
    "Path": Path,
    "Pattern": re.Pattern,
    "Match": re.Match,
}
MODELLED = frozenset(BY_NAME.values())

# The project may run on a newer Python than we do.
_ADDED_LATER: dict[type, set[str]] = {
    int: {"is_integer"},
    float: {"from_number"},
    bytearray: {"resize"},
    datetime.date: {"strptime"},
    decimal.Decimal: {"from_number"},
}
_NAMES: dict[type, str] = {NoneType: "None", Path: "Path"}
_TOO_CHANGEABLE = (Path, logging.Logger, *FILES)
_TEXT_METHODS = {*dir(str), *dir(bytes)}
_READABLE_MODULES = {
    *("abc", "builtins", "collections", "collections.abc", "datetime", "decimal", "enum", "io"),
    *("json", "numbers", "pathlib", "re", "types"),
}


@cache
def named(name: str) -> type | None:
    """The class that a dotted name stands for. Only modules of a fixed list are ever imported."""
    module, _, member = name.rpartition(".")
    if name == "pathlib.Path":
        return pathlib.Path
    module = "collections.abc" if module == "typing" else module
    found = getattr(import_module(module), member, None) if module in _READABLE_MODULES else None
    return found if isinstance(found, type) else None


@lru_cache(maxsize=4096)
def has(cls: type, name: str) -> bool:
    if any(name in vars(base) or name in _ADDED_LATER.get(base, ()) for base in cls.__mro__):
        return True
    # Such an instance has a `__dict__`, or gains methods with each release.
    is_open = cls in _TOO_CHANGEABLE or issubclass(cls, BaseException)
    return is_open and name not in _TEXT_METHODS and not name.startswith("__")


@cache
def kind_of(cls: type) -> Kind:
    yields = int if cls in (bytes, bytearray, range) else None
    kind = Kind(
        _NAMES.get(cls, cls.__name__),
        lambda name: has(cls, name),
        frozenset(map(kind_of, cls.__mro__[1:])),
        yields and kind_of(yields),
    )
    _CLASSES[kind] = cls
    return kind


_CLASSES: dict[Kind, type] = {}
class_of = _CLASSES.get


@cache
def plain(cls: type) -> Applied:
    return Applied(kind_of(cls))


def lineage(cls: type) -> Iterator[str]:
    """The names under which the signatures of its methods may stand."""
    return (kind_of(base).name for base in cls.__mro__)


SAMPLES: dict[type, Any] = {
    NoneType: None,
    **{cls: cls(1) for cls in (bool, int, float, decimal.Decimal)},
    **{cls: cls() for cls in (list, dict, set, bytes)},
    str: "a",
}
"""To try a format specification on. For these, the class alone decides whether it fits."""
