"""The names and keys that each value of a Python file stands under."""

import ast
import re
from collections.abc import Iterator, Sequence

from diffproof.checks.integrity.references.usages import tells_history
from diffproof.semantic.syntax_tree import last_name

Labels = tuple[str, ...]
"""Outermost first. In their place, None says that a value is only shown or compared."""

_ONLY_SHOWS = re.compile(
    r"debug|info|warn|warning|error|exception|critical|log|print|bind|assert\w*|\w*(Error|Warning)"
    r"|filter|filter_by|exclude"  # A query looks for what was stored, perhaps long ago.
)
_KEEPS_LABELS = {"dict", "list", "tuple", "set", "frozenset", "OrderedDict"}
_ADDS = {"append", "insert", "extend", "update", "add"}


def labelled_children(
    node: ast.AST, labels: Labels | None
) -> Iterator[tuple[ast.AST, Labels | None]]:
    children: Sequence[ast.AST] = list(ast.iter_child_nodes(node))
    inner = None if labels is None else ()
    match node:
        case ast.Assign([target, *_], value) | ast.AugAssign(target, _, value):
            children, inner = [value], _more(labels, *_labels_of(target))
        case ast.AnnAssign(target, _, ast.expr() as value):
            children, inner = [value], _more(labels, *_labels_of(target))
        case ast.Dict(keys, values):
            children = []
            for key, value in zip(keys, values, strict=True):
                yield value, _more(labels, *([string_of(key) or "?"] if key else []))
        case ast.List() | ast.Tuple() | ast.Set() | ast.Starred() | ast.IfExp() | ast.BoolOp():
            inner = labels
        case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
            inner = None if string_of(left) or string_of(right) else labels
        case ast.Call():
            children = [node.func]
            yield from _arguments(node, labels)
        case ast.Assert() | ast.Compare() | ast.Raise() | ast.JoinedStr():
            inner = None
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            inner = None if tells_history(node.name) else inner
        case _:
            pass
    yield from ((child, inner) for child in children)


def _arguments(call: ast.Call, labels: Labels | None) -> Iterator[tuple[ast.AST, Labels | None]]:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else last_name(call.func)
    first = string_of(call.args[0]) if call.args else ""
    passed: Labels | None = None if labels is None or _ONLY_SHOWS.fullmatch(name) else ()
    if passed is not None:
        if name in _KEEPS_LABELS:
            passed = labels
        elif name in _ADDS and isinstance(call.func, ast.Attribute):
            passed = _labels_of(call.func.value)
    # As in `getenv("BACKEND", "a.b")` and `getattr(settings, "BACKEND", "a.b")`.
    setting = string_of(call.args[1]) if name == "getattr" and call.args[1:] else first
    value = _more(passed, setting) if setting.isupper() else passed
    yield from ((each, passed if string_of(each) == setting else value) for each in call.args)
    for keyword in call.keywords:
        is_default = keyword.arg == "default" and setting.isupper()
        is_unnamed = keyword.arg is None or is_default
        yield keyword.value, value if is_unnamed else _more(passed, keyword.arg or "")


def _labels_of(target: ast.expr) -> Labels:
    keys: list[str] = []
    while isinstance(target, ast.Subscript):
        keys += filter(None, [string_of(target.slice)])
        target = target.value
    name = target.attr if isinstance(target, ast.Attribute) else last_name(target)
    return name, *reversed(keys)


def _more(labels: Labels | None, *more: str) -> Labels | None:
    return None if labels is None else (*labels, *more)


def string_of(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
