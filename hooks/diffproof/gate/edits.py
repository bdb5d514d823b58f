"""What a change did to the code around findings.

Thousands of findings may share a statement or a function, so each is read only once.
"""

import ast
import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import islice

from diffproof.gate.anchor import Anchor, Code, code_of
from diffproof.git.diff import Diff
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import statements

_EDITED_IN_PLACE = 0.75
_COMPARED_IN_ORDER_UP_TO_WORDS = 200
_MOST_RIVALS = 16
_MOST_CALLEE_KEYS = 64
_MOST_TELLING_STATEMENTS = 16
_ANY_CALLEE = "*"


class Edits:
    def __init__(
        self, base: Side, head: Side, diff: Diff, old: Sequence[Anchor], new: Sequence[Anchor]
    ) -> None:
        self._base = base
        self._head = head
        self._diff = diff
        self._old = old
        self._new = new
        self._removed = cache(diff.removed)
        self._wrote = cache(diff.wrote)
        self._code = cache(code_of)
        self._counterpart = cache(self._find_counterpart)
        self._names_in = cache(self._find_names)
        self._callees = cache(self._find_callees)
        self._fresh = cache(self._find_fresh)
        self._corrections = cache(self._find_corrections)
        self._foreign = cache(self._find_foreign)
        self._renames = cache(self._are_renames)
        self._same_body = cache(self._share_half)
        self._telling = cache(self._find_telling)
        self._regions = cache(self._find_regions)
        self.body = cache(self._find_body)

    def was_removed(self, old: Anchor) -> bool:
        return self._removed(old.finding.path, old.lines)

    def was_written(self, new: Anchor) -> bool:
        return self._wrote(new.finding.path, new.lines)

    def symbol_left(self, old: Anchor) -> bool:
        return self._successor(old) is None

    def symbol_arrived(self, new: Anchor) -> bool:
        path = self._diff.old_path(new.finding.path)
        return path is None or new.symbol not in self._base.index.scopes(path).by_name

    def in_same_place(self, old: Anchor, new: Anchor) -> bool:
        """Given that both are in the same file."""
        spans = self._counterpart(old.finding.path, old.lines)
        after = bisect.bisect_right(spans, new.lines.start, key=lambda span: span.stop)
        return after < len(spans) and spans[after].start < new.lines.stop

    def old_region(self, old: Anchor) -> list[Hashable]:
        """Findings that are in the same place are in the same region."""
        spans = self._counterpart(old.finding.path, old.lines)
        path = self._diff.new_path(old.finding.path)
        return [self._region(path, old, spans[0].start)] if path and spans else []

    def new_region(self, new: Anchor) -> list[Hashable]:
        return [self._region(new.finding.path, new, new.lines.start)]

    def calls(self, old: Anchor, new: Anchor) -> bool:
        """Whether the old finding's function now mentions that of the new one."""
        return new.name in self._names_in(self._successor(old))

    def callee_keys(self, old: Anchor) -> Sequence[Hashable]:
        return self._callees(self._successor(old))

    def name_keys(self, new: Anchor) -> Sequence[Hashable]:
        return new.name, _ANY_CALLEE

    def corrections(self, old: Anchor) -> tuple[Code, ...]:
        """Up to two statements that its function gained, and that resemble the old one."""
        scope = self._successor(old)
        if scope is None or old.scope is None:
            return ()
        return self._corrections(old.statement, old.scope, scope, old.finding.path, old.lines.start)

    def foreign_names(self, anchor: Anchor) -> Hashable:
        """The code, with only those names that the change cannot have renamed."""
        return self._foreign(anchor.statement), self._foreign(anchor.subject)

    def only_renamed(self, old: Anchor, new: Anchor) -> bool:
        """Given that their code has the same shape."""
        pairs = (old.subject, new.subject), (old.statement, new.statement)
        return all(self._renames(before, after, old.scope, new.scope) for before, after in pairs)

    def have_same_body(self, old: Anchor, new: Anchor) -> bool:
        return self._same_body(old.scope, new.scope)

    def telling_statements(self, anchor: Anchor) -> Sequence[Hashable]:
        """The rarest statements of its definition, among those that both sides have."""
        return self._telling(anchor.scope)

    def _successor(self, old: Anchor) -> ast.AST | None:
        """The definition of the same name in the head."""
        path = self._diff.new_path(old.finding.path)
        scope = self._head.index.scopes(path).by_name.get(old.symbol) if path else None
        return scope.node if scope else None

    def _find_counterpart(self, old_path: str, lines: range) -> list[range]:
        path = self._diff.new_path(old_path)
        spans = map(self._diff.line_map(path).counterpart, lines) if path else ()
        return list(dict.fromkeys(filter(None, spans)))

    def _region(self, path: str, anchor: Anchor, line: int) -> Hashable:
        return path, bisect.bisect_right(self._regions(path, anchor.finding.code), line)

    def _find_regions(self, path: str, code: str) -> list[int]:
        """The lines on which a group of overlapping statements begins."""
        olds, news = self._by_file
        spans = {(new.lines.start, new.lines.stop) for new in news[path, code]}
        for old in olds[path, code]:
            if found := self._counterpart(old.finding.path, old.lines):
                spans.add((found[0].start, found[-1].stop))
        starts: list[int] = []
        end = 0
        for start, stop in sorted(spans):
            starts += [start] * (start >= end)
            end = max(end, stop)
        return starts

    @cached_property
    def _by_file(self) -> list[dict[Hashable, list[Anchor]]]:
        olds: dict[Hashable, list[Anchor]] = defaultdict(list)
        news: dict[Hashable, list[Anchor]] = defaultdict(list)
        for old in self._old:
            olds[self._diff.new_path(old.finding.path), old.finding.code].append(old)
        for new in self._new:
            news[new.finding.path, new.finding.code].append(new)
        return [olds, news]

    def _find_body(self, scope: ast.AST | None) -> dict[Code, int]:
        """Its statements, each with a line."""
        return {self._code(node): node.lineno for node in statements(scope)} if scope else {}

    def _find_names(self, scope: ast.AST | None) -> set[str]:
        codes = [self._code(scope), *self.body(scope)] if scope else []
        return {word[1:] for code in codes for word in code.words if word.startswith("$")}

    def _find_callees(self, scope: ast.AST | None) -> list[str]:
        names = self._names_in(scope) & self._new_names
        return sorted(names) if len(names) <= _MOST_CALLEE_KEYS else [_ANY_CALLEE]

    @cached_property
    def _new_names(self) -> set[str]:
        return {new.name for new in self._new}

    def _find_fresh(self, before: ast.AST, after: ast.AST) -> "_Statements":
        old = self.body(before)
        return _Statements({c: line for c, line in self.body(after).items() if c not in old})

    def _find_corrections(
        self, statement: Code, before: ast.AST, after: ast.AST, old_path: str, line: int
    ) -> tuple[Code, ...]:
        line_map = self._diff.line_map(self._diff.new_path(old_path) or old_path)
        rivals = self._fresh(before, after).rivals(statement, line_map.counterpart(line).start)
        return tuple(islice((rival for rival in rivals if _resemble(statement, rival)), 2))

    def _find_foreign(self, code: Code) -> Code:
        def is_own(word: str) -> bool:
            return word[0] == "$" and (word[1:] in self._bound[0] or word[1:] in self._bound[1])

        return Code.of("$" if is_own(word) else word for word in code.words)

    def _are_renames(
        self, old: Code, new: Code, old_scope: ast.AST | None, new_scope: ast.AST | None
    ) -> bool:
        for before, after in zip(old.words, new.words, strict=True):
            if before == after:
                continue
            before, after = before[1:], after[1:]
            if before not in self._bound[0] or after not in self._bound[1]:
                return False
            if before in self._names_in(new_scope) and after in self._names_in(old_scope):
                return False  # Both names were there all along, so one was swapped for the other.
        return True

    @cached_property
    def _bound(self) -> list[set[str]]:
        return [_bound_names(side, self._diff.changed) for side in (self._base, self._head)]

    def _share_half(self, old: ast.AST | None, new: ast.AST | None) -> bool:
        before, after = self.body(old), self.body(new)
        return 2 * len(before.keys() & after.keys()) >= max(len(before), len(after))

    def _find_telling(self, scope: ast.AST | None) -> list[Code]:
        before, after = self._definitions_holding
        shared = [code for code in self.body(scope) if before[code] and after[code]]
        shared.sort(key=lambda code: (before[code] + after[code], code.digest))
        # Two bodies that share half their statements share one of the rarer half of each.
        return shared[: min(len(self.body(scope)) // 2 + 1, _MOST_TELLING_STATEMENTS)]

    @cached_property
    def _definitions_holding(self) -> list[Counter[Code]]:
        sides = ({a.scope for a in side if a.is_in_signature} for side in (self._old, self._new))
        return [Counter(code for scope in side for code in self.body(scope)) for side in sides]


class _Statements:
    """Statements with their lines, indexed to find those that may resemble another."""

    def __init__(self, lines: dict[Code, int]) -> None:
        self._lines = lines
        self._in_order = sorted(lines, key=lines.__getitem__)
        self._by_word: dict[str, list[Code]] = defaultdict(list)
        for code in self._in_order:
            for word in set(code.words):
                self._by_word[word].append(code)

    def rivals(self, statement: Code, line: int) -> Iterable[Code]:
        """All, or of many, those near a line and those with the statement's rarest words."""
        if len(self._in_order) <= 2 * _MOST_RIVALS:
            return self._in_order
        nearest = bisect.bisect_left(self._in_order, line, key=self._lines.__getitem__)
        near = self._in_order[max(0, nearest - _MOST_RIVALS // 2) : nearest + _MOST_RIVALS // 2]
        holders = (self._by_word.get(word, []) for word in dict.fromkeys(statement.words))
        alike = (code for codes in sorted(holders, key=len) for code in codes)
        return dict.fromkeys([*islice(alike, _MOST_RIVALS), *near])


def _resemble(old: Code, new: Code) -> bool:
    lengths = len(old.words), len(new.words)
    needed = _EDITED_IN_PLACE * sum(lengths) / 2
    if min(lengths) < needed or (old.counts & new.counts).total() < needed:
        return False
    # Comparing in order is quadratic at best.
    return (
        max(lengths) > _COMPARED_IN_ORDER_UP_TO_WORDS
        or SequenceMatcher(None, old.words, new.words).ratio() >= _EDITED_IN_PLACE
    )


def _bound_names(side: Side, changed: Iterable[str]) -> set[str]:
    """The names that the changed files choose: their own, and those that they define."""
    names: set[str] = set()
    for path in side.snapshot.python_files.intersection(changed):
        names.update(path.rpartition(".")[0].split("/"))
        for scope in side.index.scopes(path).opened_by.values():
            names.update(scope.instance_attributes)
            names.update(
                name
                for name, bindings in scope.bindings.items()
                for binding in bindings
                if not binding.imported
                or name not in (binding.imported.member, binding.imported.module)
            )
    return names
