"""Annotations that a library evaluates, even if they are quoted or postponed."""

import ast
import re
from collections.abc import Iterator

from diffproof.checks.integrity.loading.evaluation import annotations_of
from diffproof.checks.integrity.loading.typing_only import Use, guarded_words, typing_only_binding
from diffproof.semantic.classes import PYDANTIC_MODELS, Class, Hierarchy
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.module import Module, quiet_parser
from diffproof.semantic.scopes import Scope, defaults, parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, last_name, statements

_ROUTES = ("get", "post", "put", "patch", "delete", "head", "options", "api_route", "websocket")
_READING_DECORATORS = (*_ROUTES, "command", "callback", "validate_call", "register")
_DISPATCHERS = {"functools.singledispatch", "functools.singledispatchmethod"}
_INJECTORS = ("Depends", "Security")
_REBUILDS = ("model_rebuild", "update_forward_refs", "rebuild_dataclass")
_NO_FIELDS = re.compile(r"\b(?:ClassVar|Mapped)\b")


def library_uses(side: Side, path: str) -> Iterator[Use]:
    module = side.index.module(path)
    for node in statements(module.tree) if module.fact(_may_have_any) and module.tree else ():
        if not isinstance(node, Definition) or not _suspects(module, node):
            continue
        scope = module.scopes.around[node]
        if isinstance(node, ast.ClassDef):
            scope = module.scopes.opened_by[node]
            reader, annotations = "pydantic", _pydantic_fields(side, path, node)
        else:
            reader, annotations = _read_by_decorator(side, path, node)
        for annotation in annotations:
            for name in _names_in(annotation):
                span = typing_only_binding(module, scope, name)
                if span and not (
                    isinstance(node, ast.ClassDef) and _is_supplied(side, path, scope, name)
                ):
                    yield Use(name, span, annotation.lineno, node.name, True, reader)


def _may_have_any(module: Module) -> bool:
    found = statements(module.tree) if module.tree else ()
    return any(isinstance(node, Definition) and _suspects(module, node) for node in found)


def _suspects(module: Module, node: Definition) -> bool:
    """A cheap test, which spares most definitions the resolving of names."""
    if isinstance(node, ast.ClassDef):
        is_marked = node.bases or node.decorator_list
        annotations = [field.annotation for field in _fields(node)] if is_marked else []
    else:
        is_marked = any(_method(each) in _READING_DECORATORS for each in node.decorator_list)
        annotations = list(annotations_of(node)) if is_marked else []
    words = module.fact(guarded_words)
    return any(name in words for annotation in annotations for name in _names_in(annotation))


def _fields(node: ast.ClassDef) -> list[ast.AnnAssign]:
    return [
        field
        for field in node.body
        if isinstance(field, ast.AnnAssign) and not last_name(field.target).startswith("_")
    ]


def _pydantic_fields(side: Side, path: str, node: ast.ClassDef) -> list[ast.expr]:
    environment = side.layout.project_of(path).environment
    is_named = any(map(side.search.modules_with, ("pydantic", "pydantic_settings")))
    if not (is_named or side.import_path.is_installed("pydantic", environment)):
        return []
    cls = Class(path, node, side.index)
    decorators = {t for each in node.decorator_list for t in cls.resolve(_callee(each))}
    is_dataclass = External("pydantic.dataclasses.dataclass") in decorators
    if not is_dataclass and Hierarchy(side).ancestry(cls).external.isdisjoint(PYDANTIC_MODELS):
        return []
    return [
        field.annotation
        for field in _fields(node)
        if not _NO_FIELDS.search(ast.unparse(field.annotation))
        and not (field.value and _method(field.value).lower() == "relationship")
    ]


def _is_supplied(side: Side, path: str, model: Scope, name: str) -> bool:
    """Pydantic also finds a name in the code that rebuilds the model, and in a model around it."""
    own = model.qualified_name.rpartition(".")[2]
    for word in _REBUILDS:
        for module in side.search.modules_with(word):
            receivers = re.findall(rf"(\w*)\W*\.{word}\b|{word}\((\w+)", module.text)
            if any(each == own or not each[:1].isupper() for each in map("".join, receivers)):
                return True
            if module in side.search.modules_with(name) and module.path != path:
                return True
    homes = (t.path for t in side.index.resolve_in(path, model, name) if isinstance(t, Symbol))
    return any(
        module in side.search.modules_with(own) and own not in module.fact(guarded_words)
        for module in (side.index.module(home) for home in homes if home != path)
    )


def _read_by_decorator(side: Side, path: str, node: Function) -> tuple[str, list[ast.expr]]:
    for decorator in node.decorator_list:
        callee, method = _callee(decorator), _method(decorator)
        makers = (
            _makers(side, path, callee.value) if isinstance(callee, ast.Attribute) else set[str]()
        )
        if method in _ROUTES and makers & {"fastapi.FastAPI", "fastapi.APIRouter"}:
            return "FastAPI", list(_read_by_fastapi(node, decorator))
        if method in ("command", "callback") and "typer.Typer" in makers:
            return "Typer", list(annotations_of(node))
        if External("pydantic.validate_call") in side.index.resolve(path, callee):
            return "pydantic", list(annotations_of(node))
        if method == "register" and callee is decorator and makers & _DISPATCHERS:
            return "singledispatch", list(annotations_of(node))
    return "", []


def _read_by_fastapi(node: Function, route: ast.expr) -> Iterator[ast.expr]:
    """It needs no type for a dependency that is given as a default."""
    given = defaults(node.args)
    for parameter in parameters(node.args):
        default = given.get(parameter.arg)
        is_injected = default and _method(default) in _INJECTORS
        if parameter.annotation and not (
            is_injected or _is_quoted_dependency(parameter.annotation)
        ):
            yield parameter.annotation
    keywords = {word.arg for word in route.keywords} if isinstance(route, ast.Call) else {None}
    if (
        node.returns
        and keywords.isdisjoint(["response_model", None])
        and _method(route) != "websocket"
    ):
        yield node.returns


def _is_quoted_dependency(annotation: ast.expr) -> bool:
    """`Annotated["T", Depends(f)]` can be evaluated without `T`."""
    match annotation:
        case ast.Subscript(slice=ast.Tuple(elts=[ast.Constant(), *marks])):
            return any(_method(mark) in _INJECTORS for mark in marks)
        case _:
            return False


def _makers(side: Side, path: str, node: ast.expr) -> set[str]:
    """The outside classes and decorators whose product a name is."""
    found: set[str] = set()
    for target in side.index.resolve(path, node):
        if isinstance(target, Symbol):
            binding = target.binding
            made = (
                binding.node.decorator_list
                if isinstance(binding.node, Function)
                else [binding.value]
            )
            for each in filter(None, made):
                makers = side.index.resolve(target.path, _callee(each))
                found.update(maker.name for maker in makers if isinstance(maker, External))
    return found


def _callee(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node


def _method(node: ast.expr) -> str:
    return last_name(_callee(node))


def _names_in(node: ast.AST) -> Iterator[str]:
    """Within quotes too, where those hold a type."""
    match node:
        case ast.Name():
            yield node.id
        case ast.Constant(value=str(text)):
            with quiet_parser():
                try:
                    quoted = ast.parse(text.strip(), mode="eval")
                except (SyntaxError, ValueError, RecursionError):
                    return
            yield from _names_in(quoted)
        case ast.Subscript() if last_name(node.value) == "Literal":
            pass
        case ast.Subscript(slice=ast.Tuple(elts=[first, *_])) if (
            last_name(node.value) == "Annotated"
        ):
            yield from _names_in(first)
        case ast.Call():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names_in(child)
