"""Tracing a finding on an unchanged line back to the definition whose change led to it.

The search runs on the base. The line is the same there, and so is every step from it to the first
changed definition, even one that the head no longer has.
"""

import ast
import re
from collections import deque
from collections.abc import Iterator

from diffproof.finding import Cause, Finding
from diffproof.gate.definitions import (
    bindings_named,
    describe,
    describe_members,
    only_gained_annotations,
)
from diffproof.git.diff import Diff
from diffproof.source.classes import members
from diffproof.source.index import Symbol
from diffproof.source.modules import Location
from diffproof.source.scopes import Binding, Imported, Scope, class_of_receiver
from diffproof.source.side import Side
from diffproof.source.syntax_tree import Definition, Function, Located, header, statements

_MAX_STEPS = 300


def find_cause(finding: Finding, base: Side, head: Side, diff: Diff) -> Cause | None:
    path = diff.old_path(finding.path)
    line = diff.line_map(finding.path).new_to_old.get(finding.line) if path else None
    if path is None or line is None:
        return None
    # The line may have been indented since.
    text, old_text = (
        head.snapshot.lines(finding.path)[finding.line - 1],
        base.snapshot.lines(path)[line - 1],
    )
    column = finding.column + len(old_text.rstrip()) - len(text.rstrip())
    width = finding.end_column - finding.column if finding.end_line == finding.line else 0
    chain = base.index.module(path).enclosing((line, column), (line, column + width))
    # Whether a name is bound is a matter of the function's own flow, not of what it refers to.
    traceable = chain and "Unbound" not in finding.code
    cause = _Search(base, head, diff, finding).run(path, chain) if traceable else None
    return cause or _edit_above(finding, diff, chain, line)


def _edit_above(finding: Finding, diff: Diff, chain: list[Located], old_line: int) -> Cause | None:
    """The nearest earlier edit in the finding's own function, such as a guard taken out."""
    functions = [node for node in chain if isinstance(node, Function)]
    if not functions:
        return None
    line_map = diff.line_map(finding.path)
    for distance in range(1, old_line - functions[-1].lineno + 1):
        if line_map.old_to_new.get(old_line - distance) != finding.line - distance:
            written = diff.wrote(finding.path, [finding.line - distance])
            line = finding.line - distance + (not written)
            return Cause(finding.path, line, f"{functions[-1].name}() was edited here")
    return None


