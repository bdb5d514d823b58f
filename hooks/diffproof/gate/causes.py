"""Tracing a finding on an unchanged line back to the definition whose change led to it.

The search runs on the base. The line is the same there, and so is every step from it to the first
changed definition, even one that the head no longer has.
"""

import ast
import re
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from diffproof.finding import Cause, Finding
from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.semantic.changes.definitions import CODE, Defined
from diffproof.semantic.changes.differences import alterations
from diffproof.semantic.changes.kinds import BodyChanged, DocstringChanged, Removed
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.changes.wording import only_gained_annotations
from diffproof.semantic.classes import members
from diffproof.semantic.index import Symbol
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding, Imported, Scope, class_of_receiver
from diffproof.semantic.syntax_tree import (
    Definition,
    Function,
    Located,
    dotted_name,
    header,
    statements,
)

_MAX_STEPS = 300


class _Mention(NamedTuple):
    """What a name or an attribute in the code leads to."""

    steps: tuple[Symbol | Location, ...]
    attribute: str | None
    receiver_of: Scope | None


def find_cause(finding: Finding, changes: Changes) -> Cause | None:
    base, head, diff = changes.base, changes.head, changes.diff
    path = diff.old_path(finding.path)
    line = diff.line_map(finding.path).new_to_old.get(finding.line) if path else None
    if path is None or line is None:
        return None
    # The line may have been indented since.
    text = head.snapshot.lines(finding.path)[finding.line - 1]
    old_text = base.snapshot.lines(path)[line - 1]
    column = finding.column + len(old_text.rstrip()) - len(text.rstrip())
    width = finding.end_column - finding.column if finding.end_line == finding.line else 0
    chain = base.index.module(path).enclosing((line, column), (line, column + width))
    # Whether a name is bound is a matter of the function's own flow, not of what it refers to.
    traceable = chain and "Unbound" not in finding.code
    cause = _Search(changes, finding).run(path, chain) if traceable else None
    return cause or _edit_above(finding, diff, chain, line)


def succession(changes: Changes, path: str, name: str = "") -> Cause | None:
    """The rename or the move that took a definition or a module of the base away."""
    change = changes.successor(path, name)
    return change and Cause(change.new.path, change.new.line, str(change))


def _edit_above(finding: Finding, diff: Diff, chain: list[Located], old_line: int) -> Cause | None:
    """The nearest earlier edit in the finding's own function, such as a guard taken out."""
    functions = [node for node in chain if isinstance(node, Function)]
    if not functions:
        return None
    since = diff.line_map(finding.path).unedited_since(old_line)
    if since <= functions[-1].lineno:
        return None
    above = finding.line - (old_line - since) - 1
    line = above + (not diff.wrote(finding.path, [above]))
    return Cause(finding.path, line, f"{functions[-1].name}() was edited here")


