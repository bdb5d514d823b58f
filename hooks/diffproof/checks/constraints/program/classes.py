"""The repository's classes: their ancestors, their members, and how far they can be trusted."""

import ast
import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import pydantic

from diffproof.checks.constraints.library import classes as library
from diffproof.checks.constraints.program.names import Names, is_stub
from diffproof.checks.constraints.solver.types import Kind
from diffproof.semantic.classes import PYDANTIC_MODELS
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.scopes import Binding

Flavour = Literal["plain", "dataclass", "pydantic", "namedtuple", "enum", "structural"]


class _SQLModel(pydantic.BaseModel, defer_build=True):
    """Stands for the real one, with the names that it adds."""

    metadata: ClassVar[object] = None
    sqlmodel_update: ClassVar[object] = None
    __tablename__ = ""


_DATACLASSES: dict[str, Flavour] = {
    "dataclasses.dataclass": "dataclass",
    "pydantic.dataclasses.dataclass": "pydantic",
}
_INERT_DECORATORS = (*_DATACLASSES, "typing.final", "enum.unique", "typing.runtime_checkable")
_INERT_BASES = ("builtins.object", "abc.ABC", "typing.Generic")
_FLAVOURS: dict[str, tuple[Flavour, type]] = {
    **dict.fromkeys(
        set(PYDANTIC_MODELS) - {"pydantic.RootModel"}, ("pydantic", pydantic.BaseModel)
    ),
    "sqlmodel.SQLModel": ("pydantic", _SQLModel),
    "typing.NamedTuple": ("namedtuple", tuple),
    "enum.Enum": ("enum", enum.Enum),
    "typing.Protocol": ("structural", object),
    "typing.TypedDict": ("structural", object),
}
_VALIDATING = re.compile(r"validate_assignment\W+True")
_RECLASSING = re.compile(r"\.__class__\s*=[^=]")
_SERIALISING = re.compile(r"(?i)serializ|exclude|alias")
_SET_ON_CLASS = re.compile(r"\bcls\.(\w+)\b(?=[^\n(]*=)")
_DYNAMIC = re.compile(r"\b(setattr|vars)\(|__(dict|getattr|getattribute|setattr)__|\bextra\s*=")


def telling_words(text: str) -> object:
    """All that `Class` concludes from the text of a class, rather than from its syntax."""
    patterns = _VALIDATING, _RECLASSING, _SERIALISING, _DYNAMIC
    return [bool(one.search(text)) for one in patterns], set(_SET_ON_CLASS.findall(text))


@dataclass(frozen=True, eq=False)
class Foreign:
    """An ancestor that cannot be read, and so may have anything."""


