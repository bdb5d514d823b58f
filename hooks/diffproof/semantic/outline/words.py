"""Source as text and words. Quoted annotations and type comments need no special reading so."""

import ast
import re
from collections.abc import Iterable

from diffproof.semantic.search import normalised
from diffproof.semantic.syntax_tree import Definition

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_ATTRIBUTE = re.compile(r"\.\s*([^\W\d]\w*)")
_QUOTED = re.compile(r"[\"'](\w+)[\"']")
_KEYWORD = re.compile(r"(\w+)\s*=")
_BY_NAME = re.compile(r"(?:has|get|set|del)attr\(|attrgetter|methodcaller")
_CASE = re.compile(r"case\s+[^\n]*\(")
# The class of some value, handed to those who may then call it without naming it.
_CLASS_OF = re.compile(
    r"type\((?!self\))(?![^()]*\)\s*(?:\.__(?:qual)?name__|is\b|[=!]=|}))"
    r"|(?<!self)\.__class__(?!\.__(?:qual)?name__)"
    r"|[Tt]ype\[[\"']?(?:Self|_?[A-Z]{1,2}\d?|\w*T|\w*T_\w+|_?T[A-Z]\w*)\b"
    r"|(?:return|yield|=) *(?:cls|type\(self\)|self\.__class__)(?![\w.(])"
)
_REMARK = re.compile(r"\s*(?:#(?!\s*type:)|$)")
_LONG_LINE = 500
_OWN_CONSTRUCTOR = re.compile(r"super\([^()]*\)\.__(?:init|new)__")


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(normalised(text)))


def attributes_in(text: str) -> set[str]:
    text = normalised(text)
    found = set(_ATTRIBUTE.findall(_OWN_CONSTRUCTOR.sub("", text) if "super(" in text else text))
    if ("attr" in text or "caller" in text) and _BY_NAME.search(text):
        found.update(_QUOTED.findall(text))
    if "case" in text and _CASE.search(text):
        found.update(_KEYWORD.findall(text))
    if ("ype" in text or "__class__" in text or "cls" in text) and _CLASS_OF.search(text):
        found |= {"__init__", "__new__"}
    if "type(" in text:
        found.add("__class__")
    return found


class Source:
    """A module's lines, less its docstrings."""

    def __init__(self, lines: list[str], owners: Iterable[ast.AST]) -> None:
        self._lines = lines
        self._kept: list[str | None] = list(lines)
        for owner in owners:
            match getattr(owner, "body", ()):
                case [ast.Expr(ast.Constant(str())) as first, *rest]:
                    end = last_line(first)
                    starts_alone = not lines[first.lineno - 1][: first.col_offset].strip()
                    if starts_alone and not (rest and rest[0].lineno == end):
                        self._kept[first.lineno - 1 : end] = [None] * (end - first.lineno + 1)
                case _:
                    pass

    def lines(self, first: int, last: int) -> str:
        return "\n".join(line for line in self._kept[first - 1 : last] if line is not None)

    def whole(self, node: ast.stmt) -> str:
        line = self._lines[node.lineno - 1]
        if len(line) > _LONG_LINE and first_line(node) == last_line(node) and ";" in line:
            # Or each of the line's statements would hold them all.
            comment = line[line.find("# type:") :] if "# type:" in line else ""
            return line.encode()[node.col_offset : node.end_col_offset].decode() + comment
        return self.lines(first_line(node), last_line(node))

    def header(self, node: ast.stmt | ast.ExceptHandler) -> str:
        """A statement up to its first block."""
        if isinstance(node, ast.Match):
            headers = [(case.pattern.lineno, case.body[0].lineno) for case in node.cases]
            return "\n".join(
                self.lines(first, max(first, last - 1))
                for first, last in [(node.lineno, headers[0][0]), *headers]
            )
        body: list[ast.stmt] = getattr(node, "body", [])
        if not body and isinstance(node, ast.stmt):
            return self.whole(node)
        inner = body[0]
        shares_a_line = self._lines[inner.lineno - 1][: inner.col_offset].strip()
        last = first_line(inner) - (not shares_a_line)
        while last > node.lineno and _REMARK.match(self._lines[last - 1]):
            last -= 1
        return self.lines(first_line(node), last)

    def of(self, node: ast.expr | ast.arg) -> str:
        if node.lineno != node.end_lineno:
            return self.lines(node.lineno, last_line(node))
        line = self._lines[node.lineno - 1]
        return line[node.col_offset : node.end_col_offset] if line.isascii() else line


def first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    decorated = isinstance(node, Definition) and node.decorator_list
    return decorated[0].lineno if decorated else node.lineno


def last_line(node: ast.stmt | ast.expr | ast.arg | ast.ExceptHandler) -> int:
    return node.end_lineno or node.lineno