class _Search:
    """Breadth first, so that the nearest changed definition is the one named.

    Thousands of findings may lead through one statement or class, so their searches share answers.
    """

    def __init__(self, changes: Changes, finding: Finding) -> None:
        self._changes = changes
        self._index = changes.base.index
        self._followed: set[Symbol | str] = set()
        """Definitions and files whose rename or move is no cause, as the way there has followed."""
        self._queue: deque[Symbol | Location] = deque()
        self._seen: set[Symbol | Location] = set()
        self._classes: dict[Scope, str] = {}
        # Without types, a member is followed when its name was used and its class was met.
        mentioned: list[str] = re.findall(r'["`](\w+)["`]', finding.message)
        self._attributes = {"__init__", "__call__", *mentioned}

    def run(self, path: str, chain: list[Located]) -> Cause | None:
        statement = [node for node in chain if isinstance(node, ast.stmt | ast.excepthandler)][-1]
        outward: list[Located] = []
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self._start_at_import(path, statement, chain[-1])
        else:
            self._scan(path, chain[-1])
            if len(self._changes.once(_mentions_in, path, statement)) < _MAX_STEPS:
                self._scan(path, statement)
            else:  # Too large to follow whole, so the parts around the finding come first.
                outward = chain[chain.index(statement) : -1]
            self._start_at_owner(path, statement, chain)
        annotated: Cause | None = None
        for _ in range(_MAX_STEPS):
            while outward and not self._queue:
                self._scan(path, outward.pop())
            if not self._queue:
                break
            step = self._queue.popleft()
            cause = self._visit(step) if isinstance(step, Symbol) else self._visit_module(step)
            if cause and not cause.only_annotated:
                return cause
            annotated = annotated or cause
        causes = (self._changes.once(_changed_member, at, c) for c, at in self._classes.items())
        return annotated or next(filter(None, causes), None)

    def _start_at_import(self, path: str, node: ast.Import | ast.ImportFrom, at: Located) -> None:
        for alias in [at] if isinstance(at, ast.alias) else node.names[:_MAX_STEPS]:
            if isinstance(node, ast.Import):
                self._add_import(path, Imported(alias.name))
            else:
                self._add_import(path, Imported(node.module or "", node.level, alias.name))

    def _start_at_owner(self, path: str, statement: ast.AST, chain: list[Located]) -> None:
        """A return answers to its function's annotation, and a member to its class's bases."""
        owners = [node for node in chain if isinstance(node, Definition)]
        scopes = self._index.scopes(path)
        for owner in reversed(owners):
            if isinstance(owner, ast.ClassDef) or isinstance(statement, ast.Return):
                bindings = scopes.around[owner].bindings.get(owner.name, [])
                self._add_bindings(path, bindings)
                self._followed.update(Symbol(path, binding) for binding in bindings[:_MAX_STEPS])
        if isinstance(statement, Function):
            self._attributes.add(statement.name)

    def _add(self, *steps: Symbol | Location) -> None:
        self._queue.extend(step for step in dict.fromkeys(steps) if step not in self._seen)
        self._seen.update(steps)

    def _add_bindings(self, path: str, bindings: list[Binding]) -> None:
        self._add(*(Symbol(path, binding) for binding in bindings[:_MAX_STEPS]))

    def _add_import(self, path: str, imported: Imported) -> None:
        finder = self._index.finder
        if (module := finder.find(path, imported)) is None:
            return
        self._add(module)
        if imported.member:
            self._add(*filter(None, [finder.child(module, imported.member)]))
            if module.file:
                scope = self._index.scopes(module.file).module
                self._add_bindings(module.file, scope.bindings.get(imported.member, []))

    def _scan(self, path: str, node: ast.AST) -> None:
        self._follow(path, self._changes.once(_mentions_in, path, node))

    def _follow(self, path: str, mentions: Iterable[_Mention]) -> None:
        for steps, attribute, owner in mentions:
            if len(self._seen) < _MAX_STEPS:  # The others would never get their turn.
                self._add(*steps)
            if attribute:
                self._attributes.add(attribute)
                for scope, class_path in self._classes.items():
                    self._add_members(class_path, scope, [attribute])
            elif owner:
                self._meet_class(path, owner)

    def _meet_class(self, path: str, scope: Scope) -> None:
        if scope not in self._classes:
            self._classes[scope] = path
            self._add_members(path, scope, self._attributes)
            self._scan(path, scope.node)

    def _add_members(self, path: str, scope: Scope, names: Iterable[str]) -> None:
        if len(self._seen) < _MAX_STEPS:
            known = self._index.module(path).derived(_numbered_members, scope)
            for _, bindings in sorted(known[name] for name in names if name in known):
                self._add_bindings(path, bindings)

    def _visit_module(self, module: Location) -> Cause | None:
        path = module.file
        if path is None or path in self._changes.head.snapshot or path in self._followed:
            return None
        new = self._changes.counterpart(path)
        if new and paths.stem(new.path) == paths.stem(path):
            return None  # It is imported as before.
        return succession(self._changes, path) or Cause(path, 1, f"{path} was deleted")

    def _visit(self, symbol: Symbol) -> Cause | None:
        path, node = symbol.path, symbol.binding.node
        if symbol.binding.imported:
            self._add_import(path, symbol.binding.imported)
            behind = self._changes.once(_followed_by, symbol)
            self._followed.update(behind, (step.path for step in behind))
        elif isinstance(node, ast.ClassDef):
            self._meet_class(path, self._index.scopes(path).opened_by[node])
        else:
            self._scan(path, node)
            if isinstance(node, Function) and node.returns is None:
                self._follow(path, self._changes.once(_returned_by, path, node))
        is_followed = symbol in self._followed
        name = path, symbol.binding.qualified_name, type(symbol.binding.scope.node), is_followed
        return self._changes.once(_change_in, symbol, is_followed, key=name)


def _mentions_in(changes: Changes, path: str, *nodes: ast.AST) -> list[_Mention]:
    around = changes.base.index.scopes(path).around
    found: dict[_Mention, None] = {}
    for inner in (inner for node in nodes for inner in header(node)):
        if isinstance(inner, ast.Name | ast.Attribute) and len(found) < _MAX_STEPS:
            name = dotted_name(inner) or ""
            meaning = path, name, *around[inner].lookup(name.partition(".")[0])[:1]
            steps = changes.once(_steps_to, path, inner, key=meaning)
            if isinstance(inner, ast.Attribute):
                found[_Mention(steps, inner.attr, None)] = None
            else:
                found[_Mention(steps, None, class_of_receiver(around[inner], name))] = None
    return list(found)


def _returned_by(changes: Changes, path: str, function: Function) -> list[_Mention]:
    returns = (node for node in statements(function) if isinstance(node, ast.Return))
    return _mentions_in(changes, path, *returns)


def _steps_to(changes: Changes, path: str, node: ast.expr) -> tuple[Symbol | Location, ...]:
    trail: list[Symbol] = []
    targets = changes.base.index.resolve(path, node, trail)
    modules = (target for target in targets if isinstance(target, Location))
    return tuple(islice([*trail, *modules], _MAX_STEPS))


