"""Every use of a renamed thing, also in the files that no type checker looks at."""

import ast
from collections.abc import Iterator, Sequence

from diffproof.finding import TextEdit
from diffproof.git import paths
from diffproof.semantic.imports import Import, imports_of
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, Located

Change = tuple[Module, TextEdit]


def editable_with(side: Side, word: str) -> list[Module]:
    return [one for one in side.search.modules_with(word) if not paths.is_notebook(one.path)]


def replaced(module: Module, node: Located, text: str) -> Change:
    return module, TextEdit(module.start(node), module.end(node), text)


def attribute_renamed(module: Module, node: ast.Attribute, new: str) -> Change:
    line, column = end = module.end(node)
    return module, TextEdit((line, column - len(node.attr)), end, new)


def keyword_renamed(module: Module, call: ast.Call, old: str, new: str) -> Iterator[Change]:
    for keyword in (keyword for keyword in call.keywords if keyword.arg == old):
        line, column = start = module.start(keyword)
        yield module, TextEdit(start, (line, column + len(old)), new)


def calls_of(side: Side, callee: ast.AST, keyword: str) -> Iterator[tuple[Module, ast.Call]]:
    """Those with the keyword that can mean nothing else. A namesake may well take the old one."""
    for module in editable_with(side, keyword):
        for call in (node for node in module.scopes.around if isinstance(node, ast.Call)):
            has_keyword = any(given.arg == keyword for given in call.keywords)
            if has_keyword and callee in definitions_of(side, module, call.func):
                yield module, call


def definitions_of(side: Side, module: Module, name: ast.expr) -> Sequence[ast.AST | None]:
    """None for one that is not in the repository, and nothing if the source does not tell."""
    targets = filter(None, side.index.resolve(module.path, name))
    found = [target.binding.node if isinstance(target, Symbol) else None for target in targets]
    return found if len(found) <= 1 or all(isinstance(n, Function) for n in found) else [None]


def has_name(module: Module, name: str) -> bool:
    """Whether the file binds or reads it anywhere, so that a new binding could be mixed up."""
    if any(name in scope.bindings for scope in module.scopes.opened_by.values()):
        return True
    return any(isinstance(node, ast.Name) and node.id == name for node in module.scopes.around)


def global_renamed(side: Side, home: str, old: str, new: str) -> Iterator[Change]:
    """A file that imports it under its own name exports it too, and so is followed in turn."""
    modules, homes = editable_with(side, old), [home]
    followed: set[ast.AST] = set()
    for path in homes:
        for module in modules:
            for found in _imports(side, module, path, old):
                alias = found.alias
                local = new if alias.asname == old else alias.asname
                if local in (None, new) and _is_taken(side, module, path, new):
                    local = old
                yield replaced(module, alias, f"{new} as {local}" if local else new)
                if local in (None, new):
                    followed.add(found.statement)
                    homes += [module.path] * (module.path not in homes)
    for module in modules:
        for node, scope in module.scopes.around.items():
            if isinstance(node, ast.Attribute) and node.attr == old:
                owners = side.index.resolve(module.path, node.value)
                if any(isinstance(one, Location) and one.file in homes for one in owners):
                    yield attribute_renamed(module, node, new)
            elif isinstance(node, ast.Name) and node.id == old and module.path in homes:
                is_ours = all(binding.node in followed for binding in scope.lookup(old))
                is_hidden = any(b.scope.parent and not b.imported for b in scope.lookup(new))
                if is_ours and not is_hidden:
                    yield replaced(module, node, new)
        if module.path in homes:
            yield from _in_exports(module, old, new)


def _is_taken(side: Side, module: Module, source: str, name: str) -> bool:
    return has_name(module, name) and not any(_imports(side, module, source, name))


def _imports(side: Side, module: Module, source: str, name: str) -> Iterator[Import]:
    for one in imports_of(module):
        found = one.imported.member == name and side.index.finder.find(module.path, one.imported)
        if found and found.file == source:
            yield one


def _in_exports(module: Module, old: str, new: str) -> Iterator[Change]:
    for binding in module.scopes.module.bindings.get("__all__", ()):
        for node in ast.walk(binding.node):
            if isinstance(node, ast.Constant) and node.value == old:
                start, end = (
                    module.offset_of(module.start(node)),
                    module.offset_of(module.end(node)),
                )
                yield replaced(module, node, module.text[start:end].replace(old, new))
