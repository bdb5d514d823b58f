"""What a rule is, and what it is given."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.rule import Documented, span_of
from diffproof.config import Architecture
from diffproof.finding import Finding, Severity
from diffproof.process import Runner
from diffproof.semantic.classes import Class, Hierarchy
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Located


@dataclass(frozen=True)
class Context:
    """The files of one side that share one set of settings."""

    side: Side
    files: Sequence[str]
    """Those in scope."""
    governed: Sequence[str]
    """All of them."""
    settings: Architecture
    hierarchy: Hierarchy
    runner: Runner
    departed: frozenset[str]
    """The files that the head no longer has."""

    def modules(
        self, containing: re.Pattern[str] | None = None, among: Sequence[str] | None = None
    ) -> Iterator[Module]:
        for path in self.files if among is None else among:
            self.runner.checkpoint()
            module = self.side.index.module(path)
            if containing is None or containing.search(module.text):
                yield module

    @cached_property
    def classes(self) -> list[Class]:
        """In scope or not, since the rules on classes weigh each against all others."""
        modules = self.modules(among=self.governed)
        return [each for module in modules for each in self.hierarchy.classes_in(module.path)]

    def is_strict_about(self, code: str) -> bool:
        return self.settings.preset == "agents" or code in self.settings.rules


@dataclass(frozen=True)
class Rule(Documented):
    find: Callable[[Context], Iterable[Finding]] | None = None
    """None for the rules of import contracts, which look at the whole graph."""
    always_on: bool = False


def finding_at(
    module: Module, node: Located, code: str, message: str, severity: Severity = "error"
) -> Finding:
    return Finding("architecture", code, severity, module.path, *span_of(module, node), message)
