"""Edit the syntax trees of chosen files as they are loaded. The files themselves stay as they are.

A file that Python is started with, as in `python tool.py`, is not loaded in a way that can be
reached from here.
"""

from __future__ import annotations

import ast
import contextlib
import os
import runpy
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from typing import Any

_PYTEST_LOADER = "_pytest.assertion.rewrite"

_edits: dict[str, list[tuple[Callable[[ast.Module, str], None], str]]] = {}
"""By a file's real path, each with the path under which it was asked for."""
_names: set[str] = set()
# Bound now, since tests replace such functions.
_get_code, _realpath = SourceFileLoader.get_code, os.path.realpath
_real_compile: Callable[..., Any] = compile


def rewrite(files: Iterable[str], edit: Callable[[ast.Module, str], None]) -> None:
    """Have `edit` change the tree of each of these files in place. The paths are absolute.

    The edits of one file are made in the order in which they were asked for. A new node that has
    no position gets its parent's.
    """
    for path in files:
        _edits.setdefault(_realpath(path), []).append((edit, path))
        _names.add(path.rpartition("/")[2])
    if _edits:
        SourceFileLoader.get_code = _code_of
        runpy.__dict__["compile"] = _compile


def _edits_for(path: object) -> list[tuple[Callable[[ast.Module, str], None], str]]:
    is_named = str(path).rpartition("/")[2] in _names
    return _edits.get(_realpath(str(path)), []) if is_named else []


def _code_of(self: SourceFileLoader, fullname: str) -> Any:
    """Cached bytecode is neither read nor written for a file that is edited."""
    if fullname == _PYTEST_LOADER and fullname in sys.modules:
        vars(sys.modules[fullname])["compile"] = _compile
    path = self.get_filename(fullname)
    if not _edits_for(path):
        return _get_code(self, fullname)
    to_code: Any = type(self).source_to_code
    if to_code is SourceFileLoader.source_to_code:
        return _compile(self.get_data(path), path, "exec")
    # Such a loader, as typeguard has, makes edits of its own, and ours come after them.
    getattr(to_code, "__globals__", {})["compile"] = _compile
    return self.source_to_code(self.get_data(path), path)


def _compile(source: Any, filename: Any, mode: str, flags: int = 0, *rest: Any, **more: Any) -> Any:
    """Stands in for the built-in function in the modules that load source files."""
    if not rest:
        more["dont_inherit"] = True
    arguments = filename, mode, flags, *rest
    if mode == "exec" and not flags & ast.PyCF_ONLY_AST and (edits := _edits_for(filename)):
        with contextlib.suppress(RecursionError):  # Text may be nested more deeply than a tree.
            tree = source if isinstance(source, ast.Module) else ast.parse(source, filename)
            # Before version 8, pytest adds imports that have a start and no end.
            for node in (node for node in tree.body if getattr(node, "end_lineno", None) is None):
                for part in ast.walk(node):
                    vars(part).update(end_lineno=node.lineno, end_col_offset=node.col_offset)
            for edit, path in edits:
                edit(tree, path)
            ast.fix_missing_locations(tree)
            return _real_compile(tree, *arguments, **more)  # diffproof: ignore[SEC001]
    return _real_compile(source, *arguments, **more)  # diffproof: ignore[SEC001]
