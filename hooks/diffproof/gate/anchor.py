"""What identifies a finding, other than its line number."""

import ast
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from diffproof.finding import Finding
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import (
    Atoms,
    Definition,
    Located,
    atoms,
    header_lines,
    qualified_name,
)

_VARIABLE_PARTS = re.compile(r"Literal\[[^\]]*\]|\b\d+\b")


@dataclass(frozen=True)
class Code:
    """Code as words. It compares by digest, so its length costs nothing."""

    digest: bytes
    words: Atoms = field(compare=False)

    @classmethod
    def of(cls, words: Iterable[str]) -> "Code":
        words = tuple(words)
        text = "\n".join(words).encode(errors="surrogatepass")
        return cls(hashlib.blake2b(text, digest_size=16).digest(), words)

    @cached_property
    def shape(self) -> bytes:
        """A digest of all but its names."""
        return Code.of("$" if word.startswith("$") else word for word in self.words).digest

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.words)

    @cached_property
    def without_constants(self) -> str:
        return "".join(f"{word}\0" for word in self.words if not word.startswith("="))


_NO_CODE = Code.of(())


def code_of(node: ast.AST) -> Code:
    return Code.of(atoms(node))


class Anchor:
    """All that it reads of a statement or a line is shared with the other findings there."""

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
    def parsed_statement(self) -> Code:
        return self.module.derived(code_of, self._statement) if self._statement else _NO_CODE

    @cached_property
    def statement(self) -> Code:
        if self._statement or self._is_about_file:
            return self.parsed_statement
        return self.module.derived(_words, self.module.line(self.finding.line))

    @cached_property
    def lines(self) -> range:
        """The lines of the finding and of its statement."""
        statement = self._statement
        around = self.module.derived(header_lines, statement) if statement else self.finding.lines
        return range(min(around[0], self.finding.line), max(around[-1], self.finding.end_line) + 1)

    @cached_property
    def subject(self) -> Code:
        """The very code that the finding points at."""
        finding = self.finding
        end = finding.end_column - 1 if finding.end_line == finding.line else None
        text = self.module.line(finding.line)[finding.column - 1 : end]
        node = self._chain[-1] if self._chain else None
        if isinstance(node, ast.expr) or (isinstance(node, ast.alias) and not text.isidentifier()):
            return self.module.derived(code_of, node)
        if isinstance(node, ast.stmt) and self.module.start(node) == (finding.line, finding.column):
            return self.module.derived(code_of, node)
        return self.module.derived(_words, text)

    @property
    def offset_in_line(self) -> int:
        """Not counting spaces."""
        offsets = self.module.derived(_offsets, self.module.line(self.finding.line))
        return offsets[min(self.finding.column, len(offsets)) - 1]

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
        if found and self.finding.line in self.module.derived(header_lines, found[-1]):
            return found[-1]
        return None


def _words(text: str) -> Code:
    words = re.findall(r"\w+|\S", text.replace("'", '"'))
    return Code.of(f"${word}" if word.isidentifier() else word for word in words)


def _offsets(line: str) -> list[int]:
    return [0, *accumulate(int(not character.isspace()) for character in line)]


def fingerprints(anchors: Iterable[Anchor]) -> dict[Finding, str]:
    """Ids that hold no line number. Findings that are alike in all else are numbered in order."""
    alike: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for anchor in sorted(anchors, key=lambda anchor: anchor.finding.place):
        # Without constants: a short password could be guessed from a hash of its line.
        finding, names = anchor.finding, anchor.parsed_statement.without_constants
        alike[finding.code, finding.origin, finding.path, anchor.symbol, names].append(finding)
    result: dict[Finding, str] = {}
    for identity, findings in alike.items():
        shared = hashlib.sha256("\0".join(identity).encode(errors="replace"))
        for number, finding in enumerate(findings, start=1):
            numbered = shared.copy()
            numbered.update(str(number).encode())
            result[finding] = numbered.hexdigest()[:32]
    return result
