"""One side's source, as the walks need it."""

import ast
from collections.abc import Collection

from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.program.classes import Class, Classes
from diffproof.checks.constraints.program.declarations import Declarations, Declared
from diffproof.checks.constraints.program.fields import (
    Field,
    Validator,
    has_plain_dump,
    read_fields,
    read_validators,
)
from diffproof.checks.constraints.program.names import Names
from diffproof.checks.constraints.program.reads import Reads, RecordingIndex, unit_of
from diffproof.checks.constraints.program.survey import Survey
from diffproof.semantic.index import Index
from diffproof.semantic.scopes import Binding, Scope, parameters


class Program:
    """It records what is asked of it, and of the names, classes and survey that it hands out.

    With a definition comes the right to look at what `answers.py` holds of it, and at no more.
    """

    def __init__(self, index: Index, sources: Collection[str]) -> None:
        self.reads = Reads()
        self.index = RecordingIndex(index, self.reads)
        self.names = Names(self.index)
        self.classes = Classes(self.names)
        self.declarations = Declarations(self.classes)
        self.survey = Survey(self.classes, sources)

    def scope_of(self, path: str, node: ast.AST) -> Scope:
        return self.index.scopes(path).opened_by[node]

    def enter(self, path: str, function: shapes.Code) -> Scope:
        """The scope of a function whose body is about to be walked."""
        scope = self.scope_of(path, function)
        if unit := unit_of(scope):  # A lambda elsewhere came with the statement that holds it.
            self.reads.add("body", path, unit)
        return scope

    def fits(self, path: str, function: shapes.Code, statements: int) -> bool:
        """Whether it has at most so many. An edit to one that is too long then alters nothing."""
        if not isinstance(function, ast.Lambda) and (outer := self.scope_of(path, function).parent):
            self.reads.within("fits", path, outer, function.name, str(statements))
        return shapes.length(function) <= statements

    def is_handed_out(self, path: str, binding: Binding) -> bool:
        """Whether the module of a variable may change its value, or hand it on."""
        self.reads.within("handed out", path, binding.scope, binding.name)
        return binding.name in shapes.handed_out(binding.scope.module.node)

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
        def look() -> dict[str, Field]:
            for owner in cls.lineage:
                outer = owner.scope.parent or owner.scope
                self.reads.within("fields", owner.path, outer, owner.name)
            return read_fields(cls, self.declarations)

        return self.reads.remembered(("fields", cls), look)

    def has_plain_dump(self, cls: Class) -> bool:
        self.fields(cls)
        return has_plain_dump(cls)

    def validators(self, cls: Class) -> list[Validator]:
        return self.reads.remembered(("hooks", cls), lambda: read_validators(cls, self.fields(cls)))

    def is_generator(self, path: str, function: shapes.Code) -> bool:
        def look() -> bool:
            lines = self.index.module(path).lines[function.lineno - 1 : function.end_lineno]
            return any("yield" in one for one in lines) and shapes.traits(function).yields

        return self.reads.remembered(("generator", function), look)

    def declares_bounds(self, path: str, function: shapes.Code) -> bool:
        def look() -> bool:
            annotations = (one.annotation for one in parameters(function.args))
            return any(self.annotation(path, function, one).holds_bounds for one in annotations)

        return self.reads.remembered(("bounds", function), look)
