"""What the rest of the repository may do to a name. Searched by name, so it errs towards "may"."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import TypeVar

from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.checks.constraints.program.reads import Question, Read
from diffproof.semantic.classes import descendants
from diffproof.semantic.imports import named_modules
from diffproof.semantic.module import Module
from diffproof.semantic.search import Search

R = TypeVar("R")

_STORE = re.compile(r"\.(?<!\bself\.)(\w+)\s*(?:[-+*/|&]?=(?!=)|,[\w., ]*=(?!=))")
_SETATTR = re.compile(r"(?:setattr|patch\.object)\([^,()]+,\s*[\"'](\w+)")
_CHANGE = r"(?:\[.*\]\s*\W?=(?!=)|\s*[+|]=|\.(?:append|extend|insert|add|update|setdefault|pop)\()"
_LONGEST_NAME = 60


class Survey:
    def __init__(self, classes: Classes, sources: Collection[str]) -> None:
        self._classes = classes
        self._index = classes.names.index
        self._sources = sources
        self._reads = classes.names.reads
        self._descendants: dict[Class, list[Class]] = {}

    def is_set_from_outside(self, attribute: str) -> bool:
        """Whether any code assigns an attribute of this name other than through `self`."""
        return self._reads.asked(("set", "", "", attribute), lambda: any(self._owners(attribute)))

    def is_given(self, class_name: str, attribute: str) -> bool:
        """Whether any code adds the attribute to such a class after its definition."""
        return self._reads.asked(
            ("given", "", class_name, attribute),
            lambda: any(class_name in owners for owners in self._owners(attribute)),
        )

    def is_configured(self, class_name: str) -> bool:
        """Whether any code sets attributes of such a class by computed names."""
        return self._reads.asked(
            ("configured", "", class_name, ""),
            lambda: any(class_name in names for _, names in self._facts(_configured, "setattr")),
        )

    def is_changed_elsewhere(self, name: str) -> bool:
        """Whether any file changes a container of this name."""

        def look() -> bool:
            pattern = re.compile(rf"\b{re.escape(name)}{_CHANGE}")
            return any(pattern.search(module.text) for module in self._search.modules_with(name))

        return self._reads.asked(("changed", "", "", name), look)

    def is_subclassed(self, cls: Class) -> bool:
        return self._about("subclassed", cls, "", lambda: any(self.descendants(cls)))

    def is_redefined_below(self, cls: Class, name: str) -> bool:
        """Whether a subclass, or a class that one mixes in, has a member of this name."""

        def redefines(below: Class) -> bool:
            others = (owner for owner in below.lineage if owner not in cls.order)
            return not below.is_readable or any(owner.mentions(name) for owner in others)

        return self._about(
            "redefined", cls, name, lambda: any(map(redefines, self.descendants(cls)))
        )

    def mixed_in(self, cls: Class) -> list[Class | type] | None:
        """The unrelated classes that its subclasses also inherit. None if that may be any."""

        def look() -> list[Class | type] | None:
            found: dict[Class | type, None] = {}
            for below in self.descendants(cls):
                if not below.is_readable:
                    return None
                for above in below.order:
                    is_below = isinstance(above, Class) and cls in above.order
                    if isinstance(above, Class | type) and not is_below and above not in cls.order:
                        found[above] = None
            return list(found)

        return self._about("mixed in", cls, "", look)

    def may_also_be(self, cls: Class, other: Class | type) -> bool:
        """Whether an instance of some subclass may be one of an unrelated class."""
        mixed_in = self.mixed_in(cls)
        return mixed_in is None or any(
            above.inherits(other)
            if isinstance(above, Class)
            else isinstance(other, type) and issubclass(above, other)
            for above in mixed_in
        )

    def descendants(self, cls: Class) -> Iterator[Class]:
        """Most questions end with the first few, so no more are looked for than are asked for."""

        def as_heir(path: str, node: ast.ClassDef) -> Class | None:
            below = self._classes.at(path, node)
            return below if below is not cls and cls in below.order else None

        if cls in self._descendants:
            yield from self._descendants[cls]
            return
        found: list[Class] = []
        for heir in descendants(self._search, cls.name, as_heir):
            found.append(heir)
            yield heir
        self._descendants[cls] = found

    def files_naming(self, name: str) -> Iterator[str]:
        """With `(` at the end of the name, only those that call or define it."""
        modules = self._search.modules_with(name.removesuffix("("))
        return (module.path for module in modules if name in module.text)

    def _facts(self, question: Callable[[Module], R], word: str) -> Iterator[tuple[str, R]]:
        return ((one.path, one.fact(question)) for one in self._search.modules_with(word))

    def _about(self, question: Question, cls: Class, detail: str, look: Callable[[], R]) -> R:
        return self._reads.asked((question, cls.path, cls.scope.qualified_name, detail), look, cls)

    def _owners(self, attribute: str) -> Iterator[set[str]]:
        """In each file that assigns the attribute, the last names before its dot."""
        found = self._facts(_stores, attribute)
        return (stores[attribute] for _, stores in found if attribute in stores)

    @cached_property
    def _search(self) -> Search:
        return self._index.search(self._sources)


def answered_by(module: Module) -> set[Read]:
    """The questions about names to which this file alone makes the answer yes."""
    found: set[Read] = {("changed", "", "", name) for name in module.fact(_changed)}
    found.update(("configured", "", owner, "") for owner in module.fact(_configured))
    for name, owners in module.fact(_stores).items():
        found.add(("set", "", "", name))
        found.update(("given", "", owner, name) for owner in owners)
    return found


def _changed(module: Module) -> set[str]:
    return set(re.findall(rf"\b(\w++)(?={_CHANGE})", module.text))


def _stores(module: Module) -> dict[str, set[str]]:
    owners: dict[str, set[str]] = defaultdict(set)
    text = module.text
    for found in _STORE.finditer(text):
        before = text[max(0, found.start() - _LONGEST_NAME) : found.start()]
        word = re.split(r"\W", before)[-1]
        owners[found[1]].add(word if before.endswith(f".{word}") else _spelling(module, word))
    for name in _SETATTR.findall(text):
        owners[name].add("")
    return owners


def _configured(module: Module) -> set[str]:
    return {_spelling(module, word) for word in re.findall(r"setattr\((\w+),", module.text)}


def spellings(cls: Class) -> tuple[str, str]:
    """Those under which the survey may have found the class."""
    return cls.name, f"{cls.path}:{cls.name}"


def _spelling(module: Module, word: str) -> str:
    """A file's own class goes with its path, so that it says nothing of a namesake elsewhere."""
    return f"{module.path}:{word}" if word in module.fact(_own_classes) else word


def _own_classes(module: Module) -> set[str]:
    imported = {name.rpartition(".")[2] for name, _ in module.fact(named_modules)}
    return set(re.findall(r"(?m)^class (\w+)", module.text)) - imported
