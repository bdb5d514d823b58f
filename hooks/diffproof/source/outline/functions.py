"""What functions add to an outline: signatures, results, attributes and bodies."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence

from diffproof.source.outline.drafts import Drafts, qualified
from diffproof.source.outline.model import RESULT, Routine
from diffproof.source.outline.slices import Slicer
from diffproof.source.outline.words import Source, attributes_in
from diffproof.source.scopes import defaults, parameters
from diffproof.source.syntax_tree import Definition, Function, header, last_name, statements
from diffproof.store import digest

_CLASS_OBJECTS = re.compile(r"[Tt]ype\[([^\]]*)")
_NEEDS_ITS_VALUE = re.compile(r"Final|ClassVar")


class Functions:
    def __init__(self, source: Source, drafts: Drafts) -> None:
        self._source = source
        self._drafts = drafts
        self._functions: dict[str, list[tuple[Function, Slicer]]] = defaultdict(list)
        self._assigned: set[tuple[str, str]] = set()
        self.abstract: dict[str, list[str]] = defaultdict(list)
        """By class."""

    def add_attributes(self) -> None:
        """After the class bodies, whose annotations make an assigned value irrelevant."""
        for name, functions in self._functions.items():
            for function, slicer in functions:
                self._stores(name.rpartition(".")[0], function, slicer)

    def routines(self) -> dict[str, Routine]:
        return {name: self._routine(found) for name, found in self._functions.items()}

    def read(self, node: Function, owner: str, guards: str) -> None:
        text = self._source.header(node)
        slicer = Slicer(self._source, node, is_method=bool(owner))
        self._functions[qualified(owner, node.name)].append((node, slicer))
        decorators = "\n".join(map(self._source.of, node.decorator_list))
        given = defaults(node.args)
        inferred = [given.get(one.arg) for one in parameters(node.args) if not one.annotation]
        values = [guards, decorators, *_CLASS_OBJECTS.findall(text)]
        values += map(self._source.of, filter(None, inferred))
        # A method with no real body counts as abstract, and `yield` changes what `async` means.
        is_hollow = len(node.body) < 3 and all(map(_is_filler, node.body))
        hollow = [type(one).__name__ for one in node.body[-1:] if is_hollow]
        traits = hollow, isinstance(node, ast.AsyncFunctionDef) and slicer.yields
        joined, types = "\n".join(values), self._annotations(node)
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
                    self._drafts.add("", name, inner.lineno, whole, values=whole)

    def _annotations(self, node: Function) -> str:
        if "# type:" in (text := self._source.header(node)):
            return text
        taken = [*(one.annotation for one in parameters(node.args)), *type_parameters(node)]
        # A class that a function takes is not one that it hands out.
        text = "\n".join(map(self._source.of, filter(None, taken))).replace("ype[", "ype [")
        return f"{text}\n{self._source.of(node.returns) if node.returns else ''}"

    def _stores(self, owner: str, function: Function, slicer: Slicer) -> None:
        stores = list(slicer.stores())
        for name, node, _ in stores:
            if isinstance(node, ast.AnnAssign):
                self._drafts.declared.add(f"{owner}.{name}")
        is_bare = any(not one.annotation for one in parameters(function.args)[1:])
        for name, node, number in stores:
            annotation = self._source.of(node.annotation) if isinstance(node, ast.AnnAssign) else ""
            if annotation and not _NEEDS_ITS_VALUE.search(annotation):
                objects = " ".join(_CLASS_OBJECTS.findall(annotation))
                self._drafts.add(
                    owner, name, node.lineno, annotation, values=objects, types=annotation
                )
            elif f"{owner}.{name}" in self._drafts.declared and not annotation:
                if (owner, name) not in self._assigned:
                    self._assigned.add((owner, name))
                    self._drafts.add(owner, name, node.lineno, "assigned")
            else:
                text, taken = slicer.stored_value(name, node, number)
                values = text + " ".join(_CLASS_OBJECTS.findall(taken))
                if taken and is_bare:  # Such parameters get their types from the overridden method.
                    inherited = owner if function.name == "__init__" else f".{function.name}"
                    values += f"\n{taken}\n{inherited}"
                self._drafts.add(owner, name, node.lineno, text, taken, values=values, types=taken)

    def _routine(self, found: Sequence[tuple[Function, Slicer]]) -> Routine:
        whole = "\n".join(self._source.whole(node) for node, _ in found)
        headers = "\n".join(self._source.header(node) for node, _ in found)
        values = [*_CLASS_OBJECTS.findall(headers)]
        for node, _ in found:
            values += map(self._source.of, (*node.decorator_list, *defaults(node.args).values()))
            values.append(self._source.lines(node.body[0].lineno, node.end_lineno or 0))
        shapes = [
            (slicer.yields, isinstance(n.body[-1], ast.Return | ast.Assign), _filler_at_end(n))
            for n, slicer in found
        ]
        return Routine(
            digest(whole),
            digest(headers, shapes),
            min(slicer.length for _, slicer in found),
            all(_is_annotated(node) for node, _ in found),
            [_decorator_name(one) for node, _ in found for one in node.decorator_list],
            self._drafts.names_of_module("\n".join(values)),
            self._drafts.names_of_module("\n".join(self._annotations(node) for node, _ in found)),
            sorted(attributes_in(whole)),
        )


def type_parameters(node: Definition) -> list[ast.expr]:
    return getattr(node, "type_params", [])


def _is_filler(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise():
            return any(last_name(one) == "NotImplementedError" for one in header(node))
        case _:
            return False


def _filler_at_end(node: Function) -> str:
    last = node.body[-1]
    return type(last).__name__ if len(node.body) < 3 and _is_filler(last) else ""


def _is_annotated(node: Function) -> bool:
    named = (one.annotation or one.arg in ("self", "cls") for one in parameters(node.args))
    return node.returns is not None and all(named)


def _decorator_name(node: ast.expr) -> str:
    return last_name(node.func if isinstance(node, ast.Call) else node)
