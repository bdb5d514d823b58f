"""Where an annotation goes in a `def` statement."""

import ast
import re

from diffproof.semantic.module import Module
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.syntax_tree import Function
from diffproof.source.saved import Insertion

_EQUALS = re.compile(r"[ \t]*=(?=\S)")
_COMMENT_OR_CLOSING = re.compile(r"#.*|\)(?=[\s\\]*:)")


def is_unannotated(function: Function, parameter: str | None) -> bool:
    if parameter is None:
        return function.returns is None
    return any(arg.arg == parameter and not arg.annotation for arg in parameters(function.args))


def annotation_insertions(
    module: Module, function: Function, parameter: str | None, annotation: str
) -> list[Insertion]:
    if parameter is None:
        return [_after_parameters(module, function, f" -> {annotation}")]
    node = next(arg for arg in parameters(function.args) if arg.arg == parameter)
    end = module.offset_of(module.end(node))
    space = " " if module.text[end] == "=" else ""
    insertions = [Insertion(module.end(node), f": {annotation}{space}")]
    if equals := _EQUALS.match(module.text, end):
        insertions.append(Insertion(module.position_at(equals.end()), " "))
    return insertions


def _after_parameters(module: Module, function: Function, text: str) -> Insertion:
    parts: list[ast.arg | ast.expr] = [*parameters(function.args)]
    parts += defaults(function.args).values()
    # From past the last default, since a string in it could look like the end.
    start = max(map(module.end, parts), default=module.start(function))
    found = _COMMENT_OR_CLOSING.finditer(module.text, module.offset_of(start))
    closing = next(match for match in found if match[0] == ")")
    return Insertion(module.position_at(closing.end()), text)