def _followed_by(changes: Changes, symbol: Symbol) -> list[Symbol]:
    """The steps from a name to its definition, if the head's name still leads to that."""
    if symbol.path not in changes.diff.changed:
        return []
    trail: list[Symbol] = []
    changes.base.index.follow(symbol, trail)
    old = trail[-1].path, trail[-1].binding.qualified_name
    new = changes.counterpart(*old)
    path, bindings = _namesakes(changes, symbol.path, symbol.binding)
    targets = (t for each in bindings for t in changes.head.index.follow(Symbol(path, each)))
    found = {(t.path, t.binding.qualified_name) for t in targets if isinstance(t, Symbol)}
    return trail if new and (new.path, new.qualified_name) in found else []


def _namesakes(changes: Changes, path: str, binding: Binding) -> tuple[str, list[Binding]]:
    """The head's bindings of the same name, in whatever its module or class has become."""
    owner = changes.counterpart(path, binding.scope.qualified_name)
    if owner is None:
        return path, []
    name = f"{owner.qualified_name}.{binding.name}".removeprefix(".")
    return owner.path, changes.head.index.scopes(owner.path).bindings_named(name)


def _change_in(changes: Changes, symbol: Symbol, is_followed: bool = False) -> Cause | None:
    path, binding = symbol.path, symbol.binding
    if path not in changes.diff.changed:
        return None
    name = binding.qualified_name
    old = changes.base.index.scopes(path).bindings_named(name) or [binding]
    new_path, new = _namesakes(changes, path, binding)
    if any(each.imported for each in (*old, *new)):
        is_followed |= bool(changes.once(_followed_by, symbol))
        sources = [each.imported for each in old], [each.imported for each in new]
        if binding.imported and (is_followed or sources[0] == sources[1]):
            return None
    if not (new or is_followed) and (cause := succession(changes, path, name)):
        return cause
    if is_followed and (moved := changes.successor(path, name)):
        new_path = moved.new.path
        new = changes.head.index.scopes(new_path).bindings_named(moved.new.qualified_name)
    before = Defined.of(changes.base.index.module(path), old)
    if not new:
        return _removal(changes, before, binding)
    after = Defined.of(changes.head.index.module(new_path), new)
    if (message := _as_seen_by_users(before, after, binding)) is None:
        return None
    lines = [each.node.lineno for each in new]
    line = next((n for n in lines if changes.diff.wrote(new_path, [n])), lines[0])
    if only_gained_annotations(before.nodes, after.nodes):
        return Cause(new_path, line, f"{name} gained an annotation", only_annotated=True)
    return Cause(new_path, line, message)


def _removal(changes: Changes, old: Defined, binding: Binding) -> Cause | None:
    path, owner = old.path, binding.scope.qualified_name
    if isinstance(binding.scope.node, Function) and not changes.counterpart(path, owner):
        return None  # Its function is gone, which says nothing about a local name.
    file = changes.counterpart(path)
    if file is None and path not in changes.head.snapshot:
        return Cause(path, 1, f"{path} was deleted")
    if (new_path := file.path if file else path) != changes.diff.new_path(path):
        return Cause(new_path, 1, str(Removed(old)))
    gap = changes.diff.line_map(new_path).counterpart(binding.node.lineno).start
    last = max(1, len(changes.head.snapshot.lines(new_path)) - 1)
    return Cause(new_path, min(gap, last), str(Removed(old)))


def _changed_member(changes: Changes, path: str, scope: Scope) -> Cause | None:
    """A class can stop fitting through a member that nobody named, as a protocol does."""
    name, before = scope.qualified_name, members(scope)
    twin = changes.counterpart(path, name) if path in changes.diff.changed else None
    if twin is None or twin.kind != "class":
        return None
    lost = sorted(before.keys() - twin.members.keys())
    for cause in filter(None, (succession(changes, path, f"{name}.{m}") for m in lost)):
        return cause
    for member in sorted(twin.members.keys() - {*before, CODE}):
        return Cause(twin.path, twin.members[member].line, f"{name} gained the member {member}")
    for member in lost:
        return Cause(twin.path, twin.line, f"{name} lost the member {member}")
    causes = (_change_in(changes, Symbol(path, bindings[0])) for bindings in before.values())
    return next(filter(None, causes), None)


def _as_seen_by_users(old: Defined, new: Defined, binding: Binding) -> str | None:
    """How a name has changed. A function's body shows only where it decides the return type."""
    is_inferred = any(isinstance(node, Function) and not node.returns for node in old.nodes)
    for change in alterations(old, new):
        is_code = isinstance(change, BodyChanged) and old.kind in ("function", "method", "class")
        shows = is_inferred and isinstance(change, BodyChanged) and change.alters_returns
        if isinstance(change, DocstringChanged) or (is_code and not shows):
            continue
        if isinstance(old.nodes[-1], ast.arg) and isinstance(new.nodes[-1], ast.arg):
            return f"{binding.scope.qualified_name}() changed the type of {old.name}"
        is_local = isinstance(binding.scope.node, Function) and old.kind == "variable"
        return str(change).removeprefix(f"{binding.scope.qualified_name}." * is_local)
    return None


def _numbered_members(scope: Scope) -> dict[str, tuple[int, list[Binding]]]:
    return {name: (n, bindings) for n, (name, bindings) in enumerate(members(scope).items())}
