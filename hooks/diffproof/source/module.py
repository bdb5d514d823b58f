"""One Python file, parsed when first needed."""

import ast
import bisect
import io
import re
import threading
import time
import tokenize
import warnings
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

from diffproof.source.scopes import Scopes
from diffproof.source.syntax_tree import Definition, Located

R = TypeVar("R")
Position = tuple[int, int]
"""A line and a column, in characters, both from 1."""

_NOQA = re.compile(r"(?i)#\s*noqa\b(?::\s*((?:[A-Z]+\d+[,\s]*)+))?")
_WARNINGS_LOCK = threading.Lock()


@contextmanager
def quiet_parser() -> Generator[None]:
    """The parser warns about the user's code, and the filter that stops it is global."""
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore"):
        yield


class Module:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.last_used = 0.0
        """When its tree was last asked for, or 0 if it holds none."""
        self._facts: dict[object, Any] = {}
        self._lock = threading.RLock()

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def fact(self, question: Callable[["Module"], R]) -> R:
        """Ask once. The answer outlives the tree, and so must hold none of its nodes."""
        if question in self._facts:
            return self._facts[question]
        return self.remembered(question, lambda: question(self))

    def remembered(self, key: object, answer: Callable[[], R]) -> R:
        with self._lock:
            if key not in self._facts:
                self._facts[key] = answer()
            return self._facts[key]

    def forget_tree(self) -> None:
        """Only between runs: the next tree will have other nodes."""
        self.last_used = 0.0
        for name in ("_parsed", "_scopes", "lines", "comments", "_line_starts"):
            vars(self).pop(name, None)

    @property
    def tree(self) -> ast.Module | None:
        """None if the file cannot be parsed."""
        with self._lock:  # Nodes are compared by identity, so every thread must get the same.
            self.last_used = time.monotonic()
            return self._parsed[0] if self._parsed else None

    @property
    def scopes(self) -> Scopes:
        with self._lock:
            self.last_used = time.monotonic()
            return self._scopes

    @cached_property
    def comments(self) -> dict[int, str]:
        """The comment on each line that has one."""
        found: dict[int, str] = {}
        with suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
                if token.type == tokenize.COMMENT:
                    found[token.start[0]] = token.string
        return found

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 1 <= number <= len(self.lines) else ""

    def comment(self, number: int) -> str:
        return self.comments.get(number, "") if "#" in self.line(number) else ""

    def has_noqa(self, number: int, codes: Collection[str]) -> bool:
        """Whether the line has a bare `noqa`, or one that names any of the codes."""
        noqa = _NOQA.search(self.comment(number))
        if noqa is None:
            return False
        return noqa[1] is None or any(code in codes for code in re.findall(r"\w+", noqa[1]))

    def start(self, node: Located) -> Position:
        return self._position(node.lineno, node.col_offset)

    def end(self, node: Located) -> Position:
        return self._position(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def position_at(self, offset: int) -> Position:
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset_of(self, position: Position) -> int:
        return self._line_starts[position[0] - 1] + position[1] - 1

    def enclosing(self, start: Position, end: Position) -> list[Located]:
        """The nodes around a range, outermost first."""
        chain: list[Located] = []
        node: ast.AST | None = self.tree
        while node is not None:
            node = next((n for n in _located_children(node) if self._covers(n, start, end)), None)
            if node is not None:
                chain.append(node)
        return chain

    def nodes_at(self, line: int, column: int) -> list[Located]:
        return self.enclosing((line, column), (line, column))

    def _covers(self, node: Located, start: Position, end: Position) -> bool:
        if (node.end_lineno or node.lineno) < end[0]:
            return False
        if isinstance(node, Definition) and node.decorator_list:
            return node.decorator_list[0].lineno <= start[0] and end <= self.end(node)
        return node.lineno <= start[0] and self.start(node) <= start and end <= self.end(node)

    def _position(self, line: int, byte_offset: int) -> Position:
        text = self._parsed[1][line - 1] if self._parsed else ""
        if text.isascii():
            return line, byte_offset + 1
        return line, len(text.encode()[:byte_offset].decode(errors="ignore")) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(self.tree or ast.Module([], []))

    @cached_property
    def _parsed(self) -> tuple[ast.Module, list[str]] | None:
        with quiet_parser():
            try:
                return ast.parse(self.text), self.lines
            except (ValueError, RecursionError, MemoryError):
                return None
            except SyntaxError as error:
                if "too many" in error.msg or "\0" in self.text:
                    return None  # Nesting this deep would overflow libcst's stack.
                from diffproof.source.lowering import parse_newer  # Slow to import.

                return parse_newer(self.text)


def _located_children(node: ast.AST) -> Iterator[Located]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Located):
            yield child
        else:
            yield from _located_children(child)
