"""From proposals to the new contents of their files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from diffproof.assist.infer.namespace import UnspellableError
from diffproof.assist.infer.proposal import Generic, Proposal, parts
from diffproof.assist.infer.reflection import Reflection
from diffproof.assist.infer.signature import annotation_insertions, is_unannotated
from diffproof.assist.infer.spelling import Speller
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, statements
from diffproof.source.patch import Patch
from diffproof.source.saved import Insertion, SourceFile

_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)")


@dataclass(frozen=True, eq=False)
class Candidate:
    """What is kept or left out as one: an annotation, or a function's generic ones."""

    path: str
    function: Function
    qualified_name: str
    proposals: tuple[Proposal, ...]


class Annotator:
    def __init__(self, side: Side, sources: Mapping[str, SourceFile]) -> None:
        self._side = side
        self._sources = sources
        self._reflection = Reflection(side)
        self._contents: dict[frozenset[Candidate], bytes] = {}

    def candidates(self, proposals: Iterable[Proposal]) -> list[Candidate]:
        """The proposals that can be written without changing how the program runs."""
        by_path: dict[str, list[Proposal]] = defaultdict(list)
        for proposal in proposals:
            by_path[proposal.path].append(proposal)
        return [
            candidate
            for path in sorted(by_path.keys() & self._sources.keys())
            for candidate in self._spellable(path, self._grouped(path, by_path[path]))
        ]

    def patch(self, candidates: Collection[Candidate]) -> Patch:
        by_path: dict[str, list[Candidate]] = defaultdict(list)
        for candidate in sorted(candidates, key=_source_order):
            by_path[candidate.path].append(candidate)
        patch: dict[SourceFile, bytes] = {}
        for path, chosen in by_path.items():
            source, key = self._sources[path], frozenset(chosen)
            if key not in self._contents:
                speller = Speller(self._side, path)
                insertions = [new for c in chosen for new in self._insertions(c, speller)]
                self._contents[key] = source.with_insertions([*speller.needs(), *insertions])
            patch[source] = self._contents[key]
        return patch

    def _grouped(self, path: str, proposals: list[Proposal]) -> list[Candidate]:
        module = self._side.index.module(path)
        nodes = statements(module.tree) if module.tree else ()
        functions = {node.lineno: node for node in nodes if isinstance(node, Function)}
        groups: dict[tuple[Function, object], list[Proposal]] = defaultdict(list)
        for proposal in proposals:
            function = functions[proposal.line]
            if is_unannotated(function, proposal.parameter):
                is_generic = any(isinstance(part, Generic) for part in parts(proposal.hint))
                groups[function, Generic if is_generic else proposal.parameter].append(proposal)
        return [
            Candidate(path, function, module.scopes.opened_by[function].qualified_name, (*group,))
            for (function, _), group in groups.items()
            if not _has_type_comment(module, function)
            if not self._reflection.may_read(path, function)
        ]

    def _spellable(self, path: str, candidates: list[Candidate]) -> list[Candidate]:
        source, speller = self._sources[path], Speller(self._side, path)
        found: list[Candidate] = []
        for candidate in candidates if source.is_editable else []:
            try:
                insertions = self._insertions(candidate, speller)
            except UnspellableError:
                continue
            if all(source.can_hold(insertion.text) for insertion in insertions):
                found.append(candidate)
        return found

    def _insertions(self, candidate: Candidate, speller: Speller) -> list[Insertion]:
        module, function = self._side.index.module(candidate.path), candidate.function
        return [
            insertion
            for proposal in candidate.proposals
            for insertion in annotation_insertions(
                module, function, proposal.parameter, speller.annotation(proposal.hint, function)
            )
        ]


def _source_order(candidate: Candidate) -> tuple[str, int, str]:
    return candidate.path, candidate.function.lineno, candidate.proposals[0].parameter or "~"


def _has_type_comment(module: Module, function: Function) -> bool:
    """Such a function has its types, and mypy refuses a second set."""
    first = function.body[0].lineno
    lines = range(function.lineno, max(first, function.lineno + 1))
    return any(_TYPE_COMMENT.match(module.comment(line)) for line in lines)
