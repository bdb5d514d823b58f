"""What every rule of our own has: a code, its documentation, and a way to mark a place."""

import ast
import re
from dataclasses import dataclass

from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, Located


@dataclass(frozen=True)
class Documented:
    code: str
    documentation: str | None
    """A title line, then Markdown."""

    @property
    def title(self) -> str:
        return (self.documentation or self.code).partition("\n")[0].removesuffix(".")

    @property
    def details(self) -> str:
        return (self.documentation or "").partition("\n")[2].strip()


def span_of(module: Module, node: Located) -> tuple[int, int, int, int]:
    """The line and column of its start and of its end. Of a definition, only the name is marked."""
    start, end = module.start(node), module.end(node)
    if isinstance(node, Definition):
        keyword = "class" if isinstance(node, ast.ClassDef) else "def"
        end = start
        if name := re.search(rf"\b{keyword}\s+(\w+)", module.line(node.lineno)):
            start, end = (node.lineno, name.start(1) + 1), (node.lineno, name.end(1) + 1)
    return *start, *end
