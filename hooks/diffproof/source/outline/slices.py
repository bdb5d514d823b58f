"""The statements of a function from which a type checker infers its result and its attributes."""

import ast
import keyword
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from diffproof.source.outline.words import Source
from diffproof.source.scopes import defaults, parameters
from diffproof.source.search import normalised
from diffproof.source.syntax_tree import Definition, Function, last_name, statements

_VARIABLE = re.compile(r"(?<![\w.])([^\W\d]\w*)(?:\.(\w+))?")
_KEYWORDS = frozenset(keyword.kwlist)
_YIELD = re.compile(r"\byield\b")
EMPTY_CONTAINER = r"(?:\[\]|\{\}|[\w.]+\((?:list|set|dict)?\))"
# Type checkers learn what such a container holds from what is done with it later.
_EMPTY = re.compile(rf"=\s*{EMPTY_CONTAINER}\s*(?:#.*)?$")
_BLOCK = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Match)


def targets_of(node: ast.stmt) -> list[ast.expr]:
    """What a statement assigns or deletes, unpacked."""
    match node:
        case ast.Assign(targets) | ast.Delete(targets):
            pending = list(targets)
        case ast.AnnAssign(target) | ast.AugAssign(target) | ast.For(target) | ast.AsyncFor(target):
            pending = [target]
        case ast.With(items) | ast.AsyncWith(items):
            pending = [item.optional_vars for item in items if item.optional_vars]
        case _:
            return []
    found: list[ast.expr] = []
    while pending:
        match pending.pop():
            case ast.Tuple(elements) | ast.List(elements):
                pending += elements
            case ast.Starred(inner):
                pending.append(inner)
            case target:
                found.append(target)
    return found


