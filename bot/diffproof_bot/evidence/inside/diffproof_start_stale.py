"""Lets the base's test files load on the head's code, although some of their statements fail there.

One import of a name that is gone would otherwise fail every test of its file. A statement that
fails is passed over, and each name that it would have bound is recorded like a collector that
failed, as `path::name`. The files are listed in `stale.json`.
"""

from __future__ import annotations

import ast
import builtins
import copy
import json
import os
import sys
import unittest
from typing import Any

import diffproof_rewriting
from diffproof_journal import REQUEST, Journal, read_request

NAME = "_diffproof_stale"
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def names_bound(node: ast.AST) -> list[str]:
    if isinstance(node, DEFINITIONS):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    return [name for child in ast.iter_child_nodes(node) for name in names_bound(child)]


def one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if not isinstance(statement, IMPORTS):
        return [statement]
    parts = [copy.copy(statement) for _ in statement.names]
    for part, alias in zip(parts, statement.names):
        part.names = [alias]
    return list(parts)


def is_fixed(statement: ast.stmt) -> bool:
    """A docstring and the imports from `__future__` must stay as they are."""
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or getattr(statement, "module", "") == "__future__"


def tolerate(owner: ast.Module | ast.ClassDef, prefix: str) -> None:
    body: list[ast.stmt] = []
    for statement in owner.body:
        if isinstance(statement, ast.ClassDef):
            tolerate(statement, f"{prefix}::{statement.name}")
        # A class without one of its attributes would only fail later, and less clearly.
        if is_fixed(statement) or not (
            isinstance(owner, ast.Module) or isinstance(statement, DEFINITIONS)
        ):
            body.append(statement)
            continue
        for part in one_name_each(statement):
            ids = [f"{prefix}::{name}" for name in names_bound(part)]
            attempt: Any = ast.parse(f"try: pass\nexcept Exception: {NAME}({ids!r})").body[0]
            for node in ast.walk(attempt):
                ast.copy_location(node, part)
            attempt.body = [part]
            body.append(attempt)
    owner.body = body


def start() -> None:
    journal = Journal(read_request()) if REQUEST in os.environ else None

    def note(ids: list[str]) -> None:
        error = sys.exc_info()[1]
        if isinstance(error, unittest.SkipTest):
            raise error
        if journal and error:
            for name in ids:
                journal.record("collector", id=name, outcome="failed", **journal.described(error))

    setattr(builtins, NAME, note)
    with open(os.path.join(os.path.dirname(__file__), "stale.json"), "rb") as file:
        paths: dict[str, str] = json.load(file)
    diffproof_rewriting.rewrite(paths, lambda tree, path: tolerate(tree, paths[path]))


start()
