"""The values that one side's code spells out, with the names of constants resolved."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeGuard, cast

from diffproof.checks.constraints.program.names import folded, is_modest
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import dotted_name, is_filler, last_name
from diffproof_bot.evidence.behavior.references import References, own_nodes
from diffproof_bot.evidence.behavior.versions import is_function

UNKNOWN = object()
_LONGEST_TEXT, _MOST_WORDS = 60, 3
_MOST_ENTRIES = 40
"""Of a table, where other code names it."""
_DEEPEST = 3
"""Names of constants that are followed to further names."""
_REPORTERS = re.compile(
    r"debug|info|warn|warning|error|exception|critical|log|print|fail|_|gettext|gettext_lazy"
    r"|\w*(Error|Exception|Warning)"
)
_TESTERS = re.compile(
    r"get|pop|setdefault|(starts|ends)with|[lr]?(strip|split|find|index|partition)"
    r"|remove(pre|suf)fix|replace|count|min|max|range"
)
_PLACEHOLDER = re.compile(r"%[\d.]*[sdrf]\b|%\(\w+\)|\{\w*[}:!].|.\{\w*\}")
_FLAGS = {name: int(flag) for name, flag in re.RegexFlag.__members__.items() if name != "DEBUG"}


class Literal(NamedTuple):
    source: str
    """Of a number, a short text, a truth value or None."""
    is_tested: bool
    """The code compares something with it, or looks for it."""


class Pattern(NamedTuple):
    """A regular expression."""

    text: str
    flags: int


class Literals:
    """Of one side. Get it with `changes.once`."""

    def __init__(self, changes: Changes, side: Side) -> None:
        self.references = changes.once(References, side)
        self.value = cache(self._value)
        self.of = cache(self._of)
        self.callees = cache(self._callees)
        self._entries = cache(self._all_entries)

    def _value(self, holder: Defined, node: ast.expr, depth: int = 0) -> object:
        """What an expression in a definition's code always is, or else `UNKNOWN`."""
        try:
            match node:
                case ast.Name() | ast.Attribute() if depth < _DEEPEST:
                    constant = self._constant(holder, node)
                    return self.value(*constant, depth + 1) if constant else UNKNOWN
                case ast.BinOp(left, op, right):
                    b = self.value(holder, right, depth)  # A long chain leans to the left.
                    a = self.value(holder, left, depth) if is_number(b) else UNKNOWN
                    result = folded(op, a, b) if is_number(a) and is_number(b) else None
                    return UNKNOWN if result is None else result
                case ast.Call(ast.Name("frozenset" | "set" | "tuple"), [items]):
                    return self.value(holder, items, depth)
                case _:
                    return ast.literal_eval(node)
        except (ValueError, TypeError, OverflowError, RecursionError):
            return UNKNOWN

    def _within(self, holder: Defined, root: ast.AST, depth: int = 0) -> Iterator[Literal]:
        """Those in an expression or a statement's own line, without messages."""
        pending = [(root, False)]
        while pending:
            node, is_tested = pending.pop()
            if _is_message(node) or _is_raw(holder, node):
                continue
            if isinstance(node, ast.Constant | ast.UnaryOp | ast.BinOp) and (
                source := source_of(self.value(holder, node, depth))
            ):
                yield Literal(source, is_tested)
            elif depth < _DEEPEST and (constant := self._constant(holder, node)):
                entries = self._entries(*constant, depth + 1)
                yield from (Literal(source, is_tested) for source in entries)
            else:
                pending += [(part, is_tested or _tests(node, part)) for part in _parts(node)][::-1]

    def _all_entries(self, constant: Defined, value: ast.expr, depth: int) -> list[str]:
        found = islice(self._within(constant, value, depth), _MOST_ENTRIES)
        return [literal.source for literal in found]

    def patterns(self, defined: Defined) -> list[Pattern]:
        """What it gives to `re`, and its raw strings, which in a table are mostly patterns too."""
        found: dict[str, Pattern] = {}
        for node in own_nodes(defined):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re" | "regex")), [first, *_]):
                    if isinstance(text := self.value(defined, first), str):
                        names = (n.attr for n in ast.walk(node) if isinstance(n, ast.Attribute))
                        found[text] = Pattern(text, sum({_FLAGS.get(name, 0) for name in names}))
                case ast.Constant(str(text)) if _is_raw(defined, node):
                    found.setdefault(text, Pattern(text, 0))
                case _:
                    pass
        return list(found.values())

    def _of(self, defined: Defined) -> dict[ast.AST, list[Literal]]:
        """For each statement of a definition. Its first line has its defaults."""
        heads = (n for n in own_nodes(defined) if isinstance(n, ast.stmt | ast.match_case))
        return {node: list(self._within(defined, node)) for node in heads}

    def _callees(self, function: Defined) -> list[Defined]:
        calls = (node.func for node in own_nodes(function) if isinstance(node, ast.Call))
        meant = (found for name in calls for found in self.references.meanings(function, name))
        callees = (d.members.get("__init__", d) if d.kind == "class" else d for d in meant)
        return list(dict.fromkeys(filter(is_function, (*function.own_members(), *callees))))

    def _constant(self, holder: Defined, node: ast.AST) -> tuple[Defined, ast.expr] | None:
        """The definition and the value of a name that a module or class assigns once."""
        is_name = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
        match self.references.meanings(holder, cast(ast.expr, node)) if is_name else []:
            case [Defined(nodes=[ast.Assign() | ast.AnnAssign() as statement]) as defined]:
                targets = vars(statement).get("targets") or [vars(statement)["target"]]
                is_plain = defined.name in map(dotted_name, targets)
                return (defined, statement.value) if is_plain and statement.value else None
            case _:
                return None


def is_number(value: object) -> TypeGuard[int | float]:
    return is_modest(value) and not isinstance(value, bool)


def source_of(value: object) -> str:
    """Empty unless it is a value that may serve as an input. A sentence is taken for a message."""
    if isinstance(value, str | bytes):
        is_fit = len(value) <= _LONGEST_TEXT and len(value.split()) <= _MOST_WORDS
    else:
        is_fit = is_number(value) or value is None or isinstance(value, bool)
    return repr(value) if is_fit else ""


def _is_message(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = node.func.attr if isinstance(node.func, ast.Attribute) else last_name(node.func)
        return _REPORTERS.fullmatch(name) is not None
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _PLACEHOLDER.search(node.value) is not None
    return isinstance(node, ast.Raise | ast.JoinedStr) or is_filler(node)


def _parts(node: ast.AST) -> list[ast.AST]:
    """Its children, without statements, annotations and an assertion's message."""
    fields = vars(node)
    skipped = fields.get("annotation"), fields.get("returns"), fields.get("msg")
    children = ast.iter_child_nodes(node)
    return [c for c in children if not (isinstance(c, ast.stmt | ast.match_case) or c in skipped)]


def _tests(node: ast.AST, part: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, name) | ast.Name(name)):
            is_table = part is node.func and name == "get"
            return is_table or (part in node.args and _TESTERS.fullmatch(name) is not None)
        case ast.Subscript():
            return True
        case _:
            return isinstance(node, ast.Compare | ast.pattern)


def _is_raw(defined: Defined, node: ast.AST) -> bool:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return False
    line, column = defined.module.start(node)
    return defined.module.line(line)[column - 1 : column] in ("r", "R")
