"""Whether equal text is the same code: its names must stand for what they stood for."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from diffproof.semantic.index import External, Symbol, Target
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Located, last_name
from diffproof_bot.fix.mending.likeness import code_in

Place = tuple[str, str]
"""A file, and a top-level name in it."""

_LOGGERS = ("getLogger", "get_logger")
_OF_THE_MODULE = ("__file__", "__name__", "__package__", "__path__", "__spec__", "globals")


@dataclass(frozen=True)
class Sides:
    base: Side
    head: Side
    files: Mapping[str, str]
    """From old path to new, for those that git pairs."""
    names: Mapping[Place, Place]
    """The renames and moves, as in `Renames`."""

    def bind_alike(self, before: Module, old: ast.AST, after: Module, new: ast.AST) -> bool:
        """For two definitions with the same words."""
        pairs = zip(_names_in(old), _names_in(new), strict=False)
        return all(self._binds_alike(before, was, after, now) for was, now in pairs)

    def _binds_alike(self, before: Module, old: ast.Name, after: Module, new: ast.Name) -> bool:
        if old.id in _OF_THE_MODULE:
            return before.path == after.path
        if _is_local(before, old) and _is_local(after, new):
            return True
        # The same import may be one that a rename has left behind.
        if (imports := _absolute_imports(before, old)) and imports == _absolute_imports(after, new):
            return True
        was = {self._successor(t) for t in self.base.index.resolve(before.path, old)}
        now = {_identity(t) for t in self.head.index.resolve(after.path, new)}
        return was == now and (None not in was or before.path == after.path)

    def _successor(self, target: Target) -> object:
        match target:
            case Symbol(path, binding):
                place = self.files.get(path, path), binding.name
                return self.names.get(place, place)
            case Location(str(file)):
                return self.files.get(file, file)
            case _:
                return _identity(target)


def reaches(side: Side, module: Module, start: ast.AST, changed: Mapping[ast.AST, str]) -> bool:
    """Whether it uses one of these named definitions, itself or by way of others."""
    met, pending = {start}, [(module, start)]
    changed_names = set(changed.values())
    for module, root in pending:
        for node in code_in(root):
            if not isinstance(node, ast.Name | ast.Attribute):
                continue
            targets = side.index.resolve(module.path, node)
            found = [(t.path, t.binding.node) for t in targets if isinstance(t, Symbol)]
            if isinstance(node, ast.Attribute) and None in targets:  # Its receiver is not known.
                members = list(_members_named(module, node.attr))
                is_own = bool(members) and last_name(node.value) in ("self", "cls")
                if node.attr in changed_names and not is_own:
                    return True
                found += members
            for path, definition in found:
                if definition not in met:
                    if definition in changed:
                        return True
                    met.add(definition)
                    pending.append((side.index.module(path), definition))
    return False


def _names_in(root: ast.AST) -> list[ast.Name]:
    """Less the `__name__` that only labels a logger."""
    nodes = list(code_in(root))
    loggers = (n for n in nodes if isinstance(n, ast.Call) and last_name(n.func) in _LOGGERS)
    labels = {part for call in loggers for part in call.args if last_name(part) == "__name__"}
    return [node for node in nodes if isinstance(node, ast.Name) and node not in labels]


def _members_named(module: Module, name: str) -> Iterator[tuple[str, Located]]:
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, ast.ClassDef):
            bindings = (*scope.bindings.get(name, ()), *scope.instance_attributes.get(name, ()))
            yield from ((module.path, binding.node) for binding in bindings)


def _identity(target: Target) -> object:
    match target:
        case Symbol(path, binding):
            return path, binding.name
        case Location(file, folders):
            return file or folders
        case External() | None:
            return target


def _is_local(module: Module, name: ast.Name) -> bool:
    bindings = module.scopes.around[name].lookup(name.id)
    is_global = not bindings or bindings is module.scopes.module.bindings.get(name.id)
    return not is_global and not any(binding.imported for binding in bindings)


def _absolute_imports(module: Module, name: ast.Name) -> Collection[Imported | None]:
    """Nothing, if the name is bound in any other way too."""
    found = {binding.imported for binding in module.scopes.around[name].lookup(name.id)}
    return found if all(imported and not imported.level for imported in found) else ()
