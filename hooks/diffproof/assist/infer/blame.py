"""Guessing, from its place and the names in it, which annotations caused a type error."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, pairwise

from diffproof.assist.infer.annotator import Candidate
from diffproof.assist.infer.proposal import Named, parts
from diffproof.checks.types.fault import Kind
from diffproof.checks.types.reading import fault_of
from diffproof.finding import Finding
from diffproof.semantic.classes import members
from diffproof.semantic.index import Symbol
from diffproof.semantic.scopes import Binding, class_of_receiver, defaults, parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, Located, header, last_name

_QUOTED = re.compile(r'["`](.*?)["`]')
_EXITS = ast.Return | ast.Yield | ast.YieldFrom
_MOST_STEPS = 10

_Code = tuple[str, ast.AST]
"""A node, and the file that holds it."""


class Blame:
    def __init__(self, annotated: Side, candidates: Iterable[Candidate]) -> None:
        self._index = annotated.index
        self._candidates = list(candidates)
        self._by_name: dict[str, list[Candidate]] = defaultdict(list)
        for candidate in self._candidates:
            self._by_name[candidate.function.name].append(candidate)

    def suspects(self, error: Finding, reach: int) -> list[Candidate]:
        """The candidates in the nearest `reach` rings that have any, the likeliest first."""
        rings = islice(filter(None, self._rings(error)), reach)
        return list(dict.fromkeys(suspect for ring in rings for suspect in ring))

    def nearby(self, error: Finding, files: int) -> list[Candidate]:
        """All in the error's own file, then in those that mention most of the types in it."""
        names = set(re.findall(r"\w+", " ".join(_QUOTED.findall(error.message))))

        def distance(path: str) -> tuple[bool, int, str]:
            text = self._index.module(path).text
            return path != error.path, sum(name not in text for name in names), path

        nearest = sorted({candidate.path for candidate in self._candidates}, key=distance)[:files]
        return [c for path in nearest for c in self._candidates if c.path == path]

    def _rings(self, error: Finding) -> Iterator[list[Candidate]]:
        path = error.path
        start, end = (error.line, error.column), (error.end_line, error.end_column)
        chain = self._index.module(path).enclosing(start, end)
        statement = [node for node in chain if isinstance(node, ast.stmt)][-1:]
        match statement:
            case [ast.Import() | ast.ImportFrom() as node]:
                yield self._needing(path, chain[-1] if isinstance(chain[-1], ast.alias) else node)
            case [ast.FunctionDef() | ast.AsyncFunctionDef() as node]:
                yield from self._in_signature(path, node, chain)
            case [node]:
                first = node if fault_of(error).kind is Kind.WRONG_ASSIGNMENT else chain[-1]
                origins = self._origins((path, first), (path, node))
                yield self._receivers(error, chain) + next(origins)
                yield from origins
            case _:
                pass
        yield self._implicit(error)
        for function in reversed([node for node in chain if isinstance(node, Function)]):
            yield self._of(path, function)
        words = (quoted.rpartition(".")[2] for quoted in _QUOTED.findall(error.message))
        yield [c for word in words for c in self._by_name.get(word, [])]

    def _implicit(self, error: Finding) -> list[Candidate]:
        """Special methods are called without being named, but the message may name their class."""
        words = set(re.findall(r"\w+", error.message))
        return [
            candidate
            for candidate in self._candidates
            if candidate.function.name.startswith("__") and _owner(candidate) in words
        ]

    def _needing(self, path: str, imported: ast.AST) -> list[Candidate]:
        names = {node.name for node in ast.walk(imported) if isinstance(node, ast.alias)}
        return [
            candidate
            for candidate in self._candidates
            if candidate.path == path
            for proposal in candidate.proposals
            for part in parts(proposal.hint)
            if isinstance(part, Named) and part.name.partition(".")[0] in names
        ]

    def _in_signature(
        self, path: str, function: Function, chain: list[Located]
    ) -> Iterator[list[Candidate]]:
        own, given = self._of(path, function), defaults(function.args)
        for parameter in parameters(function.args):
            if parameter in chain or given.get(parameter.arg) in chain:
                yield _for(own, parameter.arg)
        if function.returns in chain:
            yield _for(own, None)
        # An override that no longer fits: either method may be the cause.
        yield own
        yield self._by_name.get(function.name, [])

    def _receivers(self, error: Finding, chain: list[Located]) -> list[Candidate]:
        """The annotation that a value was refused by."""
        if fault_of(error).kind is Kind.WRONG_RETURN:
            functions = [node for node in chain if isinstance(node, Function)]
            return [c for f in functions[-1:] for c in _for(self._of(error.path, f), None)]
        pairs = [(call, given) for call, given in pairwise(chain) if isinstance(call, ast.Call)]
        if fault_of(error).kind is not Kind.WRONG_ARGUMENT or not pairs:
            return []
        call, given = pairs[-1]
        name = last_name(call.func)
        resolved = self._functions(error.path, call.func)
        certain = [candidate for where in resolved for candidate in self._of(*where)]
        built = [c for c in self._by_name.get("__init__", []) if _owner(c) == name]
        callees = certain or built or self._by_name.get(name, [])
        return [c for callee in callees for c in _for([callee], _taker(callee, call, given))]

    def _origins(self, subject: _Code, statement: _Code) -> Iterator[list[Candidate]]:
        """The annotations that a value's type can come from, one step further back each time."""
        ring, seen = [subject], {subject}
        for _ in range(_MOST_STEPS):
            steps = [
                step for path, code in ring for n in header(code) for step in self._step(path, n)
            ]
            yield [step for step in steps if isinstance(step, Candidate)]
            further = [*(step for step in steps if isinstance(step, tuple)), statement]
            ring = [code for code in dict.fromkeys(further) if code not in seen]
            seen.update(ring)

    def _step(self, path: str, node: ast.AST) -> Iterator[Candidate | _Code]:
        if not isinstance(node, ast.Name | ast.Attribute):
            return
        for holder, binding in self._bindings(path, node):
            if isinstance(binding.node, Function):
                yield from _for(self._of(holder, binding.node), None)
                if binding.node.returns is None:
                    exits = (n for n in ast.walk(binding.node) if isinstance(n, _EXITS))
                    yield from ((holder, exit_) for exit_ in exits)
            elif isinstance(binding.node, ast.arg) and isinstance(binding.scope.node, Function):
                yield from _for(self._of(holder, binding.scope.node), binding.name)
            elif not isinstance(binding.node, ast.ClassDef):
                yield holder, binding.node

    def _bindings(self, path: str, node: ast.expr) -> list[tuple[str, Binding]]:
        """What a name stands for. Without types, an attribute may be any class's."""
        scope = self._index.scopes(path).around[node]
        bound = scope.lookup(node.id) if isinstance(node, ast.Name) else []
        if local := [binding for binding in bound if binding.scope.parent and not binding.imported]:
            return [(path, binding) for binding in local]
        targets = self._index.resolve(path, node)
        if any(targets) or not isinstance(node, ast.Attribute):
            return [(found.path, found.binding) for found in targets if isinstance(found, Symbol)]
        owner = (
            class_of_receiver(scope, node.value.id) if isinstance(node.value, ast.Name) else None
        )
        namesakes = self._members.get(node.attr, [])
        own = members(owner).get(node.attr, []) if owner else []
        return [(path, binding) for binding in own] or namesakes

    def _functions(self, path: str, callee: ast.expr) -> list[tuple[str, Function]]:
        found = self._bindings(path, callee) if last_name(callee) else []
        return [(holder, b.node) for holder, b in found if isinstance(b.node, Function)]

    def _of(self, path: str, function: Function) -> list[Candidate]:
        """By name, since the added imports have moved the lines."""
        name = self._index.scopes(path).opened_by[function].qualified_name
        namesakes = self._by_name.get(function.name, [])
        return [c for c in namesakes if (c.path, c.qualified_name) == (path, name)]

    @cached_property
    def _members(self) -> dict[str, list[tuple[str, Binding]]]:
        found: dict[str, list[tuple[str, Binding]]] = defaultdict(list)
        for path in sorted({candidate.path for candidate in self._candidates}):
            for node, scope in self._index.scopes(path).opened_by.items():
                if isinstance(node, ast.ClassDef):
                    for name, bindings in members(scope).items():
                        found[name] += [(path, binding) for binding in bindings]
        return found


def _for(candidates: list[Candidate], parameter: str | None) -> list[Candidate]:
    return [c for c in candidates if any(p.parameter == parameter for p in c.proposals)]


def _taker(callee: Candidate, call: ast.Call, argument: ast.AST) -> str:
    """The name of the parameter that an argument goes to, or else an empty one."""
    if isinstance(argument, ast.keyword):
        return argument.arg or ""
    names = [p.arg for p in (*callee.function.args.posonlyargs, *callee.function.args.args)]
    names = names[1:] if names[:1] in (["self"], ["cls"]) else names
    return next((n for n, given in zip(names, call.args, strict=False) if given is argument), "")


def _owner(candidate: Candidate) -> str | None:
    return candidate.qualified_name.rpartition(".")[0].rpartition(".")[2] or None
