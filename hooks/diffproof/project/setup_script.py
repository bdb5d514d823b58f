"""The `setup()` call of a setup.py, which is parsed and never run."""

import ast
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from diffproof.tables import Table

_FINDERS = {"find_packages": False, "find_namespace_packages": True}
_MUTATORS = {"append", "extend", "insert", "update", "setdefault", "remove", "pop", "add"}


@dataclass(frozen=True)
class SetupCall:
    arguments: Table
    """Their literal values, or None. `find_packages()` is given as pyproject.toml writes it."""
    unsure: frozenset[str]
    """The arguments that are computed, or altered after their literal value was assigned."""
    is_open: bool
    """It may have arguments that cannot be seen, as with `setup(**options)`."""

    def hides(self, *names: str) -> bool:
        """Whether the value of any of these arguments is unknown."""
        return any(n in self.unsure or (self.is_open and n not in self.arguments) for n in names)


@lru_cache(64)
def read_setup_call(text: str) -> SetupCall | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for node in ast.walk(module):
        match node:
            case ast.Call(func=ast.Name(id="setup") | ast.Attribute(attr="setup")):
                return _read(node, _Constants(module))
            case _:
                pass
    return None


class _Constants:
    """Evaluates literals, and the names to which the module assigns them."""

    def __init__(self, module: ast.Module) -> None:
        self._values: dict[str, ast.expr] = {}
        for statement in module.body:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                ):
                    self._values[name] = value
                case _:
                    pass
        writes = Counter(filter(None, map(_written_name, ast.walk(module))))
        self._altered = {name for name, count in writes.items() if count > 1}
        self.is_sure = True

    def value(self, node: ast.expr) -> object:
        """Raises ValueError for what is computed."""
        match node:
            case ast.Name(id=name) if name in self._values:
                self.is_sure &= name not in self._altered
                return self.value(self._values[name])
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                return [self.value(part) for part in parts]
            case ast.Dict(keys=keys, values=values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {self.value(key): self.value(value) for key, value in pairs}
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.value(left) + self.value(right)  # pyright: ignore
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _FINDERS:
                given = dict(zip(("where", "exclude", "include"), node.args, strict=False))
                given |= {word.arg or "": word.value for word in node.keywords}
                options = {key: self.value(value) for key, value in given.items()}
                return {"find": {**options, "namespaces": _FINDERS[name]}}
            case _:
                return ast.literal_eval(node)


def _read(call: ast.Call, constants: _Constants) -> SetupCall:
    arguments: dict[str, object] = {}
    unsure: set[str] = set()
    for word in call.keywords:
        if word.arg:
            constants.is_sure = True
            try:
                arguments[word.arg] = constants.value(word.value)
            except (ValueError, TypeError, RecursionError):
                arguments[word.arg], constants.is_sure = None, False
            unsure.update(() if constants.is_sure else [word.arg])
    is_open = bool(call.args) or not all(word.arg for word in call.keywords)
    return SetupCall(arguments, frozenset(unsure), is_open or "pbr" in arguments)


def _written_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            return name
        case ast.Subscript(value=target, ctx=ast.Store() | ast.Del()):
            return _root_name(target)
        case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _MUTATORS:
            return _root_name(target)
        case _:
            return None


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
