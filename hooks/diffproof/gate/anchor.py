"""What identifies a finding, other than its line number."""

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from diffproof.finding import Finding
from diffproof.source.module import Module
from diffproof.source.syntax_tree import (
    Atoms,
    Definition,
    Located,
    atoms,
    header_lines,
    qualified_name,
)

_VARIABLE_PARTS = re.compile(r"Literal\[[^\]]*\]|\b\d+\b")


class Anchor:
    def __init__(self, finding: Finding, module: Module) -> None:
        self.finding = finding
        self.module = module
        self.rule = (finding.code, finding.origin, finding.value_digest)

    @cached_property
    def symbol(self) -> str:
        """The enclosing class or function, or "" at the top level."""
        return qualified_name(self._chain)

    @cached_property
    def scope(self) -> ast.AST | None:
        definitions = [node for node in self._chain if isinstance(node, Definition)]
        return definitions[-1] if definitions else self.module.tree

    @cached_property
    def parsed_statement(self) -> Atoms:
        return atoms(self._statement) if self._statement else ()

    @cached_property
    def statement(self) -> Atoms:
        if self._statement:
            return self.parsed_statement
        return () if self._is_about_file else _words(self.module.line(self.finding.line))

    @cached_property
    def lines(self) -> range:
        """The lines of the finding and of its statement."""
        around = header_lines(self._statement) if self._statement else self.finding.lines
        return range(min(around[0], self.finding.line), max(around[-1], self.finding.end_line) + 1)

    @cached_property
    def subject(self) -> Atoms:
        """The very code that the finding points at."""
        finding = self.finding
        end = finding.end_column - 1 if finding.end_line == finding.line else None
        text = self.module.line(finding.line)[finding.column - 1 : end]
        node = self._chain[-1] if self._chain else None
        if isinstance(node, ast.expr) or (isinstance(node, ast.alias) and not text.isidentifier()):
            return atoms(node)
        if isinstance(node, ast.stmt) and self.module.start(node) == (finding.line, finding.column):
            return atoms(node)
        return _words(text)

    @property
    def name(self) -> str:
        """The last part of the symbol."""
        return self.symbol.rpartition(".")[2]

    @property
    def is_in_signature(self) -> bool:
        return isinstance(self._statement, Definition)

    @cached_property
    def gist(self) -> str:
        """The message, less the values and counts that an edit nearby would change."""
        return _VARIABLE_PARTS.sub("", self.finding.message.partition("\n")[0])

    @property
    def _is_about_file(self) -> bool:
        return (self.finding.end_line, self.finding.end_column) == (1, 1)

    @cached_property
    def _chain(self) -> list[Located]:
        if self._is_about_file or self.finding.check == "syntax":
            return []  # A broken file may parse on one side only, and both must be read alike.
        finding = self.finding
        start, end = (finding.line, finding.column), (finding.end_line, finding.end_column)
        return self.module.enclosing(start, end)

    @cached_property
    def _statement(self) -> ast.stmt | ast.excepthandler | None:
        found = [node for node in self._chain if isinstance(node, ast.stmt | ast.excepthandler)]
        if found and self.finding.line in header_lines(found[-1]):
            return found[-1]
        return None


def _words(text: str) -> Atoms:
    words = re.findall(r"\w+|\S", text.replace("'", '"'))
    return tuple(f"${word}" if word.isidentifier() else word for word in words)


def fingerprints(anchors: Iterable[Anchor]) -> dict[Finding, str]:
    """Ids that hold no line number. Findings that are alike in all else are numbered in order."""
    seen: Counter[object] = Counter()
    result: dict[Finding, str] = {}
    for anchor in sorted(anchors, key=lambda anchor: anchor.finding.place):
        # Without constants: a short password could be guessed from a hash of its line.
        names = [word for word in anchor.parsed_statement if not word.startswith("=")]
        finding = anchor.finding
        identity = (finding.code, finding.origin, finding.path, anchor.symbol, *names)
        seen[identity] += 1
        text = "\0".join([*identity, str(seen[identity])])
        result[finding] = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
    return result
