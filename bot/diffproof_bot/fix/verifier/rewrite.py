"""One file before and after a candidate."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import TypeVar

from diffproof.checks.job import Job
from diffproof.finding import CHECK_NAMES, Finding
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, Function, header_lines
from diffproof_bot.model import Edit

H = TypeVar("H", bound=Hashable)
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Rewrite:
    job: Job
    before: Module
    after: Module
    edits: tuple[Edit, ...]
    targets: tuple[Finding, ...]
    is_by_ruff: bool = False

    @property
    def path(self) -> str:
        return self.before.path

    @property
    def is_for_lint(self) -> bool:
        return all(target.check == "lint" for target in self.targets)

    @cached_property
    def base(self) -> Module:
        """The file before the change under review, and empty if it is new."""
        for side, diff in zip(self.job.bases, self.job.diffs, strict=True):
            if path := diff.old_path(self.path):
                return side.index.module(path)
        return Module(self.path, "")

    @cached_property
    def flagged(self) -> set[int]:
        """The lines of the statements that the static findings stand on."""
        here = [one for one in self.targets if one.path == self.path and one.check != "test"]
        lines = {line for finding in here for line in finding.lines}
        for finding in here:
            chain = self.before.nodes_at(finding.line, finding.column)
            for statement in [node for node in chain if isinstance(node, ast.stmt)][-1:]:
                lines.update(header_lines(statement))
        return lines

    @cached_property
    def unknown_names(self) -> set[str]:
        """The last name under each static finding, if its message speaks of that."""
        here = (one for one in self.targets if one.path == self.path and one.check in CHECK_NAMES)
        return {
            name
            for one in here
            for name in _WORD.findall(self.before.line(one.end_line)[: one.end_column - 1])[-1:]
            if name in _WORD.findall(one.message)
        }

    def is_authors(self, line: int) -> bool:
        """Whether the change under review wrote this line."""
        return all(diff.wrote(self.path, [line]) for diff in self.job.diffs)

    def gained(self, features: Callable[[Module], Iterable[H]]) -> list[H]:
        return list(Counter(features(self.after)) - Counter(features(self.before)))

    def lost(self, features: Callable[[Module], Iterable[H]]) -> list[H]:
        return list(Counter(features(self.before)) - Counter(features(self.after)))


def nodes(module: Module) -> Iterator[ast.AST]:
    return ast.walk(module.tree) if module.tree else iter(())


def definitions(module: Module) -> dict[str, Definition]:
    """By qualified name. Later ones of the same name, such as a property's setter, are numbered."""
    found: dict[str, Definition] = {}
    seen = Counter[str]()
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, Definition):
            name = scope.qualified_name
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name} ({seen[name]})"] = node
    return found


def functions(module: Module) -> dict[str, Function]:
    return {name: one for name, one in definitions(module).items() if isinstance(one, Function)}


def annotations(module: Module) -> Iterator[ast.expr]:
    for node in nodes(module):
        if found := getattr(node, "annotation", None) or getattr(node, "returns", None):
            yield found


def is_rename(module: Module, edit: Edit, targets: Iterable[Finding]) -> bool:
    """Whether it only replaces names that a static finding speaks of."""
    messages = (one.message for one in targets if one.check in CHECK_NAMES)
    mentioned = {word for message in messages for word in _WORD.findall(message)}
    old, new = "\n".join(module.lines[edit.start - 1 : edit.end - 1]), "\n".join(edit.lines)
    pairs = zip(_WORD.findall(old), _WORD.findall(new), strict=False)
    return _WORD.sub("w", old) == _WORD.sub("w", new) and all(
        a == b or (a in mentioned and a.isidentifier() and b.isidentifier()) for a, b in pairs
    )


def resembles(one: str, other: str, degree: float = 0.8) -> bool:
    return SequenceMatcher(None, one, other).ratio() >= degree