class Slicer:
    """Works on the function's outermost statements, so a slice holds the conditions around it."""

    def __init__(self, source: Source, function: Function, *, is_method: bool) -> None:
        self._source = source
        self._function = function
        self._parameters = parameters(function.args)
        self._receiver = self._parameters[0].arg if is_method and self._parameters else None
        self._nested = [[top, *statements(top)] for top in function.body]
        self.length = sum(map(len, self._nested))

    @cached_property
    def yields(self) -> bool:
        text = self._source.whole(self._function)
        return bool("yield" in text and _YIELD.search(text))

    def result(self) -> str:
        """Empty if the function plainly returns None."""
        returning = {
            number: [one for one in nested if isinstance(one, ast.Return)]
            for number, nested in enumerate(self._nested)
        }
        returns = [one for found in returning.values() for one in found]
        if self.yields or any(one.value for one in returns):
            seeds = {number for number, found in returning.items() if found}
            seeds |= {number for number, text in enumerate(self._texts) if _YIELD.search(text)}
            seeds |= {number for number, top in enumerate(self._function.body) if _ends(top)}
            if not isinstance(self._function.body[-1], ast.Return):
                seeds.add(len(self._nested) - 1)
            return self._slice(seeds, set())
        # It returns None unless it never returns.
        ends = [] if returns else self._ways_to_end(self._function.body)
        callees = "\n".join(ends)
        return self._slice(set(), self._variables(callees)) + callees

    def stores(self) -> Iterator[tuple[str, ast.stmt, int]]:
        """Each attribute assigned through the receiver: its statement, and the outermost one."""
        for number, nested in enumerate(self._nested):
            for statement in nested:
                for target in targets_of(statement):
                    match target:
                        case ast.Attribute(ast.Name(owner), name) if owner == self._receiver:
                            yield name, statement, number
                        case _:
                            pass

    def stored_value(self, name: str, statement: ast.stmt, number: int) -> tuple[str, str]:
        """The statements that decide an attribute's type, and the parameters that they read."""
        variable, seeds = f"{self._receiver}.{name}", {number}
        if _EMPTY.search(self._source.header(statement)):
            seeds |= {other for other, read in enumerate(self._read) if variable in read}
        text = self._slice(seeds, set())
        read, given = self._variables(text), defaults(self._function.args)
        used = [one for one in self._parameters if one.arg in read and one.arg != self._receiver]
        pieces = [self._source.of(one) for one in used]
        pieces += [self._source.of(given[one.arg]) for one in used if one.arg in given]
        return text, "\n".join(pieces)

    def _ways_to_end(self, block: Sequence[ast.stmt]) -> list[str]:
        """What would keep a block from running to its end. Empty if it plainly does."""
        if certain := [self._source.whole(one) for one in block if _ends(one)]:
            return certain
        match block[-1] if block else None:
            case ast.Expr(ast.Call(callee) | ast.Await(ast.Call(callee))):
                return [self._source.of(callee)]
            case ast.If(_, body, orelse) as branch:
                arms = self._ways_to_end(body), self._ways_to_end(orelse)
                is_open = all(arms) or "raise" in self._source.whole(branch)
                return [self._source.header(branch), *arms[0], *arms[1]] if is_open else []
            case ast.With(_, body) | ast.AsyncWith(_, body) as manager:
                ends = self._ways_to_end(body)
                return ends and [self._source.header(manager), *ends]
            case ast.Try() | ast.TryStar() | ast.Match() | ast.While() as last:
                return [self._source.whole(last)]
            case _:
                return []

    def _slice(self, chosen: set[int], needed: set[str]) -> str:
        fresh = chosen
        while fresh or needed:
            needed = needed.union(*(self._read[number] for number in fresh))
            fresh = {
                number
                for number, touched in enumerate(self._touched)
                if number not in chosen and not touched.isdisjoint(needed)
            }
            chosen, needed = chosen | fresh, set[str]()
        return "".join(f"{self._texts[number]}\n" for number in sorted(chosen))

    @cached_property
    def _texts(self) -> list[str]:
        return [self._source.whole(top) for top in self._function.body]

    @cached_property
    def _read(self) -> list[set[str]]:
        read = (self._variables(text) for text in self._texts)
        return [found | {name.partition(".")[0] for name in found} for found in read]

    @cached_property
    def _touched(self) -> list[set[str]]:
        """For each outermost statement, the variables that it may bind or narrow."""
        direct = [
            read if ":=" in text else self._variables("\n".join(map(self._binding_text, nested)))
            for nested, text, read in zip(self._nested, self._texts, self._read, strict=True)
        ]
        # Testing `missing`, after `missing = x is None`, narrows `x`.
        aliases = {
            target.id: self._variables(self._source.of(one.value))
            for nested in self._nested
            for one in nested
            if isinstance(one, ast.Assign | ast.AnnAssign) and one.value and _is_a_test(one.value)
            for target in targets_of(one)
            if isinstance(target, ast.Name)
        }
        return [
            found.union(*(aliases[name] for name in found & aliases.keys())) for found in direct
        ]

    def _binding_text(self, node: ast.stmt) -> str:
        if isinstance(node, (*_BLOCK, ast.Assert, ast.Import, ast.ImportFrom, ast.Global)):
            return self._source.header(node)
        if isinstance(node, Definition):
            return node.name
        if isinstance(node, ast.Try | ast.TryStar):
            return " ".join(handler.name or "" for handler in node.handlers)
        return " ".join(map(self._source.of, targets_of(node)))

    def _variables(self, text: str) -> set[str]:
        """Names, with each attribute of the receiver as a variable of its own."""
        return {
            f"{name}.{attribute}" if attribute and name == self._receiver else name
            for name, attribute in _VARIABLE.findall(normalised(text))
            if name not in _KEYWORDS
        }


def _is_a_test(value: ast.expr) -> bool:
    match value:
        case ast.Call(callee):
            return last_name(callee).lstrip("_").startswith(("is", "has", "callable", "bool"))
        case _:
            return isinstance(value, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Name)


def _ends(node: ast.stmt) -> bool:
    match node:
        case ast.Raise() | ast.Assert(ast.Constant()) | ast.While(ast.Constant()):
            return True
        case ast.Expr(ast.Call(ast.Attribute(_, name) | ast.Name(name))):
            return sounds_final(name)
        case _:
            return False


def sounds_final(callee: str) -> bool:
    return bool(re.search(r"(?i)exit|abort|fail|skip|raise|never|die", callee))
