"""Which lines of a file belong to which definition. It is stored, to spare the parsing."""

import ast
from collections.abc import Iterator
from typing import Literal

from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, header, header_lines, statements

Role = Literal["decorator", "signature", "body", "bases", "value", "attribute", "code", "nothing"]
"""`attribute` is the annotation of one that a method sets. `nothing` is a docstring or import."""
Span = tuple[int, int, Role, str]
"""The first and last line of a part of a definition, its role, and the qualified name."""


def spans_of(side: Side, path: str) -> list[Span]:
    return side.stored_fact(path, "spans", _all_spans, list[Span]) if path in side.snapshot else []


def _all_spans(module: Module) -> list[Span]:
    return list(_spans(module, module.tree, "")) if module.tree else []


def unit_text(side: Side, path: str, unit: str) -> str:
    """Of a function, or with no name, of all but the functions' bodies."""
    lines = side.index.module(path).lines
    bodies = [span for span in spans_of(side, path) if span[2] == "body"]
    if unit:
        return "\n".join(
            line for a, b, _, name in bodies if name == unit for line in lines[a - 1 : b]
        )
    lines = lines.copy()
    for first, last, _, _ in bodies:
        lines[first - 1 : last] = [""] * (last - first + 1)
    return "\n".join(filter(None, lines))


def _spans(module: Module, block: ast.AST, prefix: str) -> Iterator[Span]:
    """Of the definitions in a module or class. Other lines are its code."""
    pending = list(ast.iter_child_nodes(block))
    for node in pending:
        if isinstance(node, Definition):
            name, start = prefix + node.name, (node.decorator_list or [node])[0].lineno
            body = node.body[0]
            is_inline = bool(module.line(body.lineno)[: body.col_offset].strip())
            opening = (getattr(body, "decorator_list", None) or [body])[0].lineno
            end = opening - (not is_inline)
            if isinstance(node, ast.ClassDef):
                yield start, end, "bases", name
                yield from _spans(module, node, f"{name}.")
            else:
                if node.decorator_list:
                    yield start, node.lineno - 1, "decorator", name
                yield node.lineno, end, "signature", name
                yield opening, node.end_lineno or start, "body", name
                yield from _within_function(module, node, prefix)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (part for target in targets for part in header(target))
            lines = header_lines(node)
            for part in names:
                if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                    yield lines[0], lines[-1], "value", prefix + part.id
        elif isinstance(node, ast.stmt | ast.excepthandler | ast.match_case):
            yield from _silent(module, node)
            pending += [] if isinstance(node, ast.Expr) else ast.iter_child_nodes(node)


def _within_function(module: Module, function: Function, prefix: str) -> Iterator[Span]:
    yield from _silent(module, function.body[0])
    for node in statements(function) if prefix else ():
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Attribute):
            end = node.annotation.end_lineno or node.lineno
            yield node.lineno, end, "attribute", prefix + node.target.attr


def _silent(module: Module, node: ast.AST) -> Iterator[Span]:
    """A docstring or an import, if it has its lines to itself."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if isinstance(node, ast.stmt) and (is_text or isinstance(node, ast.Import | ast.ImportFrom)):
        last = node.end_lineno or node.lineno
        before = module.line(node.lineno)[: node.col_offset]
        if not before.strip() and ";" not in module.line(last):
            yield node.lineno, last, "nothing", ""