class Class:
    def __init__(self, path: str, node: ast.ClassDef, classes: "Classes") -> None:
        self.path = path
        self.node = node
        self.name = node.name
        self.scope = classes.names.index.scopes(path).opened_by[node]
        self.flavour: Flavour = "plain"
        self.order: list[Ancestor] = [self]
        """Its method resolution order."""
        self.magical = False
        """A decorator, a metaclass or `__new__` may have made anything of it."""
        self._classes = classes
        self._suppliers: dict[tuple[str, Class | None], Ancestor | None] = {}

    def __repr__(self) -> str:
        return self.name

    def inherit(self) -> None:
        outer = self.scope.parent or self.scope
        names = self._classes.names
        bases = [base for node in self.node.bases for base in self._base(node)]
        # SQLModel does not validate a table's rows.
        if self.flavour == "pydantic" and any(k.arg == "table" for k in self.node.keywords):
            self.flavour, bases = "plain", list[Ancestor]([Foreign()])
        self.order = [self, *_linearised(bases)]
        decorators = [
            names.external(self.path, outer, node.func if isinstance(node, ast.Call) else node)
            for node in self.node.decorator_list
        ]
        for name in _DATACLASSES.keys() & decorators:
            self.flavour = _DATACLASSES[name]
        metaclasses = (k.value for k in self.node.keywords if k.arg == "metaclass")
        self.magical = (
            any(name not in _INERT_DECORATORS for name in decorators)
            or any(names.external(self.path, outer, one) != "abc.ABCMeta" for one in metaclasses)
            or not self.scope.bindings.keys().isdisjoint(("__new__", "__init_subclass__"))
            or _RECLASSING.search(self.text) is not None
            or any(isinstance(base, Class) and base.magical for base in bases)
        )

    @cached_property
    def lineage(self) -> "list[Class]":
        return [one for one in self.order if isinstance(one, Class)]

    @cached_property
    def is_readable(self) -> bool:
        return not self.magical and not any(isinstance(one, Foreign) for one in self.order)

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether its code sets or serves attributes by computed names."""
        return any(_DYNAMIC.search(one.text) for one in self.lineage)

    @cached_property
    def compares_by_value(self) -> bool:
        """Such a dataclass cannot be hashed."""
        is_plain = self.flavour == "dataclass" and self.is_readable and not self._options
        return is_plain and self.find("__hash__") is object

    @cached_property
    def validates_assignments(self) -> bool:
        texts = (one.text for one in self.lineage)
        return self.flavour == "pydantic" and any(map(_VALIDATING.search, texts))

    @cached_property
    def is_frozen(self) -> bool:
        decorators = [one for one in self.node.decorator_list if isinstance(one, ast.Call)]
        keywords = [*self.node.keywords, *(k for one in decorators for k in one.keywords)]
        is_declared = any(ast.unparse(one) == "frozen=True" for one in keywords)
        return self.is_readable and (is_declared or self.flavour == "namedtuple")

    @cached_property
    def is_ordered(self) -> bool:
        return "order" in self._options

    @cached_property
    def has_plain_constructor(self) -> bool:
        """For a record: whether its constructor does just what its fields and validators say."""
        hook = self.find("__post_init__")
        is_hook_called = not isinstance(hook, Class) or any(
            one.node.decorator_list for one in self.lineage[: self.lineage.index(hook) + 1]
        )
        is_storing = isinstance(self.find("__setattr__"), Class)
        return (
            self.is_readable and is_hook_called and not is_storing and "init" not in self._options
        )

    @cached_property
    def has_plain_dump(self) -> bool:
        return not any(_SERIALISING.search(one.text) for one in self.lineage)

    @cached_property
    def _options(self) -> set[str | None]:
        decorators = (node for one in self.lineage for node in one.node.decorator_list)
        return {k.arg for node in decorators if isinstance(node, ast.Call) for k in node.keywords}

    @cached_property
    def text(self) -> str:
        lines = self._classes.names.index.module(self.path).lines
        return "\n".join(lines[self.node.lineno - 1 : self.node.end_lineno])

    @cached_property
    def kind(self) -> Kind:
        above = (one for one in self.order[1:] if not isinstance(one, Foreign))
        kinds = (one.kind if isinstance(one, Class) else library.kind_of(one) for one in above)
        kind = Kind(self.name, lambda name: self.find(name) is not None, frozenset(kinds))
        self._classes.by_kind[kind] = self
        return kind

    def find(self, name: str, after: "Class | None" = None) -> "Ancestor | None":
        """The ancestor that supplies a member. `after` is where `super()` starts."""
        if (name, after) not in self._suppliers:
            order = self.order[self.order.index(after) + 1 if after else 0 :]
            suppliers = (one for one in (*order, object) if _supplies(one, name))
            self._suppliers[name, after] = next(suppliers, None)
        return self._suppliers[name, after]

    def bindings(self, name: str) -> list[Binding]:
        return [one for one in self.scope.bindings.get(name, ()) if not is_stub(one)]

    def assignments(self, name: str) -> "list[tuple[Class, Binding]]":
        """Where methods assign the attribute."""
        found = ((one, one.scope.instance_attributes.get(name, ())) for one in self.lineage)
        return [(owner, binding) for owner, bindings in found for binding in bindings]

    def is_set_on_class(self, name: str) -> bool:
        return self.is_dynamic or any(
            name in _SET_ON_CLASS.findall(one.text) for one in self.lineage
        )

    def mentions(self, name: str) -> bool:
        return name in self.scope.bindings or name in self.scope.instance_attributes

    def inherits(self, other: "Class | type") -> bool:
        if isinstance(other, Class):
            return other in self.order
        real = (one for one in self.order if isinstance(one, type))
        return other is object or any(issubclass(one, other) for one in real)

    def _base(self, node: ast.expr) -> "Iterator[Ancestor]":
        node = node.value if isinstance(node, ast.Subscript) else node
        target = self._classes.names.of(self.path, self.scope.parent or self.scope, node)
        name = target.name if isinstance(target, External) else ""
        real = library.named(name)
        if (base := self._classes.named_by(target)) and base is not self:
            self.flavour = self.flavour if base.flavour in ("plain", "structural") else base.flavour
            yield Foreign() if base.flavour == "structural" else base
        elif name in _FLAVOURS:
            self.flavour, real = _FLAVOURS[name]
            yield real
        elif real and (issubclass(real, BaseException) or real.__module__ == "collections.abc"):
            yield real
        elif name not in _INERT_BASES:
            yield Foreign()


Ancestor = Class | Foreign | type


class Classes:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.by_kind: dict[Kind, Class] = {}
        self._known: dict[ast.ClassDef, Class] = {}

    def at(self, path: str, node: ast.ClassDef) -> Class:
        if node not in self._known:
            self._known[node] = Class(path, node, self)
            self._known[node].inherit()
        return self._known[node]

    def named_by(self, target: object) -> Class | None:
        if isinstance(target, Symbol) and isinstance(target.binding.node, ast.ClassDef):
            return self.at(target.path, target.binding.node)
        return None


def _supplies(ancestor: Ancestor, name: str) -> bool:
    if isinstance(ancestor, Class):
        return bool(ancestor.bindings(name))
    if isinstance(ancestor, Foreign):
        return True
    if name in vars(object):
        return ancestor is object or getattr(ancestor, name) is not getattr(object, name)
    return library.has(ancestor, name)


def _linearised(bases: list[Ancestor]) -> list[Ancestor]:
    """C3, as Python does it."""
    queues = [list(base.order) if isinstance(base, Class) else [base] for base in bases]
    queues.append(list(bases))
    order: list[Ancestor] = []
    while queues := [queue for queue in queues if queue]:
        heads = (queue[0] for queue in queues)
        head = next((one for one in heads if all(one not in q[1:] for q in queues)), None)
        if head is None:
            return [Foreign()]
        order.append(head)
        queues = [queue[1:] if queue[0] is head else queue for queue in queues]
    return order
