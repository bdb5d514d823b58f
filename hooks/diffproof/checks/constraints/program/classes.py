"""The repository's classes: their ancestors, their members, and how far they can be trusted."""

import ast
import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import pydantic

from diffproof.checks.constraints.library import classes as library
from diffproof.checks.constraints.program.names import Names, is_stub
from diffproof.checks.constraints.solver.types import Kind
from diffproof.semantic.classes import PYDANTIC_MODELS, bases_of, linearised
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.scopes import Binding, Scope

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
_SET_ON_CLASS = re.compile(r"\bcls\.(\w+)\b(?=[^\n(]*=)")
_DYNAMIC_WORDS = ("etattr", "vars(", "__dict__", "extra")  # Far quicker than the pattern.
_DYNAMIC = re.compile(r"\b(setattr|vars)\(|__(dict|getattr|getattribute|setattr)__|\bextra\s*=")


class Traits(NamedTuple):
    """What the body of a class says about all its members alike."""

    remakes_instances: bool
    validates_assignments: bool
    is_dynamic: bool


def traits(scope: Scope, text: str) -> Traits:
    has_hook = not scope.bindings.keys().isdisjoint(("__new__", "__init_subclass__"))
    return Traits(
        has_hook or (".__class__" in text and bool(_RECLASSING.search(text))),
        "validate_assignment" in text and bool(_VALIDATING.search(text)),
        any(word in text for word in _DYNAMIC_WORDS) and bool(_DYNAMIC.search(text)),
    )


def set_on_class(text: str) -> list[str]:
    return _SET_ON_CLASS.findall(text) if "cls." in text else []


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
        self._reads = classes.names.reads

    def __repr__(self) -> str:
        return f"{self.path}:{self.scope.qualified_name}"

    def inherit(self) -> None:
        outer = self.scope.parent or self.scope
        names = self._classes.names
        self._reads.within("name", self.path, outer, self.name)
        bases = [base for node in bases_of(self.node) for base in self._base(node)]
        # SQLModel does not validate a table's rows.
        if self.flavour == "pydantic" and any(k.arg == "table" for k in self.node.keywords):
            self.flavour, bases = "plain", list[Ancestor]([Foreign()])
        above = linearised([base.order if isinstance(base, Class) else [base] for base in bases])
        self.order = [self, *([Foreign()] if above is None else above)]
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
            or self.traits.remakes_instances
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
        return any(owner.traits.is_dynamic for owner in self.lineage)

    @property
    def compares_by_value(self) -> bool:
        """Such a dataclass cannot be hashed."""
        is_plain = self.flavour == "dataclass" and self.is_readable and not self._options
        return is_plain and self.find("__hash__") is object

    @cached_property
    def validates_assignments(self) -> bool:
        is_declared = any(owner.traits.validates_assignments for owner in self.lineage)
        return self.flavour == "pydantic" and is_declared

    @cached_property
    def is_frozen(self) -> bool:
        decorators = [one for one in self.node.decorator_list if isinstance(one, ast.Call)]
        keywords = [*self.node.keywords, *(k for one in decorators for k in one.keywords)]
        is_declared = any(ast.unparse(one) == "frozen=True" for one in keywords)
        return self.is_readable and (is_declared or self.flavour == "namedtuple")

    @cached_property
    def is_ordered(self) -> bool:
        return "order" in self._options

    @property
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
    def _options(self) -> set[str | None]:
        decorators = (node for one in self.lineage for node in one.node.decorator_list)
        return {k.arg for node in decorators if isinstance(node, ast.Call) for k in node.keywords}

    @cached_property
    def text(self) -> str:
        lines = self._classes.names.index.module(self.path).lines
        return "\n".join(lines[self.node.lineno - 1 : self.node.end_lineno])

    @cached_property
    def traits(self) -> Traits:
        return traits(self.scope, self.text)

    @cached_property
    def kind(self) -> Kind:
        above = (one for one in self.order[1:] if not isinstance(one, Foreign))
        kinds = (one.kind if isinstance(one, Class) else library.kind_of(one) for one in above)
        kind = Kind(self.name, lambda name: self.find(name) is not None, frozenset(kinds))
        self._classes.by_kind[kind] = self
        return kind

    def find(self, name: str, after: "Class | None" = None) -> "Ancestor | None":
        """The ancestor that supplies a member. `after` is where `super()` starts."""

        def look() -> Ancestor | None:
            order = self.order[self.order.index(after) + 1 if after else 0 :]
            return next((above for above in (*order, object) if _supplies(above, name)), None)

        return self._reads.remembered((self, name, after), look)

    def bindings(self, name: str) -> list[Binding]:
        self._read(name)
        return [one for one in self.scope.bindings.get(name, ()) if not is_stub(one)]

    def assignments(self, name: str) -> "list[tuple[Class, Binding]]":
        """Where methods assign the attribute."""
        holders = (owner for owner in self.lineage if owner.mentions(name))
        found = ((owner, owner.scope.instance_attributes.get(name, ())) for owner in holders)
        return [(owner, binding) for owner, bindings in found for binding in bindings]

    def is_set_on_class(self, name: str) -> bool:
        for owner in self.lineage:
            owner._read(name)
        return self.is_dynamic or any(name in set_on_class(owner.text) for owner in self.lineage)

    def mentions(self, name: str) -> bool:
        self._read(name)
        return name in self.scope.bindings or name in self.scope.instance_attributes

    def inherits(self, other: "Class | type") -> bool:
        if isinstance(other, Class):
            return other in self.order
        real = (one for one in self.order if isinstance(one, type))
        return other is object or any(issubclass(one, other) for one in real)

    def _read(self, member: str) -> None:
        self._reads.within("name", self.path, self.scope, member)

    def _base(self, node: ast.expr) -> "Iterator[Ancestor]":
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
        self._under_way: dict[ast.ClassDef, Class] = {}

    def at(self, path: str, node: ast.ClassDef) -> Class:
        """It reads the header of each ancestor. Members are read as they are asked for."""

        def read() -> Class:
            cls = self._under_way[node] = Class(path, node, self)
            try:
                cls.inherit()
            finally:
                del self._under_way[node]
            return cls

        return self._under_way.get(node) or self.names.reads.remembered(node, read)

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
