"""The statements of a function from which a type checker infers its result and its attributes."""

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from typing import get_args

from diffproof.semantic.outline import flow
from diffproof.semantic.outline.words import Source
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.search import normalised
from diffproof.semantic.syntax_tree import Definition, Function, header, last_name, statements
from diffproof.store import digest

_VARIABLE = re.compile(r"(?<![\w.])([^\W\d]\w*)(?:\.(\w+))?")
_KEYWORDS = frozenset(keyword.kwlist)
_EMPTY_CONTAINER = r"(?:\[\]|\{\}|[\w.]+\((?:list|set|dict)?\))"
# Type checkers learn what such a container holds from what is done with it later.
_EMPTY = re.compile(rf"=\s*{_EMPTY_CONTAINER}\s*(?:#.*)?$")
_QUALIFIERS = ("Final", "ClassVar")
_CONTAINERS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
_BLOCK = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Match)

Store = tuple[str, ast.stmt, int]
"""An attribute that is assigned on the receiver or its class, its statement, and the outermost."""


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


def starts_container(node: ast.stmt, source: Source) -> bool:
    """Whether it assigns one that a type checker may learn about from later uses."""
    match node:
        case ast.Assign(value=ast.Call()):
            return bool(_EMPTY.search(source.header(node)))
        case _:
            return isinstance(node, ast.Assign) and isinstance(node.value, _CONTAINERS)


def is_inferred(node: ast.stmt) -> bool:
    """Whether the types of the variables that it binds follow from their values."""
    return not isinstance(node, ast.AnnAssign) or last_name(node.annotation) in _QUALIFIERS


class Slicer:
    """Works on the function's outermost statements, so a slice holds the conditions around it."""

    def __init__(
        self, source: Source, function: Function, rebound: Container[str], *, owner: str
    ) -> None:
        """`rebound` has the builtins whose names the file uses for something else."""
        self._source = source
        self._rebound = rebound
        self._function = function
        self._parameters = parameters(function.args)
        self._receiver = self._parameters[0].arg if owner and self._parameters else None
        self._owners = {self._receiver, owner.rpartition(".")[2]} if owner else set[str]()
        self._nested = [[top, *statements(top)] for top in function.body]

    @cached_property
    def yields(self) -> bool:
        return "yield" in self._source.whole(self._function) and flow.yields(self._function)

    def result(self) -> str:
        """Empty if the function plainly returns None."""
        return self._text(self._slice(self._eventful))

    def stores(self) -> Iterator[Store]:
        if not self._owners:
            return
        in_loops = re.search(rf"\bfor\b.*\b{self._receiver}\..*\bin\b", "\n".join(self._texts))
        for number, nested in enumerate(self._nested):
            for statement in nested:
                loops = header(statement) if in_loops else ()
                inner = (loop.target for loop in loops if isinstance(loop, ast.comprehension))
                for target in (*targets_of(statement), *inner):
                    match target:
                        case ast.Attribute(ast.Name(owner), name) if owner in self._owners:
                            yield name, statement, number
                        case _:
                            pass

    def stored_value(self, name: str, statement: ast.stmt, number: int) -> str:
        """The statements that decide an attribute's type."""
        is_empty = _EMPTY.search(self._source.header(statement))
        later = self._readers.get(f"{self._receiver}.{name}", []) if is_empty else []
        return self._text(self._slice([number, *later]))

    def bindings_for(self, text: str) -> str:
        """The statements that bind the local names of a text."""
        binders = (self._binders.get(name, []) for name in self._variables(text) - {self._receiver})
        return self._text(self._slice(number for numbers in binders for number in numbers))

    def parameters_in(self, text: str) -> str:
        read, arguments = self._variables(text), self._function.args
        used = [p for p in self._parameters if p.arg in read and p.arg != self._receiver]
        stars = {arguments.vararg: "*", arguments.kwarg: "**"}
        given = defaults(arguments)
        pieces = [stars.get(parameter, "") + self._source.of(parameter) for parameter in used]
        pieces += [self._source.of(given[p.arg]) for p in used if p.arg in given]
        return "\n".join(pieces)

    def settled_at(self, number: int) -> int:
        """How many statements a type checker has read once it knows what this one stores."""
        read = (name for chosen in self._slice([number]) for name in self._read[chosen])
        uses = (self._container_uses.get(name, [-1])[-1] + 1 for name in read)
        return max([number, *uses])

    def obstacles(self, stop: int) -> Iterator[tuple[int, str]]:
        """Each statement before this that may end the flow, with the slice that it adds."""
        covered: set[int] = set()
        for number in self._eventful:
            if number < stop:
                fresh = self._slice([number], covered) | {number}
                covered |= fresh
                yield number, self._text(fresh)

    def branches_before(self, statement: ast.stmt, number: int) -> str:
        """A digest of the syntax that may hide a statement whatever the types. Empty if none."""
        if self._function.body[number] is statement:
            return self._jumps_before[number]
        position = self._nested[number].index(statement)
        return digest(self._jumps_before[number], self._branches[number], position)

    @cached_property
    def _branches(self) -> list[str]:
        """For each outermost statement, a digest of its conditions and jumps."""

        def branch(node: ast.stmt) -> object:
            decides = isinstance(node, (*_BLOCK, ast.Assert, *get_args(Definition)))
            return node.col_offset, self._source.header(node) if decides else type(node).__name__

        return [digest(*map(branch, nested)) for nested in self._nested]

    @cached_property
    def _jumps_before(self) -> list[str]:
        found = [""]
        for top, branches in zip(self._function.body, self._branches, strict=True):
            may_jump = any(map(flow.jumps, flow.executed(top)))
            found.append(digest(found[-1], branches) if may_jump else found[-1])
        return found

    @cached_property
    def _eventful(self) -> list[int]:
        """The statements that may end the flow, or tell what a container holds."""
        filling = {number for uses in self._container_uses.values() for number in uses}
        return [
            number
            for number, top in enumerate(self._function.body)
            if number in filling
            or any(map(flow.jumps, flow.executed(top)))
            or any(flow.calls(node, self._rebound) for node in flow.executed(top))
        ]

    @cached_property
    def _container_uses(self) -> dict[str, list[int]]:
        """For each variable that starts as a container, the statements that read it later."""
        found: dict[str, list[int]] = {}
        for number, nested in enumerate(self._nested):
            for node in nested:
                if starts_container(node, self._source):
                    for name in self._variables(self._binding_text(node)) - found.keys():
                        found[name] = [n for n in self._readers.get(name, []) if n > number]
        return {name: uses for name, uses in found.items() if uses}

    def _slice(self, seeds: Iterable[int], known: Container[int] = ()) -> set[int]:
        chosen = {number for number in seeds if number not in known}
        pending, followed = list(chosen), set[str]()
        while pending:
            names = self._read[pending.pop()] - followed
            followed |= names
            binders = {number for name in names for number in self._binders.get(name, ())}
            fresh = [number for number in binders if number not in chosen and number not in known]
            chosen.update(fresh)
            pending += fresh
        return chosen

    def _text(self, numbers: Iterable[int]) -> str:
        return "".join(f"{self._texts[number]}\n" for number in sorted(numbers))

    @cached_property
    def _readers(self) -> dict[str, list[int]]:
        return _numbers_by_name(self._read)

    @cached_property
    def _binders(self) -> dict[str, list[int]]:
        return _numbers_by_name(self._touched)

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
        if type(node).__name__ == "TypeAlias":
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


def _numbers_by_name(names: list[set[str]]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = defaultdict(list)
    for number, in_statement in enumerate(names):
        for name in in_statement:
            found[name].append(number)
    return found
