"""What the rest of the repository may do to a name. Searched by name, so it errs towards "may"."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import TypeVar

from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.semantic.module import Module
from diffproof.semantic.search import Search
from diffproof.semantic.syntax_tree import last_name

R = TypeVar("R")

_STORE = re.compile(r"\.(?<!\bself\.)(\w+)\s*(?:[-+*/|&]?=(?!=)|,[\w., ]*=(?!=))")
_SETATTR = re.compile(r"(?:setattr|patch\.object)\([^,()]+,\s*[\"'](\w+)")
_CHANGE = r"(?:\[.*\]\s*\W?=(?!=)|\s*[+|]=|\.(?:append|extend|insert|add|update|setdefault|pop)\()"
ANY_OWNER = _SET, _CHANGED = "<set>", "<changed>"
_LONGEST_NAME = 60
_BASES = re.compile(r"class\s+\w+(?:\[[^\]]*\])?\s*\(([^:]*)")


class Survey:
    def __init__(self, classes: Classes, sources: Collection[str]) -> None:
        self._classes = classes
        self._index = classes.names.index
        self._sources = sources
        self._descendants: dict[Class, list[Class]] = {}
        self._stored: dict[str, set[str]] = {}
        self._changed: dict[str, bool] = {}
        self._subclassing: dict[str, list[str]] = {}
        self._redefined: dict[tuple[Class, str], bool] = {}

    def is_set_from_outside(self, attribute: str) -> bool:
        """Whether any code assigns an attribute of this name other than through `self`."""
        return bool(self._owners(attribute))

    def is_given(self, cls: Class, attribute: str) -> bool:
        """Whether any code adds the attribute to the class after its definition."""
        return cls.name in self._owners(attribute)

    def is_configured(self, cls: Class) -> bool:
        """Whether any code sets attributes of this class by computed names."""
        return cls.name in self._configured

    def is_changed_elsewhere(self, name: str) -> bool:
        """Whether any file changes a container of this name."""
        if name not in self._changed:
            pattern = re.compile(rf"\b{re.escape(name)}{_CHANGE}")
            texts = (module.text for module in self._search.modules_with(name))
            self._changed[name] = any(map(pattern.search, texts))
        return self._changed[name]

    def descendants(self, cls: Class) -> Iterator[Class]:
        """One at a time, since each may cost a parse, and most questions end with the first few."""
        if cls in self._descendants:
            yield from self._descendants[cls]
            return
        found: dict[Class, None] = {}
        pending = [cls]
        while pending:
            parent = pending.pop()
            for path, node in self._with_base(parent.name):
                child = self._classes.at(path, node)
                if child is not cls and child not in found and parent in child.order:
                    found[child] = None
                    pending.append(child)
                    yield child
        self._descendants[cls] = list(found)

    def is_redefined_below(self, cls: Class, name: str) -> bool:
        """Whether a subclass, or a class that one mixes in, has a member of this name."""
        if (cls, name) not in self._redefined:
            self._redefined[cls, name] = any(
                not one.is_readable
                or any(a.mentions(name) for a in one.lineage if a not in cls.order)
                for one in self.descendants(cls)
            )
        return self._redefined[cls, name]

    def files_naming(self, name: str) -> Iterator[str]:
        """With `(` at the end of the name, only those that call or define it."""
        modules = self._search.modules_with(name.removesuffix("("))
        return (module.path for module in modules if name in module.text)

    def _with_base(self, name: str) -> Iterator[tuple[str, ast.ClassDef]]:
        if name not in self._subclassing:
            found = self._facts(words_in_bases, name)
            self._subclassing[name] = [path for path, words in found if name in words]
        for path in self._subclassing[name]:
            for node in self._index.scopes(path).opened_by:
                if isinstance(node, ast.ClassDef) and name in map(_base_name, node.bases):
                    yield path, node

    def _facts(self, question: Callable[[Module], R], word: str) -> Iterator[tuple[str, R]]:
        return ((one.path, one.fact(question)) for one in self._search.modules_with(word))

    def _owners(self, attribute: str) -> set[str]:
        """For an attribute that is assigned, the last names before its dot."""
        if attribute not in self._stored:
            found = self._facts(_stores, attribute)
            self._stored[attribute] = {o for _, stores in found for o in stores.get(attribute, ())}
        return self._stored[attribute]

    @cached_property
    def _configured(self) -> set[str]:
        return {name for _, names in self._facts(_configured, "setattr") for name in names}

    @cached_property
    def _search(self) -> Search:
        return self._index.search(self._sources)


def interference(module: Module) -> set[tuple[str, str]]:
    """What a survey learns from a file, subclasses aside: a class or `ANY_OWNER`, and a name."""
    stores = module.fact(_stores)
    given = ((owner, name) for name, owners in stores.items() for owner in owners)
    return {
        *((_SET, name) for name in stores),
        *((_CHANGED, name) for name in re.findall(rf"\b(\w+)(?={_CHANGE})", module.text)),
        *((owner, name) for owner, name in given if owner.lstrip("_")[:1].isupper()),
        *((owner, "setattr") for owner in module.fact(_configured)),
    }


def _stores(module: Module) -> dict[str, set[str]]:
    owners: dict[str, set[str]] = defaultdict(set)
    text = module.text
    for found in _STORE.finditer(text):
        before = text[max(0, found.start() - _LONGEST_NAME) : found.start()]
        owners[found[1]].add(re.split(r"\W", before)[-1])
    for name in _SETATTR.findall(text):
        owners[name].add("")
    return owners


def _configured(module: Module) -> set[str]:
    return set(re.findall(r"setattr\((\w+),", module.text))


def words_in_bases(module: Module) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_BASES.findall(module.text))))


def _base_name(base: ast.expr) -> str:
    return last_name(base.value if isinstance(base, ast.Subscript) else base)
