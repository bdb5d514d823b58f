"""Functions whose annotations something may read at run time, so that adding one is not safe."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from diffproof.semantic.index import External, Symbol, Target
from diffproof.semantic.scopes import Binding, parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, last_name

_HARMLESS = re.compile(
    r"(abc|atexit|attr|attrs|builtins|click|contextlib|dataclasses|enum|mock|pytest|unittest)\..+"
    r"|functools\.(cache|cached_property|lru_cache|partial|total_ordering|update_wrapper|wraps)"
    r"|(typing|typing_extensions|warnings)\.(deprecated|final|overload|override|runtime_checkable)"
)
_ACCESSORS = ("getter", "setter", "deleter")
_ATTRIBUTES = ("__annotations__", "__signature__")
# Called with a function or class, these do what a framework's decorator does.
_READERS = (
    *("get_annotations", "get_type_hints", "getfullargspec", "signature"),
    *("register", "singledispatch", "singledispatchmethod"),
    *("Depends", "Security", "add_api_route", "add_api_websocket_route"),
    *("add_tool", "from_function"),
)
_FRAMEWORKS = (
    *("beartype", "cyclopts", "defopt", "fastapi", "injector", "jsonargparse", "litestar"),
    *("pydantic", "strawberry", "typeguard", "typer", "tyro"),
)
_MENTION = re.compile(rf"\b({'|'.join((*_ATTRIBUTES, *_READERS, *_FRAMEWORKS))})\b")


class Reflection:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._index = side.index
        self._wrappers: dict[Function, bool] = {}

    def may_read(self, path: str, function: Function) -> bool:
        owner = self._index.scopes(path).around[function].node
        # A class's decorator can wrap every method, and its signature is its constructor's.
        of_class = owner.decorator_list if isinstance(owner, ast.ClassDef) else []
        decorators = [*function.decorator_list, *of_class]
        is_signature = function.name in ("__init__", "__new__", "__call__")
        return (
            function in self._handed_over
            or (is_signature and owner in self._handed_over)
            or not all(self._is_harmless(path, decorator) for decorator in decorators)
        )

    def _is_harmless(self, path: str, decorator: ast.expr) -> bool:
        while isinstance(decorator, ast.Call):
            decorator = decorator.func
        if isinstance(decorator, ast.Attribute) and decorator.attr in _ACCESSORS:
            return True
        return all(map(self._ignores_annotations, self._index.resolve(path, decorator)))

    def _ignores_annotations(self, target: Target) -> bool:
        match target:
            case External(name):
                return bool(_HARMLESS.fullmatch(name))
            case Symbol(path, Binding(node=node)) if isinstance(node, Function):
                if node not in self._wrappers:
                    self._wrappers[node] = False  # Until shown otherwise, should it call itself.
                    self._wrappers[node] = self._only_wraps(path, node)
                return self._wrappers[node]
            case _:
                return False

    def _only_wraps(self, path: str, decorator: Function) -> bool:
        """Whether a decorator of the repository neither inspects a function nor passes it on."""
        nodes = list(ast.walk(decorator))
        functions = [node for node in nodes if isinstance(node, Function)]
        carriers = {function.name for function in functions[1:]}
        carriers |= {first.arg for inner in functions for first in parameters(inner.args)[:1]}
        carriers -= {"self", "cls", "args"} - {arg.arg for arg in decorator.args.args}
        users = [used for function in functions for used in function.decorator_list]
        for node in nodes:
            if isinstance(node, ast.Attribute | ast.Constant) and _word(node) in _ATTRIBUTES:
                return False
            if isinstance(node, ast.Call) and last_name(node.func) not in carriers:
                passed = {arg.id for arg in _arguments(node) if isinstance(arg, ast.Name)}
                users += [node] if passed & carriers else []
        return all(self._is_harmless(path, user) for user in users)

    @cached_property
    def _handed_over(self) -> set[ast.AST]:
        return {
            target.binding.node
            for path in self._side.snapshot.sources
            if _MENTION.search(self._side.snapshot.text(path))
            for expression in self._inspected(path)
            for target in self._targets(path, expression)
            if isinstance(target, Symbol) and isinstance(target.binding.node, Definition)
        }

    def _inspected(self, path: str) -> Iterator[ast.expr]:
        for node in self._index.scopes(path).around:
            if isinstance(node, ast.Attribute) and node.attr in _ATTRIBUTES:
                yield node.value
            elif isinstance(node, ast.Call) and self._is_reader(path, node.func):
                yield from _arguments(node)

    def _is_reader(self, path: str, callee: ast.expr) -> bool:
        if isinstance(callee, ast.Call):  # `app.get("/")(handler)`
            return not self._is_harmless(path, callee)
        return last_name(callee) in _READERS or any(
            isinstance(target, External)
            and (target.name.split(".")[0] in _FRAMEWORKS or target.name.split(".")[-1] in _READERS)
            for target in self._index.resolve(path, callee)
        )

    def _targets(self, path: str, expression: ast.expr) -> list[Target]:
        """For `self.method` and the like, every namesake in the file."""
        targets = self._index.resolve(path, expression)
        if targets != [None] or not isinstance(expression, ast.Attribute):
            return targets
        scopes = self._index.scopes(path).opened_by.values()
        return [
            Symbol(path, b) for scope in scopes for b in scope.bindings.get(expression.attr, [])
        ]


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _word(node: ast.Attribute | ast.Constant) -> object:
    return node.attr if isinstance(node, ast.Attribute) else node.value
