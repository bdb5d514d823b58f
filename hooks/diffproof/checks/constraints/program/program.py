"""One side's source, as the walks need it."""

import ast
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar

from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.checks.constraints.program.declarations import Declarations, Declared
from diffproof.checks.constraints.program.fields import (
    Field,
    Validator,
    read_fields,
    read_validators,
)
from diffproof.checks.constraints.program.names import Names
from diffproof.checks.constraints.program.survey import Survey
from diffproof.semantic.index import Index
from diffproof.semantic.scopes import Scope, parameters

R = TypeVar("R")


class Program:
    def __init__(self, index: Index, sources: Collection[str]) -> None:
        self.index = index
        self.names = Names(index)
        self.classes = Classes(self.names)
        self.declarations = Declarations(self.classes)
        self.survey = Survey(self.classes, sources)
        self._answers: dict[Hashable, Any] = {}

    def remembered(self, question: Hashable, answer: Callable[[], R]) -> R:
        if question not in self._answers:
            self._answers[question] = answer()
        return self._answers[question]

    def scope_of(self, path: str, node: ast.AST) -> Scope:
        return self.index.scopes(path).opened_by[node]

    def owner_of(self, path: str, function: ast.AST) -> Class | None:
        outer = self.scope_of(path, function).parent
        if outer and isinstance(outer.node, ast.ClassDef):
            return self.classes.at(path, outer.node)
        return None

    def annotation(self, path: str, function: shapes.Code, node: ast.expr | None) -> Declared:
        """One in the function's signature."""
        scope = self.scope_of(path, function)
        return self.declarations.read(path, scope.parent or scope, node)

    def fields(self, cls: Class) -> dict[str, Field]:
        return self.remembered(("fields", cls), lambda: read_fields(cls, self.declarations))

    def validators(self, cls: Class) -> list[Validator]:
        return self.remembered(("validators", cls), lambda: read_validators(cls, self.fields(cls)))

    def is_generator(self, path: str, function: shapes.Code) -> bool:
        def look() -> bool:
            lines = self.index.module(path).lines[function.lineno - 1 : function.end_lineno]
            return any("yield" in one for one in lines) and shapes.traits(function).yields

        return self.remembered(("generator", function), look)

    def declares_bounds(self, path: str, function: shapes.Code) -> bool:
        def look() -> bool:
            annotations = (one.annotation for one in parameters(function.args))
            return any(self.annotation(path, function, one).holds_bounds for one in annotations)

        return self.remembered(("bounds", function), look)
