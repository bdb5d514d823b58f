"""What the rest of the repository may do to a name. Searched by name, so it errs towards "may"."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.source.syntax_tree import last_name, statements

_STORE = re.compile(r"\.(?<!\bself\.)(\w+)\s*(?:[-+*/|&]?=(?!=)|,[\w., ]*=(?!=))")
_SETATTR = re.compile(r"(?:setattr|patch\.object)\([^,()]+,\s*[\"'](\w+)")
_CHANGE = r"(?:\[.*\]\s*\W?=(?!=)|\s*[+|]=|\.(?:append|extend|insert|add|update|setdefault|pop)\()"
_LONGEST_NAME = 60
_BASES = re.compile(r"class\s+\w+(?:\[[^\]]*\])?\s*\(([^:]*)")


class Survey:
    def __init__(self, classes: Classes, sources: Sequence[str]) -> None:
        self._classes = classes
        self._index = classes.names.index
        self._sources = sources
        self._descendants: dict[Class, list[Class]] = {}
        self._changed: dict[str, bool] = {}
        self._children: dict[str, list[tuple[str, ast.ClassDef]]] = {}

    def is_set_from_outside(self, attribute: str) -> bool:
        """Whether any code assigns an attribute of this name other than through `self`."""
        return attribute in self._stored

    def is_given(self, cls: Class, attribute: str) -> bool:
        """Whether any code adds the attribute to the class after its definition."""
        return cls.name in self._stored.get(attribute, ())

    def is_configured(self, cls: Class) -> bool:
        """Whether any code sets attributes of this class by computed names."""
        return cls.name in self._configured

    def is_changed_elsewhere(self, name: str) -> bool:
        """Whether any file changes a container of this name."""
        if name not in self._changed:
            pattern = re.compile(re.escape(name) + _CHANGE)
            texts = (self._texts[path] for path in self.files_naming(name))
            self._changed[name] = any(map(pattern.search, texts))
        return self._changed[name]

    def descendants(self, cls: Class) -> list[Class]:
        if cls not in self._descendants:
            self._descendants[cls] = []  # Ends a cycle of bases.
            near = (self._classes.at(path, node) for path, node in self._with_base(cls.name))
            children = [one for one in near if one is not cls and cls in one.order]
            below = (one for child in children for one in (child, *self.descendants(child)))
            self._descendants[cls] = list(dict.fromkeys(below))
        return self._descendants[cls]

    def is_redefined_below(self, cls: Class, name: str) -> bool:
        """Whether a subclass, or a class that one mixes in, has a member of this name."""
        return any(
            not one.is_readable or any(a.mentions(name) for a in one.lineage if a not in cls.order)
            for one in self.descendants(cls)
        )

    def files_naming(self, name: str) -> Iterator[str]:
        return (path for path, text in self._texts.items() if name in text)

    def _with_base(self, name: str) -> list[tuple[str, ast.ClassDef]]:
        if name not in self._children:
            trees = ((path, self._index.module(path).tree) for path in self._bases.get(name, ()))
            self._children[name] = [
                (path, node)
                for path, tree in trees
                for node in (statements(tree) if tree else ())
                if isinstance(node, ast.ClassDef)
                if name in map(_base_name, node.bases)
            ]
        return self._children[name]

    @cached_property
    def _bases(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = defaultdict(list)
        for path, text in self._texts.items():
            listed = " ".join(_BASES.findall(text))
            for name in set(re.findall(r"\w+", listed)):
                files[name].append(path)
        return files

    @cached_property
    def _configured(self) -> set[str]:
        texts = (self._texts[path] for path in self.files_naming("setattr("))
        return {name for text in texts for name in re.findall(r"setattr\((\w+),", text)}

    @cached_property
    def _stored(self) -> dict[str, set[str]]:
        """For each attribute that is assigned, the last name before its dot."""
        owners: dict[str, set[str]] = defaultdict(set)
        for text in self._texts.values():
            for found in _STORE.finditer(text):
                before = text[max(0, found.start() - _LONGEST_NAME) : found.start()]
                owners[found[1]].add(re.split(r"\W", before)[-1])
            for name in _SETATTR.findall(text):
                owners[name].add("")
        return owners

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: self._index.module(path).text for path in self._sources}


def _base_name(base: ast.expr) -> str:
    return last_name(base.value if isinstance(base, ast.Subscript) else base)
