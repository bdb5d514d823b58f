"""What functions add to an outline: signatures, results and attributes."""

import ast
import bisect
import re
from collections import defaultdict
from collections.abc import Container

from diffproof.semantic.outline.drafts import Drafts, qualified
from diffproof.semantic.outline.flow import Chain
from diffproof.semantic.outline.model import RESULT, is_special
from diffproof.semantic.outline.slices import Slicer, Store, is_inferred
from diffproof.semantic.outline.words import Source
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.syntax_tree import Definition, Function, last_name, statements

_CLASS_OBJECTS = re.compile(r"[Tt]ype\[([^\]]*)")
_NEEDS_ITS_VALUE = re.compile(r"Final|ClassVar")


class Functions:
    def __init__(self, source: Source, drafts: Drafts, rebound: Container[str]) -> None:
        self._rebound = rebound
        self._places: dict[Function, tuple[str, str]] = {}
        self._source = source
        self._drafts = drafts
        self._functions: dict[str, list[tuple[Function, Slicer]]] = defaultdict(list)
        self._assigned: set[tuple[str, str]] = set()
        self.abstract: dict[str, list[str]] = defaultdict(list)
        """By class."""

    def add_attributes(self) -> None:
        """After the class bodies, whose annotations make an assigned value irrelevant."""
        for name, functions in self._functions.items():
            chain = Chain(self._drafts, f"{name}#")
            for function, slicer in functions:
                if stores := list(slicer.stores()):
                    self._stores(name.rpartition(".")[0], function, slicer, stores)
                    self._ways_to(name.rpartition(".")[0], function, slicer, stores, chain)

    def read(self, node: Function, owner: str, guards: str, after: str) -> None:
        """`after` names the part of the last statement that may keep it from being defined."""
        self._places[node] = guards, after
        text = self._source.header(node)
        slicer = Slicer(self._source, node, self._rebound, owner=owner)
        self._functions[qualified(owner, node.name)].append((node, slicer))
        decorators = "\n".join(map(self._source.of, node.decorator_list))
        given = defaults(node.args)
        inferred = [given.get(one.arg) for one in parameters(node.args) if not one.annotation]
        values = [guards, decorators, *_CLASS_OBJECTS.findall(text)]
        values += map(self._source.of, filter(None, inferred))
        # A method with no real body counts as abstract, and `yield` changes what `async` means.
        kinds = [_hollow_kind(statement) for statement in node.body]
        hollow = kinds if all(kinds) else []
        traits = hollow, isinstance(node, ast.AsyncFunctionDef) and slicer.yields
        joined, types = "\n".join(values), "\n".join([self._annotations(node), *hollow])
        self._drafts.bind(
            owner, node.name, node.lineno, guards, text, traits, values=joined, types=types
        )
        if decorators and "abstract" in self._drafts.unaliased(decorators):
            self.abstract[owner].append(node.name)
        if node.returns is None and node.name != "__init__" and (result := slicer.result()):
            self._drafts.add(owner, node.name + RESULT, node.lineno, result, values=result)
        if "global" in (whole := self._source.whole(node)):
            for inner in statements(node):
                for name in inner.names if isinstance(inner, ast.Global) else ():
                    self._drafts.add("", name, inner.lineno, guards, whole, values=guards + whole)
                    self._drafts.bound.append(name)

    def _annotations(self, node: Function) -> str:
        if "# type:" in (text := self._source.header(node)):
            return text
        taken = [*(one.annotation for one in parameters(node.args)), *type_parameters(node)]
        # A class that a function takes is not one that it hands out.
        text = "\n".join(map(self._source.of, filter(None, taken))).replace("ype[", "ype [")
        return f"{text}\n{self._source.of(node.returns) if node.returns else ''}"

    def _stores(self, owner: str, function: Function, slicer: Slicer, stores: list[Store]) -> None:
        for name, node, number in stores:
            if isinstance(node, ast.AnnAssign):
                self._drafts.declared.add(f"{owner}.{name}")
                may_be_hidden = self._places[function][0] or slicer.branches_before(node, number)
                if not (may_be_hidden or is_inferred(node)):
                    self._drafts.surely_declared.add(f"{owner}.{name}")
        for name, node, number in stores:
            if annotation := self._declared_type(node):
                objects = " ".join(_CLASS_OBJECTS.findall(annotation))
                self._drafts.add(
                    owner, name, node.lineno, annotation, values=objects, types=annotation
                )
            elif f"{owner}.{name}" in self._drafts.declared and not isinstance(node, ast.AnnAssign):
                if (owner, name) not in self._assigned:
                    self._assigned.add((owner, name))
                    self._drafts.add(owner, name, node.lineno, "assigned")
            else:
                text = slicer.stored_value(name, node, number)
                values, taken = _with_parameters(text, owner, function, slicer)
                self._drafts.add(owner, name, node.lineno, text, taken, values=values, types=taken)

    def _ways_to(
        self, owner: str, function: Function, slicer: Slicer, stores: list[Store], chain: Chain
    ) -> None:
        """What decides whether each assignment counts at all."""
        guards, before = self._places[function]
        receiver = "".join(map(self._source.of, parameters(function.args)[:1]))
        context = "\n".join([guards, *map(self._source.of, function.decorator_list)])
        is_typed = bool(self._annotations(function).strip())  # Or mypy does not read its body.
        method = context, receiver, is_typed, is_special(function.name) and function.name

        def add(name: str, line: int, text: str, *pieces: object, after: str = "") -> None:
            values, taken = _with_parameters(text, owner, function, slicer)
            self._drafts.add_reach(
                f"{owner}.{name}",
                line,
                (method, text, taken, *pieces),
                values=f"{context}\n{values}",
                types=f"{receiver}\n{taken}",
                after=[before, after],
            )

        inferred: list[tuple[Store, int]] = []
        for store in stores:
            name, node, number = store
            if annotation := self._declared_type(node):
                branches = slicer.branches_before(node, number)
                add(name, node.lineno, slicer.bindings_for(annotation), branches)
            elif f"{owner}.{name}" not in self._drafts.surely_declared or isinstance(
                node, ast.AnnAssign
            ):
                inferred.append((store, slicer.settled_at(number)))
        numbers, links = list[int](), [""]
        for number, text in slicer.obstacles(max((stop for _, stop in inferred), default=0)):
            values, taken = _with_parameters(text, owner, function, slicer)
            chain.extend(function.body[number].lineno, text, taken, values=values, types=taken)
            numbers.append(number)
            links.append(chain.last)
        for (name, node, number), stop in inferred:
            is_declared = f"{owner}.{name}" in self._drafts.declared
            text = slicer.stored_value(name, node, number) if is_declared else ""
            # A container that is returned takes its type from the annotation.
            text += self._source.of(function.returns) if function.returns and stop > number else ""
            add(name, node.lineno, text, after=links[bisect.bisect_left(numbers, stop)])

    def _declared_type(self, node: ast.stmt) -> str:
        """Empty unless the statement has an annotation that makes its value irrelevant."""
        annotation = self._source.of(node.annotation) if isinstance(node, ast.AnnAssign) else ""
        return "" if _NEEDS_ITS_VALUE.search(annotation) else annotation


def type_parameters(node: Definition) -> list[ast.expr]:
    return getattr(node, "type_params", [])


def _with_parameters(text: str, owner: str, function: Function, slicer: Slicer) -> tuple[str, str]:
    """All that some statements of a method mention as values, and the parameters that they read."""
    taken = slicer.parameters_in(text)
    values = text + " ".join(_CLASS_OBJECTS.findall(taken))
    # A parameter with no annotation gets its type from the overridden method.
    if taken and any(not parameter.annotation for parameter in parameters(function.args)[1:]):
        values += f"\n{taken}\n{owner if function.name == '__init__' else '.' + function.name}"
    return values, taken


def _hollow_kind(node: ast.stmt) -> str:
    """Empty for a statement that makes a body a real one to every type checker."""
    match node:
        case ast.Pass():
            return "pass"
        case ast.Expr(ast.Constant(value)):
            return f"{type(value).__name__}_constant"
        case ast.Raise(ast.Call(error) | error):
            return f"raise {error and last_name(error)}"
        case _:
            return ""