class _Search:
    """Breadth first, so that the nearest changed definition is the one named."""

    def __init__(self, base: Side, head: Side, diff: Diff, finding: Finding) -> None:
        self._base = base
        self._head = head
        self._diff = diff
        self._queue: deque[Symbol | Location] = deque()
        self._seen: set[Symbol | Location] = set()
        self._classes: list[tuple[str, Scope]] = []
        # Without types, a member is followed when its name was used and its class was met.
        self._attributes: set[str] = {"__init__", "__call__"}
        self._mentioned = set(re.findall(r'["`](\w+)["`]', finding.message))

    def run(self, path: str, chain: list[Located]) -> Cause | None:
        self._attributes |= self._mentioned
        statement = [node for node in chain if isinstance(node, ast.stmt | ast.excepthandler)][-1]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._start_at_import(path, statement, chain[-1])
        else:
            self._scan(path, chain[-1])
            self._scan(path, statement)
            self._start_at_owner(path, statement, chain)
        annotated: Cause | None = None
        for _ in range(_MAX_STEPS):
            if not self._queue:
                break
            step = self._queue.popleft()
            cause = self._visit(step) if isinstance(step, Symbol) else self._visit_module(step)
            if cause and not cause.only_annotated:
                return cause
            annotated = annotated or cause
        return annotated or next(self._changed_members(), None)

    def _start_at_import(self, path: str, node: ast.Import | ast.ImportFrom, at: Located) -> None:
        for alias in [at] if isinstance(at, ast.alias) else node.names:
            if isinstance(node, ast.Import):
                self._add_import(path, Imported(alias.name))
            else:
                self._add_import(path, Imported(node.module or "", node.level, alias.name))

    def _start_at_owner(self, path: str, statement: ast.AST, chain: list[Located]) -> None:
        """A return answers to its function's annotation, and a member to its class's bases."""
        owners = [node for node in chain if isinstance(node, Definition)]
        scopes = self._base.index.scopes(path)
        for owner in reversed(owners):
            if isinstance(owner, ast.ClassDef) or isinstance(statement, ast.Return):
                bindings = scopes.around[owner].bindings.get(owner.name, [])
                self._add(*(Symbol(path, binding) for binding in bindings))
        if isinstance(statement, Function):
            self._attributes.add(statement.name)

    def _add(self, *steps: Symbol | Location) -> None:
        self._queue.extend(step for step in dict.fromkeys(steps) if step not in self._seen)
        self._seen.update(steps)

    def _add_import(self, path: str, imported: Imported) -> None:
        finder = self._base.index.finder
        if (module := finder.find(path, imported)) is None:
            return
        self._add(module)
        if imported.member:
            self._add(*filter(None, [finder.child(module, imported.member)]))
            if module.file:
                scope = self._base.index.scopes(module.file).module
                bindings = scope.bindings.get(imported.member, [])
                self._add(*(Symbol(module.file, binding) for binding in bindings))

    def _scan(self, path: str, node: ast.AST) -> None:
        scopes = self._base.index.scopes(path)
        for inner in header(node):
            if not isinstance(inner, ast.Name | ast.Attribute):
                continue
            trail: list[Symbol] = []
            targets = self._base.index.resolve(path, inner, trail)
            self._add(*trail, *(target for target in targets if isinstance(target, Location)))
            if isinstance(inner, ast.Attribute):
                self._attributes.add(inner.attr)
                for class_path, scope in self._classes:
                    self._add_members(class_path, scope)
            elif owner := class_of_receiver(scopes.around[inner], inner.id):
                self._meet_class(path, owner)

    def _meet_class(self, path: str, scope: Scope) -> None:
        if (path, scope) not in self._classes:
            self._classes.append((path, scope))
            self._add_members(path, scope)
            self._scan(path, scope.node)

    def _add_members(self, path: str, scope: Scope) -> None:
        for name, bindings in members(scope).items():
            if name in self._attributes:
                self._add(*(Symbol(path, binding) for binding in bindings))

    def _visit_module(self, module: Location) -> Cause | None:
        if module.file is None or module.file in self._head.snapshot:
            return None
        if new_path := self._diff.new_path(module.file):
            return Cause(new_path, 1, f"{module.file} was renamed to {new_path}")
        return Cause(module.file, 1, f"{module.file} was deleted")

    def _visit(self, symbol: Symbol) -> Cause | None:
        path, node = symbol.path, symbol.binding.node
        if symbol.binding.imported:
            self._add_import(path, symbol.binding.imported)
        elif isinstance(node, ast.ClassDef):
            self._meet_class(path, self._base.index.scopes(path).opened_by[node])
        else:
            self._scan(path, node)
            if isinstance(node, Function) and node.returns is None:
                for statement in statements(node):
                    if isinstance(statement, ast.Return):
                        self._scan(path, statement)
        return self._change_in(path, symbol.binding)

    def _change_in(self, path: str, binding: Binding) -> Cause | None:
        if path not in self._diff.changed:
            return None
        new_path = self._diff.new_path(path)
        if new_path is None:
            return self._visit_module(Location(path))
        name = binding.qualified_name
        old = bindings_named(self._base.index.scopes(path), name) or [binding]
        new = bindings_named(self._head.index.scopes(new_path), name)
        if not new and isinstance(binding.scope.node, Function):
            owner = binding.scope.qualified_name
            if not bindings_named(self._head.index.scopes(new_path), owner):
                return None  # Its function was renamed, which says nothing about a local name.
        if (message := describe(name, old, new)) is None or self._only_moved(
            path, old, new_path, new
        ):
            return None
        written = [b.node.lineno for b in new if self._diff.wrote(new_path, [b.node.lineno])]
        lines = written or [b.node.lineno for b in new]
        gap = self._diff.line_map(new_path).counterpart(binding.node.lineno).start
        last = max(1, len(self._head.snapshot.lines(new_path)) - 1)
        line = lines[0] if lines else min(gap, last)
        if only_gained_annotations(old, new):
            return Cause(new_path, line, f"{name} gained an annotation", only_annotated=True)
        return Cause(new_path, line, message)

    def _only_moved(self, path: str, old: list[Binding], new_path: str, new: list[Binding]) -> bool:
        """Whether the name is now imported from elsewhere, but stands for the same as before."""

        def definitions(side: Side, path: str, bindings: list[Binding]) -> list[Binding]:
            targets = (t for binding in bindings for t in side.index.follow(Symbol(path, binding)))
            return [target.binding for target in targets if isinstance(target, Symbol)]

        if not any(binding.imported for binding in (*old, *new)):
            return False
        before, after = definitions(self._base, path, old), definitions(self._head, new_path, new)
        return bool(before and after) and describe("", before, after) is None

    def _changed_members(self) -> Iterator[Cause]:
        """A class can stop fitting through a member that nobody named, as a protocol does."""
        for path, scope in self._classes:
            new_path = self._diff.new_path(path)
            if path not in self._diff.changed or new_path is None:
                continue
            scopes = self._head.index.scopes(new_path)
            for twin in bindings_named(scopes, scope.qualified_name):
                new_scope = scopes.opened_by.get(twin.node)
                if new_scope and (found := describe_members(twin.qualified_name, scope, new_scope)):
                    yield Cause(new_path, (found[1] or twin).node.lineno, found[0])
            for bindings in members(scope).values():
                yield from filter(None, [self._change_in(path, bindings[0])])
