"""Every use of a renamed thing, also in the files that no type checker looks at."""

import ast
from collections.abc import Iterator

from diffproof.finding import TextEdit
from diffproof.git import paths
from diffproof.source.imports import imports_of
from diffproof.source.module import Module
from diffproof.source.modules import Location
from diffproof.source.side import Side
from diffproof.source.syntax_tree import Located, last_name

Change = tuple[Module, TextEdit]


def editable_with(side: Side, word: str) -> list[Module]:
    return [one for one in side.search.modules_with(word) if not paths.is_notebook(one.path)]


def replaced(module: Module, node: Located, text: str) -> Change:
    return module, TextEdit(module.start(node), module.end(node), text)


def attribute_renamed(module: Module, node: ast.Attribute, new: str) -> Change:
    line, column = end = module.end(node)
    return module, TextEdit((line, column - len(node.attr)), end, new)


def keyword_renamed(side: Side, callee: str, old: str, new: str) -> Iterator[Change]:
    for module in editable_with(side, old):
        for node in module.scopes.around:
            if isinstance(node, ast.Call) and last_name(node.func) == callee:
                for keyword in (one for one in node.keywords if one.arg == old):
                    line, column = start = module.start(keyword)
                    yield module, TextEdit(start, (line, column + len(old)), new)


def global_renamed(side: Side, home: str, old: str, new: str) -> Iterator[Change]:
    """A file that imports it under its own name exports it too, and so is followed in turn."""
    modules, homes = editable_with(side, old), [home]
    for path in homes:
        for module in modules:
            for alias in _aliases(side, module, path, old):
                local = new if alias.asname == old else alias.asname
                yield replaced(module, alias, f"{new} as {local}" if local else new)
                if local in (None, new) and module.path not in homes:
                    homes.append(module.path)
    for module in modules:
        for node, scope in module.scopes.around.items():
            if isinstance(node, ast.Attribute) and node.attr == old:
                owners = side.index.resolve(module.path, node.value)
                if any(isinstance(one, Location) and one.file in homes for one in owners):
                    yield attribute_renamed(module, node, new)
            elif isinstance(node, ast.Name) and node.id == old:
                is_global = all(binding.imported for binding in scope.lookup(old))
                if is_global and module.path in homes:
                    yield replaced(module, node, new)
        if module.path in homes:
            yield from _in_exports(module, old, new)


def _aliases(side: Side, module: Module, source: str, name: str) -> Iterator[ast.alias]:
    for one in imports_of(module):
        found = one.imported.member == name and side.index.finder.find(module.path, one.imported)
        if found and found.file == source:
            yield one.alias


def _in_exports(module: Module, old: str, new: str) -> Iterator[Change]:
    for binding in module.scopes.module.bindings.get("__all__", ()):
        for node in ast.walk(binding.node):
            if isinstance(node, ast.Constant) and node.value == old:
                start, end = (
                    module.offset_of(module.start(node)),
                    module.offset_of(module.end(node)),
                )
                yield replaced(module, node, module.text[start:end].replace(old, new))
