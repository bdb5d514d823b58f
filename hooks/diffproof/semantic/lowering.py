"""Parsing source whose syntax is newer than the interpreter that runs us.

libcst finds the new constructs. Each is overwritten with an older one of the same length, so that
every other node keeps its line and column, and `ast` reads the result.
"""

import ast
import re

import libcst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

# Stands in for a string that cannot be read as written. It becomes an f-string again in the tree.
_STRING_MARKER = "f"


def parse_newer(text: str) -> tuple[ast.Module, list[str]] | None:
    """The tree, and the lines that its byte offsets refer to."""
    # libcst does not know lazy imports; a plain one means the same to us.
    text = re.sub(r"(?m)^([ \t]*)lazy +(import|from)\b", _without_lazy, text)
    try:
        wrapper = MetadataWrapper(libcst.parse_module(text), unsafe_skip_copy=True)
        lowering = _Lowering(text)
        wrapper.visit(lowering)
        lines = ["".join(line) for line in lowering.lines]
        tree = ast.parse("\n".join(lines))
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, RecursionError):
        return None
    except IndexError:  # libcst misplaces what follows a line break after an f-string's `!r`.
        return None
    strings = {(line, len(lines[line - 1][:column].encode())) for line, column in lowering.strings}
    return _RestoreStrings(strings).visit(tree), lines


def _without_lazy(found: re.Match[str]) -> str:
    return (found[1] + found[2]).ljust(len(found[0]))


class _Lowering(libcst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str) -> None:
        super().__init__()
        self.lines = [list(line) for line in text.split("\n")]
        self.strings: set[tuple[int, int]] = set()
        self._original = text.split("\n")

    def on_visit(self, node: libcst.CSTNode) -> bool:
        match node:
            case libcst.TypeParameters():
                self._drop_parameters(node)
                return False
            case libcst.TypeAlias():
                start, name = self._range(node).start, self._range(node.name)
                self._blank(CodeRange(start, name.end))
                self._put(start.line, start.column, node.name.value)
            case libcst.ExceptHandler(type=libcst.Tuple(lpar=[]) as types):
                self._join_exceptions(types)
            case libcst.ExceptStarHandler(type=libcst.Tuple(lpar=[]) as types):
                self._join_exceptions(types)
            case libcst.FormattedString() | libcst.TemplatedString() | libcst.ConcatenatedString():
                if self._is_too_new(node):
                    self._turn_into_call(node)
            case _:
                pass
        return True

    def _drop_parameters(self, parameters: libcst.TypeParameters) -> None:
        span = CodeRange(
            self._range(parameters.lbracket).start, self._range(parameters.rbracket).end
        )
        self._blank(span)
        for line in range(span.start.line, span.end.line):
            self.lines[line - 1].append("\\")

    def _join_exceptions(self, types: libcst.Tuple) -> None:
        """`except A, B:` becomes `except A| B:`, there being no room for parentheses."""
        for element in types.elements:
            if isinstance(element.comma, libcst.Comma):
                comma = self._range(element.comma).start
                is_last = element is types.elements[-1]
                self._put(comma.line, comma.column, " " if is_last else "|")

    def _is_too_new(self, node: libcst.BaseExpression) -> bool:
        try:
            ast.parse(f"({self._current_text(self._range(node))}\n)")
        except SyntaxError:
            return True
        return False

    def _turn_into_call(self, node: libcst.BaseExpression) -> None:
        """`f"a{x["k"]}"` becomes `f(  x["k"],)`, which keeps the expressions where they were."""
        span = self._range(node)
        start = (span.start.line, span.start.column)
        if start in self.strings or self.lines[start[0] - 1][start[1]] == " ":
            return  # A piece of a concatenation that has been dealt with.
        self._blank(span)
        for expression in _interpolated(node):
            inner = self._range(expression)
            for line, column in self._positions(inner):
                self.lines[line - 1][column] = self._original[line - 1][column]
            self._put(inner.end.line, inner.end.column, ",")
        self._put(*start, f"{_STRING_MARKER}(")
        self._put(span.end.line, span.end.column - 1, ")")
        self.strings.add(start)

    def _range(self, node: libcst.CSTNode) -> CodeRange:
        return self.get_metadata(PositionProvider, node, CodeRange((1, 0), (1, 0)))

    def _positions(self, span: CodeRange) -> list[tuple[int, int]]:
        return [
            (line, column)
            for line in range(span.start.line, span.end.line + 1)
            for column in range(
                span.start.column if line == span.start.line else 0,
                span.end.column if line == span.end.line else len(self._original[line - 1]),
            )
        ]

    def _current_text(self, span: CodeRange) -> str:
        lines = ["".join(line) for line in self.lines[span.start.line - 1 : span.end.line]]
        lines[-1] = lines[-1][: span.end.column]
        return "\n".join(lines)[span.start.column :]

    def _blank(self, span: CodeRange) -> None:
        for line, column in self._positions(span):
            self.lines[line - 1][column] = " "

    def _put(self, line: int, column: int, text: str) -> None:
        self.lines[line - 1][column : column + len(text)] = text


def _interpolated(node: libcst.BaseExpression) -> list[libcst.BaseExpression]:
    match node:
        case libcst.ConcatenatedString():
            return _interpolated(node.left) + _interpolated(node.right)
        case libcst.FormattedString() | libcst.TemplatedString():
            holes = (libcst.FormattedStringExpression, libcst.TemplatedStringExpression)
            return [part.expression for part in node.parts if isinstance(part, holes)]
        case _:
            return []


class _RestoreStrings(ast.NodeTransformer):
    def __init__(self, starts: set[tuple[int, int]]) -> None:
        self._starts = starts

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_marker = isinstance(node.func, ast.Name) and node.func.id == _STRING_MARKER
        if not is_marker or (node.lineno, node.col_offset) not in self._starts:
            return node
        values: list[ast.expr] = [
            ast.copy_location(ast.FormattedValue(value, -1, None), value) for value in node.args
        ]
        return ast.copy_location(ast.JoinedStr(values), node)
