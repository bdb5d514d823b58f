"""What of the standard library an annotation can import and evaluate, by Python version."""

import collections.abc
import typing

from diffproof.project.manifest import PythonVersion

UNION_OPERATOR: PythonVersion = (3, 10)
GENERIC_BUILTINS: PythonVersion = (3, 9)

# On every platform, cheap to import, and their classes are classes, unlike `threading.Lock`.
_DEPENDABLE_MODULES = {
    *("argparse", "builtins", "collections", "collections.abc", "datetime", "decimal", "enum"),
    *("fractions", "io", "logging", "numbers", "os", "pathlib", "re", "typing", "uuid"),
}
_ABSTRACT = {name: name for name in dir(collections.abc) if name[0] != "_" and name in dir(typing)}
_ABSTRACT["Set"] = "AbstractSet"

TYPING_ALIASES = {
    **{f"collections.abc.{name}": alias for name, alias in _ABSTRACT.items()},
    "builtins.dict": "Dict",
    "builtins.frozenset": "FrozenSet",
    "builtins.list": "List",
    "builtins.set": "Set",
    "builtins.tuple": "Tuple",
    "builtins.type": "Type",
    "collections.ChainMap": "ChainMap",
    "collections.Counter": "Counter",
    "collections.OrderedDict": "OrderedDict",
    "collections.defaultdict": "DefaultDict",
    "collections.deque": "Deque",
    "re.Match": "Match",
    "re.Pattern": "Pattern",
}
"""The classes that take arguments from Python 3.9, each with the name in `typing` for before."""

_SYNONYMS = {f"collections.abc.{name}": f"typing.{alias}" for name, alias in _ABSTRACT.items()}


def is_dependable(module: str, name: str) -> bool:
    return module in _DEPENDABLE_MODULES and not name.startswith("_")


def synonyms(dotted_name: str) -> list[str]:
    """The names that are as good as this one in an annotation, itself first."""
    return [dotted_name, _SYNONYMS[dotted_name]] if dotted_name in _SYNONYMS else [dotted_name]
