"""How a function or a class may be called, and which of those calls a new version refuses."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from diffproof.checks.integrity.api.inheritance import MARKER_BASES, decorators_of
from diffproof.semantic.classes import PYDANTIC_MODELS, Ancestry, Class, bases_of
from diffproof.semantic.scopes import defaults
from diffproof.semantic.syntax_tree import Function, last_name

Kind = Literal["positional", "either", "keyword", "*", "**"]
PROPERTIES = {"property", "cached_property", "abstractproperty", "classproperty"}
_TAKE_KEYWORDS = ("__init__", "__new__", "__call__")
_MAKE_FIELDS = {"dataclass", "define", "frozen", "mutable"}
_TRANSPARENT = {
    *("abstractmethod", "asynccontextmanager", "cache", "classmethod", "contextmanager"),
    *("deprecated", "final", "lru_cache", "override", "staticmethod", "total_ordering"),
}
# A framework, and not the user, supplies the arguments of what these decorate.
_CALLED_FOR_THE_USER = re.compile(
    "command|group|option|argument|fixture|hookimpl|route|receiver|validator|pass_"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    is_required: bool = False


Signature = Sequence[Parameter]


class Refusal(NamedTuple):
    parameter: str
    """The old parameter that it is about, or "" for a new one."""
    text: str


def implementation(nodes: Sequence[ast.AST]) -> Function | None:
    """None if the name is bound in several ways, or has nothing but overloads."""
    real = [node for node in nodes if "overload" not in decorators_of(node)]
    return real[0] if len(real) == 1 and isinstance(real[0], Function) else None


def signature_of(function: Function, *, is_method: bool) -> Signature:
    given, optional = function.args, defaults(function.args)
    groups: list[tuple[Kind, Sequence[ast.arg | None]]] = [
        ("positional", given.posonlyargs),
        ("either", given.args),
        ("*", [given.vararg]),
        ("keyword", given.kwonlyargs),
        ("**", [given.kwarg]),
    ]
    found: list[Parameter] = []
    is_operation = function.name.startswith("__") and function.name not in _TAKE_KEYWORDS
    for kind, nodes in groups:
        for node in filter(None, nodes):
            is_unnamed = kind == "either" and (is_operation or node.arg.startswith("__"))
            is_required = node.arg not in optional and "*" not in kind
            found.append(Parameter(node.arg, "positional" if is_unnamed else kind, is_required))
    has_receiver = is_method and "staticmethod" not in decorators_of(function)
    return found[1:] if has_receiver and _by_position(found) else found


def may_be_adapted(old: ast.AST | None, new: ast.AST | None) -> bool:
    """Whether a decorator may hide the signature, as one does that accepts a former keyword."""
    before, after = (set(decorators_of(node) if node else ()) for node in (old, new))
    return bool((before ^ after) - _TRANSPARENT) or any(map(_CALLED_FOR_THE_USER.search, before))


def constructor(ancestry: Ancestry) -> tuple[Signature, Class, Function | None] | None:
    """What a call of the class takes, and the class and method that say so. None if unknown."""
    for cls in ancestry.classes:
        bindings = cls.scope.bindings.get("__init__") or cls.scope.bindings.get("__new__")
        if bindings:
            function = implementation([binding.node for binding in bindings])
            return function and (signature_of(function, is_method=True), cls, function)
        if _has_fields(cls):
            holders = filter(_has_fields, ancestry.classes)
            return (_fields(list(holders), "either"), cls, None) if ancestry.complete else None
        if set(decorators_of(cls.node)) - _TRANSPARENT or not ancestry.complete:
            return None
    first = ancestry.classes[0]
    if any(name in PYDANTIC_MODELS and name.endswith("BaseModel") for name in ancestry.external):
        return [*_fields(ancestry.classes, "keyword"), Parameter("data", "**")], first, None
    is_plain = ancestry.external <= MARKER_BASES
    return ([], first, None) if is_plain else None


def _has_fields(cls: Class) -> bool:
    is_tuple = "NamedTuple" in map(last_name, bases_of(cls.node))
    return is_tuple or not _MAKE_FIELDS.isdisjoint(decorators_of(cls.node))


def _fields(classes: Sequence[Class], usual: Kind) -> Signature:
    found: dict[str, Parameter] = {}
    for cls in reversed(classes):
        is_by_keyword = any(_is_set(each, "kw_only", True) for each in cls.node.decorator_list)
        for node in cls.node.body:
            if not (isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)):
                continue
            name, annotation = node.target.id, ast.unparse(node.annotation)
            is_by_keyword |= "KW_ONLY" in annotation
            if re.search("ClassVar|KW_ONLY", annotation) or _is_set(node.value, "init", False):
                continue
            kind = "keyword" if is_by_keyword or _is_set(node.value, "kw_only", True) else usual
            has_default = _is_default(node.value) or "default" in annotation
            has_default |= f"@{name}.default" in cls.index.module(cls.path).text
            found[name] = Parameter(name, kind, not has_default)
    return list(found.values())


def _is_set(call: ast.expr | None, option: str, value: bool) -> bool:
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return any(k.arg == option and getattr(k.value, "value", None) is value for k in keywords)


def _is_default(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Call) and last_name(value.func).lower() == "field":
        named = (
            k.value for k in value.keywords if re.search("default|factory", k.arg or "default")
        )
        return any(getattr(each, "value", None) is not ... for each in (*value.args[:1], *named))
    return value is not None


def refusals(old: Signature, new: Signature) -> list[Refusal]:
    """Why a call that was valid may now fail, or give an argument to another parameter."""
    pairs = _paired(old, new)
    found = [r for p in old if "*" not in p.kind for r in _of_parameter(p, pairs.get(p), new)]
    before, after = _by_position(old), _by_position(new)
    moved = [
        p for p in before if pairs.get(p) in after and after.index(pairs[p]) != before.index(p)
    ]
    # What follows a parameter that is gone moves with it, which needs no word.
    if moved and all(pairs.get(p) in after for p in before[: before.index(moved[0])]):
        was, now = before.index(moved[0]) + 1, after.index(pairs[moved[0]]) + 1
        text = f"`{moved[0].name}` moved from position {was} to {now}"
        found.append(Refusal(moved[0].name, text))
    gained = [p for p in new if p not in pairs.values() and "*" not in p.kind]
    for parameter in (p for p in gained if p.is_required):
        if not (_has(old, "**") or (_has(old, "*") and parameter in after)):
            found.append(Refusal("", f"`{parameter.name}` is new and required"))
    # New parameters may be just what the catch-all used to be given.
    for parameter in (p for p in old if "*" in p.kind and not gained):
        if not _has(new, parameter.kind):
            found.append(Refusal(parameter.name, f"`{parameter.kind}{parameter.name}` was removed"))
    return found


def _paired(old: Signature, new: Signature) -> dict[Parameter, Parameter]:
    """By name, or else by position."""
    named = {p.name: p for p in new if "*" not in p.kind}
    pairs = {p: named[p.name] for p in old if p.name in named and "*" not in p.kind}
    for before, after in zip(_by_position(old), _by_position(new), strict=False):
        if before not in pairs and after not in pairs.values():
            pairs[before] = after
    return pairs


def _of_parameter(was: Parameter, now: Parameter | None, new: Signature) -> Iterator[Refusal]:
    text = ""
    if was.name.startswith("_") and not was.is_required:
        return
    if now is None:
        by_keyword = was.kind != "positional" and _has(new, "**")
        by_position = was.kind != "keyword" and _has(new, "*")
        needs_both = was.kind == "either" and (was.is_required or not by_keyword)
        if not (by_keyword and by_position if needs_both else by_keyword or by_position):
            text = "can no longer be passed by position" if by_keyword else "was removed"
    elif was.kind != "keyword" and now.kind == "keyword":
        text = "is now keyword-only"
    elif was.kind == "positional" or was.name.startswith("_"):
        pass
    elif now.kind == "positional":
        text = "is now positional-only"
    elif was.name != now.name and not (_has(new, "**") and not now.is_required):
        text = f"was replaced by `{now.name}`"
    if now and now.is_required and not was.is_required and not text:
        text = "is now required"
    if text:
        yield Refusal(was.name, f"`{was.name}` {text}")


def _by_position(signature: Signature) -> list[Parameter]:
    return [parameter for parameter in signature if parameter.kind in ("positional", "either")]


def _has(signature: Signature, kind: Kind) -> bool:
    return any(parameter.kind == kind for parameter in signature)
