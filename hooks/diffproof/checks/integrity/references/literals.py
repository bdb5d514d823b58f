"""What an expression spells out, with the place of each word, from its own file alone."""

import ast
import re
from collections.abc import Iterator

from diffproof.checks.integrity.references.model import CALL, Part
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Binding, class_of_receiver
from diffproof.semantic.syntax_tree import dotted_name

Piece = tuple[str, ast.expr]
"""Some text, and the literal that holds it."""

_MOST_HOPS = 8
# What the source of a literal holds besides its text: fields, escapes, prefixes and comments.
_NOT_TEXT = re.compile(r"""\{[^{}]*\}|\\\w|^\w+(?=["'])|(?<=\s)[rfuRFU]{1,2}(?=["'])|#.*""")


def pieces_of(module: Module, node: ast.expr, hops: int = _MOST_HOPS) -> list[Piece] | None:
    """Through `+`, f-strings and names that are assigned once. None unless all of it is known."""
    match node:
        case ast.Constant(str(text)):
            return [(text, node)]
        case ast.JoinedStr(operands):
            pass
        case ast.BinOp(left, ast.Add(), right):
            operands = [left, right]
        case ast.FormattedValue(value, -1, None):
            operands = [value]
        case ast.Name() | ast.Attribute() if (found := binding_of(module, node)) and found.value:
            operands = [found.value]
        case _:
            return None
    pieces: list[Piece] = []
    for operand in operands:
        if not hops or (more := pieces_of(module, operand, hops - 1)) is None:
            return None
        pieces += more
        if len(pieces) > _MOST_HOPS**2:
            return None
    return pieces


def text_of(module: Module, node: ast.expr) -> str | None:
    pieces = pieces_of(module, node)
    return None if pieces is None else "".join(text for text, _ in pieces)


def placed_words(module: Module, pieces: list[Piece]) -> Iterator[Part]:
    """A word that is split over literals, or holds an escape, gets no place."""
    places: dict[int, Part] = {}
    offset, sources = 0, dict[tuple[int, int], Iterator[re.Match[str]]]()
    for text, node in pieces:
        start, end = module.offset_of(module.start(node)), module.offset_of(module.end(node))
        if (start, end) not in sources:  # Before Python 3.12, all pieces of an f-string share it.
            source = _NOT_TEXT.sub(lambda found: " " * len(found[0]), module.text[start:end])
            sources[start, end] = re.finditer(r"\w+", source)
        for word in re.finditer(r"\w+", text):
            if found := next((each for each in sources[start, end] if each[0] == word[0]), None):
                at = module.position_at(start + found.start())
                places[offset + word.start()] = Part(word[0], *at)
        offset += len(text)
    for word in re.finditer(r"\w+", "".join(text for text, _ in pieces)):
        placed = places.get(word.start())
        yield placed if placed and placed.name == word[0] else Part(word[0])


def binding_of(module: Module, node: ast.expr) -> Binding | None:
    """The only binding of a name, or of an attribute of `self`."""
    scope, found = module.scopes.around.get(node), list[Binding]()
    match node:
        case ast.Name(name) if scope:
            found = scope.lookup(name)
        case ast.Attribute(ast.Name(receiver), name) if scope:
            if owner := class_of_receiver(scope, receiver):
                found = owner.bindings.get(name, []) + owner.instance_attributes.get(name, [])
        case _:
            pass
    is_one_import = found and found[0].imported and len({each.imported for each in found}) == 1
    return found[0] if len(found) == 1 or is_one_import else None


def route_to(
    module: Module, node: ast.expr, hops: int = _MOST_HOPS
) -> tuple[int | None, list[str]] | None:
    """The level and the parts of a reference that would lead to an expression's value."""
    binding = binding_of(module, node)
    if binding and (imported := binding.imported):
        return imported.level, [*filter(None, [*imported.module.split("."), imported.member])]
    if binding and binding.scope.parent is None:
        return None, [binding.name]
    match node:
        case _ if binding and binding.value:
            inner, more = binding.value, []
        case ast.Attribute(inner, name) if dotted_name(node):
            more = [name]
        case ast.Call(inner):
            more = [CALL]
        case _:
            return None
    route = route_to(module, inner, hops - 1) if hops else None
    return route and (route[0], [*route[1], *more])
