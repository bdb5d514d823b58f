"""Annotations, with the bounds that pydantic and `annotated_types` put on them."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.checks.constraints.library import classes as library
from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.checks.constraints.program.names import Literal, is_static
from diffproof.checks.constraints.solver.terms import NO_LIMITS, Limits
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.module import quiet_parser
from diffproof.semantic.scopes import Binding, Scope

_DEEPEST = 12
_ALIASES: dict[str, type] = {
    **{f"typing.{one.__name__.title()}": one for one in (list, dict, set, tuple)},
    "typing.FrozenSet": frozenset,
    "pathlib.Path": library.Path,
}
_COLLECTIONS = ("Iterable", "Iterator", "Sequence", "Collection", "MutableSequence", "Generator")
_WRAPPERS = ("typing.Final", "typing.Required", "typing.NotRequired")
_SIGNS = {
    "Positive": Limits(gt=0),
    "Negative": Limits(lt=0),
    "NonNegative": Limits(ge=0),
    "NonPositive": Limits(le=0),
}
_SIGNED = {
    f"pydantic.{sign}{cls.__name__.title()}": (cls, limits)
    for sign, limits in _SIGNS.items()
    for cls in (int, float)
}
_CONSTRAINED = {f"pydantic.con{cls.__name__}": cls for cls in (int, float, str, bytes, list, set)}
_FIELDS = (
    "pydantic.Field",
    "pydantic.fields.Field",
    "pydantic.StringConstraints",
    "sqlmodel.Field",
)
_MARKERS = {
    "annotated_types.Ge": ("ge",),
    "annotated_types.Gt": ("gt",),
    "annotated_types.Le": ("le",),
    "annotated_types.Lt": ("lt",),
    "annotated_types.MultipleOf": ("multiple_of",),
    "annotated_types.MinLen": ("min_length",),
    "annotated_types.MaxLen": ("max_length",),
    "annotated_types.Len": ("min_length", "max_length"),
    "annotated_types.Interval": (),
}
_LENGTHS = {"min_length": "ge", "min_items": "ge", "max_length": "le", "max_items": "le"}
_ALTERING = ("pattern", "regex", "strip_whitespace")


@dataclass(frozen=True)
class Declared:
    cls: type | Class | None = None
    """None where any value may stand, or only the elements are known."""
    arguments: "tuple[Declared, ...]" = ()
    fixed: bool = False
    options: "tuple[Declared, ...]" = ()
    """For a union."""
    literals: tuple[Literal, ...] = ()
    limits: Limits = NO_LIMITS
    lengths: Limits = NO_LIMITS
    variable: str = ""
    """The name of a type variable."""
    vetted: bool = False
    """Code or bounds that we cannot read also have a say in its values."""

    @cached_property
    def is_bounded(self) -> bool:
        return bool(self.limits or self.lengths)

    @cached_property
    def holds_bounds(self) -> bool:
        return self.is_bounded or any(one.holds_bounds for one in (*self.options, *self.arguments))

    @cached_property
    def is_generic(self) -> bool:
        return bool(self.variable) or any(
            one.is_generic for one in (*self.options, *self.arguments)
        )

    @property
    def alternatives(self) -> "tuple[Declared, ...]":
        return self.options or (self,)

    def argument(self, position: int) -> "Declared":
        return self.arguments[position] if position < len(self.arguments) else ANY


ANY = Declared()


class Declarations:
    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self._names = classes.names

    def read(self, path: str, scope: Scope, node: ast.expr | None) -> Declared:
        if node is None:
            return ANY
        return self._names.reads.remembered((scope, node), lambda: self._read(path, scope, node, 0))

    def is_field(self, path: str, scope: Scope, node: ast.expr | None) -> bool:
        return (
            isinstance(node, ast.Call) and self._names.external(path, scope, node.func) in _FIELDS
        )

    def bounded(self, declared: Declared, path: str, scope: Scope, marker: ast.expr) -> Declared:
        """With the bounds of `Field(...)` or the like. A later bound replaces an earlier one."""
        if declared.options:
            options = tuple(self.bounded(one, path, scope, marker) for one in declared.options)
            return replace(declared, options=options)
        if isinstance(marker, ast.Constant) or declared.cls is library.NoneType:
            return declared
        name = (
            self._names.external(path, scope, marker.func) if isinstance(marker, ast.Call) else ""
        )
        if not isinstance(marker, ast.Call) or name not in (*_FIELDS, *_MARKERS, *_CONSTRAINED):
            return replace(declared, vetted=True)
        given = dict(zip(_MARKERS.get(name, ()), marker.args, strict=False))
        for key, node in (given | {k.arg: k.value for k in marker.keywords}).items():
            if key is None or key in _ALTERING:
                declared = replace(declared, vetted=True)
            elif key in _LENGTHS or key in vars(declared.limits):
                limit = self._names.number(path, scope, node)
                if key in _LENGTHS:
                    lengths = replace(declared.lengths, **{_LENGTHS[key]: limit})
                    declared = replace(declared, lengths=lengths)
                else:
                    declared = replace(declared, limits=replace(declared.limits, **{key: limit}))
                declared = replace(declared, vetted=declared.vetted or limit is None)
        return declared

    def _read(self, path: str, scope: Scope, node: ast.expr, depth: int) -> Declared:
        def inner(part: ast.expr) -> Declared:
            return self._read(path, scope, part, depth + 1)

        match node:
            case _ if depth > _DEEPEST:
                return ANY
            case ast.Constant(None):
                return Declared(library.NoneType)
            case ast.Constant(str(text)):
                with quiet_parser(), suppress(SyntaxError, ValueError):
                    node = ast.parse(text.strip(), mode="eval").body
                return ANY if isinstance(node, ast.Constant) else inner(node)
            case ast.BinOp(left, ast.BitOr(), right):
                return _union([inner(left), inner(right)])
            case ast.Call(func) if cls := _CONSTRAINED.get(self._names.external(path, scope, func)):
                arguments = tuple(map(inner, node.args[:1]))
                return self.bounded(Declared(cls, arguments), path, scope, node)
            case ast.Subscript(generic, index):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                name = self._names.external(path, scope, generic)
                if name == "typing.Annotated" and parts:
                    declared = inner(parts[0])
                    for marker in parts[1:]:
                        declared = self.bounded(declared, path, scope, marker)
                    return declared
                if name == "typing.Literal":
                    return self._literals(path, scope, parts)
                return _applied(name, inner(generic), parts, list(map(inner, parts)))
            case _:
                return self._named(path, scope, node, depth)

    def _named(self, path: str, scope: Scope, node: ast.expr, depth: int) -> Declared:
        match target := self._names.of(path, scope, node):
            case External(name) if name in _SIGNED:
                return Declared(_SIGNED[name][0], limits=_SIGNED[name][1])
            case External(name):
                cls = _ALIASES.get(name) or library.named(name)
                return Declared(cls) if cls in library.MODELLED else ANY
            case Symbol(_, Binding(name, value=ast.Call(ast.Name("TypeVar")))):
                return Declared(variable=name)
            case Symbol(home, Binding(value=ast.expr() as value) as alias) if is_static(alias):
                return self._read(home, alias.scope, value, depth + 3)
            case _:
                cls = self._classes.named_by(target)
                return Declared(cls) if cls and cls.flavour != "structural" else ANY

    def _literals(self, path: str, scope: Scope, parts: list[ast.expr]) -> Declared:
        literals: list[Literal] = []
        for part in parts:
            if isinstance(part, ast.Constant) and isinstance(part.value, Literal):
                literals.append(part.value)
            elif (number := self._names.number(path, scope, part)) is not None:
                literals.append(number)
        numbers = sorted(one for one in literals if type(one) is int)
        if len(numbers) == len(parts) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1)):
            return Declared(int, limits=Limits(ge=numbers[0], le=numbers[-1]))
        return Declared(literals=tuple(literals)) if len(literals) == len(parts) else ANY


def _applied(name: str, base: Declared, nodes: list[ast.expr], parts: list[Declared]) -> Declared:
    module, _, last = name.rpartition(".")
    if name == "typing.Optional":
        return _union([*parts, Declared(library.NoneType)])
    if name == "typing.Union":
        return _union(parts)
    if name in _WRAPPERS and parts:
        return parts[0]
    if module in ("typing", "collections.abc") and last in _COLLECTIONS:
        return Declared(None, tuple(parts[:1]))
    if base.cls is tuple:
        open_ended = any(isinstance(n, ast.Constant) and n.value is ... for n in nodes)
        if any(isinstance(node, ast.Starred) or "Unpack" in ast.dump(node) for node in nodes):
            return base
        return Declared(tuple, tuple(parts[:1] if open_ended else parts), fixed=not open_ended)
    return replace(base, arguments=tuple(parts)) if isinstance(base.cls, type) else base


def _union(parts: list[Declared]) -> Declared:
    options = tuple(dict.fromkeys(one for part in parts for one in part.alternatives))
    return options[0] if len(options) == 1 else Declared(options=options)
