"""The two versions of each definition, and whether they can differ when they run."""

import ast
from collections.abc import Iterator
from typing import cast

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined, with_members
from diffproof.semantic.changes.differences import alterations, is_untouched
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.index import External, Symbol
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name

_INERT_FIELDS = frozenset({"annotation", "returns", "type_comment", "type_params", "kind"})


class Versions:
    """It pairs definitions through renames, moves and re-exports. Get it with `changes.once`."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        files = [path for path in changes.files if self._parses(path)]
        self.olds, self.news = (
            list(with_members(self._files(side, files))) for side in (changes.base, changes.head)
        )
        """All that the changed files define, outside the tests."""
        self._new = {old: changes.counterpart(old.path, old.qualified_name) for old in self.olds}
        self._old = {new: old for old, new in self._new.items() if new}
        for old in self.olds:
            self._follow_export(old)
        self.edited = dict.fromkeys(filter(self._is_edited, self.news))
        """The head's definitions that both sides have, and whose own code differs."""

    def old(self, new: Defined) -> Defined | None:
        """The base's version of a definition of the head."""
        if new.path in self._changes.diff.changed:
            return self._old.get(new)
        return self._changes.named(self._changes.base, new.path, new.qualified_name)

    def new(self, old: Defined) -> Defined | None:
        """The head's version of a definition of the base."""
        if old.path in self._changes.diff.changed:
            return self._new.get(old)
        return self._changes.named(self._changes.head, old.path, old.qualified_name)

    def _parses(self, path: str) -> bool:
        sides = self._changes.base, self._changes.head
        return all(file.module.tree for s in sides if (file := self._changes.module(s, path)))

    def _files(self, side: Side, files: list[str]) -> Iterator[Defined]:
        found = (self._changes.module(side, path) for path in files if is_product(side, path))
        return filter(None, found)

    def _follow_export(self, old: Defined) -> None:
        """Where one side defines a function and the other imports it, pair the two functions."""
        new, changes = self._new[old], self._changes
        if new is None or is_function(old) == is_function(new):
            return
        before = old if is_function(old) else _origin(changes, changes.base, old)
        after = new if is_function(new) else _origin(changes, changes.head, new)
        if isinstance(before, Defined) and isinstance(after, Defined):
            rivals = filter(None, (self.new(before), self.old(after)))
            if is_function(before) and is_function(after) and not any(map(is_function, rivals)):
                self._new[before], self._old[after] = after, before

    def _is_edited(self, new: Defined) -> bool:
        old = self.old(new)
        if old is None or new.kind == "module" or is_untouched(old, new):
            return False
        self._changes.runner.checkpoint()
        if "import" in (old.kind, new.kind):
            before = _origin(self._changes, self._changes.base, old)
            after = _origin(self._changes, self._changes.head, new)
            now = self.new(before) if isinstance(before, Defined) else before
            return any(alterations(old, new)) and (after is None or now != after)
        return _code(old) != _code(new) or _are_fields_reordered(old, new)


def is_product(side: Side, path: str) -> bool:
    """Whether a file is code of ours that can be imported, and no test."""
    return path.endswith(".py") and path in side.layout.sources and not paths.is_test(path)


def is_function(defined: Defined) -> bool:
    return defined.kind in ("function", "method")


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_private(defined: Defined) -> bool:
    """Whether its name or its place keeps it from the project's users."""
    if defined.owner is None:
        return False
    is_marked = defined.name.startswith("_") and not is_special(defined.name)
    return is_marked or is_function(defined.owner) or is_private(defined.owner)


def implementations(defined: Defined) -> list[Function]:
    """Its `def` statements without the overloads. A property may have several."""
    return [n for n in defined.nodes if isinstance(n, Function) and not _is_overload(n)]


def running_code(root: ast.AST) -> tuple[object, ...]:
    """What decides how a node runs, to be compared.

    It leaves out annotations, docstrings, a definition's own name and the definitions inside it.
    """
    words: list[object] = []
    pending: list[object] = [root]
    for value in pending:
        if isinstance(value, list):
            items = [item for item in cast(list[object], value) if not _is_inert(item)]
            words.append(len(items))
            pending += items
        elif isinstance(value, Definition) and value is not root:
            words.append(value.name)
        elif isinstance(value, ast.AnnAssign):
            words.append(ast.Assign)
            pending += [[value.target], value.value]
        elif isinstance(value, ast.AST):
            words.append(type(value))
            pending += [part for name, part in ast.iter_fields(value) if _counts(value, name)]
        else:
            words.append((type(value), value))
    return tuple(words)


def _counts(node: ast.AST, field: str) -> bool:
    if field == "body":
        return not isinstance(node, ast.ClassDef)
    return field not in _INERT_FIELDS and not (field == "name" and isinstance(node, Definition))


def _is_inert(item: object) -> bool:
    is_declaration = isinstance(item, ast.AnnAssign) and item.value is None
    return is_declaration or (isinstance(item, ast.AST) and is_filler(item))


def _is_overload(node: ast.AST) -> bool:
    return isinstance(node, Function) and "overload" in map(last_name, node.decorator_list)


def _code(defined: Defined) -> list[object]:
    """The conditions around its statements count where they choose between several."""
    pairs = zip(defined.nodes, defined.guards, strict=True)
    kept = [(node, guards) for node, guards in pairs if not _is_overload(node)]
    tests = [vars(node).get("test") for _, guards in kept for node, _ in guards if len(kept) > 1]
    return [running_code(node) for node in (*(node for node, _ in kept), *filter(None, tests))]


def _are_fields_reordered(old: Defined, new: Defined) -> bool:
    """The order of a class's fields is that of its constructor's parameters, or of its output."""
    before, after = (
        [name for name in each.order if name and each.members[name].kind == "attribute"]
        for each in (old, new)
    )
    return before != after and sorted(before) == sorted(after)


def _origin(changes: Changes, side: Side, defined: Defined) -> Defined | External | None:
    """What a name of a module stands for, if that is one thing."""
    scope = side.index.scopes(defined.path).module
    match side.index.resolve_in(defined.path, scope, defined.qualified_name):
        case [Symbol(path, binding)]:
            return changes.named(side, path, binding.qualified_name)
        case [External() as external]:
            return external
        case _:
            return None
