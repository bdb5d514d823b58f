"""Pairing the head's findings with the base's, one to one. What is left over is new, or fixed."""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from diffproof.finding import Finding
from diffproof.gate.anchor import Anchor
from diffproof.git.diff import Diff
from diffproof.source.side import Side
from diffproof.source.syntax_tree import Atoms, atoms, statements

_UNDEFINED_NAME = ("F821", "reportUndefinedVariable", "name-defined", "unresolved-reference")
_EDITED_IN_PLACE = 0.75

Key = Callable[[Anchor], Hashable]
Test = Callable[[Anchor, Anchor], bool]


@dataclass(frozen=True)
class Match:
    new: list[Finding]
    fixed: list[Finding]
    why_old: dict[Finding, str]


def match(old: list[Finding], new: list[Finding], base: Side, head: Side, diff: Diff) -> Match:
    # Most findings stand unchanged in untouched files, which then need no parsing.
    def exact(finding: Finding) -> Hashable:
        return finding.code, finding.place, finding.message, finding.origin, finding.value_digest

    def beyond(findings: list[Finding], others: list[Finding]) -> list[Finding]:
        unchanged = Counter(exact(other) for other in others if other.path not in diff.changed)
        rest: list[Finding] = []
        for finding in sorted(findings, key=lambda finding: finding.place):
            unchanged[exact(finding)] -= 1
            if unchanged[exact(finding)] < 0:
                rest.append(finding)
        return rest

    matcher = _Matcher(base, head, diff)
    matcher.old = [Anchor(f, base.index.module(f.path)) for f in beyond(old, new)]
    matcher.new = [Anchor(f, head.index.module(f.path)) for f in beyond(new, old)]
    matcher.run()
    fresh, fixed = ([anchor.finding for anchor in left] for left in (matcher.new, matcher.old))
    return Match(fresh, fixed, matcher.why_old)


class _Matcher:
    def __init__(self, base: Side, head: Side, diff: Diff) -> None:
        self.old: list[Anchor] = []
        self.new: list[Anchor] = []
        self.why_old: dict[Finding, str] = {}
        self._reason = ""
        self._base = base
        self._head = head
        self._diff = diff
        self._names: dict[ast.AST, set[str]] = {}

    def run(self) -> None:
        """The passes, from the surest to the loosest."""
        self._reason = "The base has the same finding on the same statement."
        # The symbol comes first, since a diff may pair up look-alike lines.
        self._on_line(lambda a: (a.symbol, a.subject))
        self._in_file(lambda a: (a.symbol, a.statement, a.subject))
        self._on_line(lambda a: a.subject, self._not_mended)
        self._on_line(_offset_in_line, self._not_mended)
        self._reason = "The base has it too; the statement was only edited around the problem."
        self._in_file(lambda a: (a.symbol, a.statement, a.gist))
        self._in_file(lambda a: (a.symbol, a.subject), self._both_rewritten)
        self._in_file(lambda a: (a.symbol, a.gist), self._in_same_place)
        self._reason = "The base has it too; the code moved, or things in it were renamed."
        self._anywhere(lambda a: (a.symbol, a.statement, a.subject), self._moved)
        self._anywhere(lambda a: (a.statement, a.subject), self._moved)
        self._anywhere(lambda a: (a.symbol, _shape(a)), self._renamed)
        self._anywhere(_shape, self._renamed)
        self._anywhere(lambda a: (a.name, a.subject, a.gist), self._moved_with_its_symbol)
        self._anywhere(lambda a: (a.subject, a.gist), self._extracted)
        self._anywhere(lambda a: a.subject == (f"${a.name}",) or a.subject, self._redeclared)
        self._reason = "The base holds the same secret, so it has leaked already."
        self._anywhere(lambda _: None, lambda old, _: bool(old.finding.value_digest))
        self._reason = "The base has the same problem in the lines that these replaced."
        self._in_file(
            lambda a: (a.subject, a.gist),
            lambda old, new: self._in_same_place(old, new) and self._not_mended(old, new),
        )

    def _on_line(self, key: Key, test: Test | None = None) -> None:
        self._pair(
            lambda a: (self._diff.new_path(a.finding.path), self._mapped_line(a), key(a)),
            lambda a: (a.finding.path, a.finding.line, key(a)),
            test,
        )

    def _in_file(self, key: Key, test: Test | None = None) -> None:
        self._pair(
            lambda a: (self._diff.new_path(a.finding.path), key(a)),
            lambda a: (a.finding.path, key(a)),
            test,
        )

    def _anywhere(self, key: Key, test: Test) -> None:
        self._pair(key, key, test)

    def _pair(self, old_key: Key, new_key: Key, test: Test | None = None) -> None:
        rules = {a.rule for a in self.old} & {a.rule for a in self.new}
        waiting: dict[Hashable, list[Anchor]] = defaultdict(list)
        for old in self.old:
            if old.rule in rules:
                waiting[old.rule, old_key(old)].append(old)
        paired: set[Anchor] = set()
        # The message only breaks ties, since renaming a type changes it.
        for same_message in (True, False):
            for new in self.new:
                if new in paired or new.rule not in rules:
                    continue
                candidates = waiting.get((new.rule, new_key(new)), [])
                for old in candidates:
                    if same_message and old.finding.message != new.finding.message:
                        continue
                    if test is None or test(old, new):
                        candidates.remove(old)
                        paired |= {old, new}
                        self.why_old[new.finding] = self._reason
                        break
        self.old = [a for a in self.old if a not in paired]
        self.new = [a for a in self.new if a not in paired]

    def _mapped_line(self, old: Anchor) -> int | None:
        path = self._diff.new_path(old.finding.path)
        if path is None or path not in self._diff.changed:
            return old.finding.line
        return self._diff.line_map(path).old_to_new.get(old.finding.line)

    def _counterpart(self, old: Anchor) -> set[int]:
        path = self._diff.new_path(old.finding.path)
        if path is None:
            return set()
        line_map = self._diff.line_map(path)
        return {line for old_line in old.lines for line in line_map.counterpart(old_line)}

    def _in_same_place(self, old: Anchor, new: Anchor) -> bool:
        return not self._counterpart(old).isdisjoint(new.lines)

    def _both_rewritten(self, old: Anchor, new: Anchor) -> bool:
        """False if either statement stands on both sides: it was mended or broken from afar."""
        removed = self._diff.removed(old.finding.path, old.lines)
        written = self._diff.wrote(new.finding.path, new.lines)
        return (removed and written) or ((removed or written) and self._in_same_place(old, new))

    def _moved(self, old: Anchor, new: Anchor) -> bool:
        changed = self._diff.changed
        if old.finding.path not in changed or new.finding.path not in changed:
            return False
        if self._diff.new_path(old.finding.path) == new.finding.path and self._symbol_left(old):
            return True  # In a reordered file, the diff may pair these lines with others.
        if not self._symbol_left(old) and not self._diff.removed(old.finding.path, old.lines):
            return False
        arrived = self._diff.wrote(new.finding.path, new.lines) or self._symbol_arrived(new)
        return arrived and self._not_mended(old, new)

    def _moved_with_its_symbol(self, old: Anchor, new: Anchor) -> bool:
        return self._symbol_left(old) and self._symbol_arrived(new)

    def _extracted(self, old: Anchor, new: Anchor) -> bool:
        """Whether the old statement gave way to a call of a new function with the problem."""
        path = self._diff.new_path(old.finding.path)
        if path is None or not self._diff.removed(old.finding.path, old.lines):
            return False
        caller = _definition(self._head, path, old.symbol)
        return self._symbol_arrived(new) and new.name in self._names_in(caller)

    def _redeclared(self, old: Anchor, new: Anchor) -> bool:
        """Whether both are about the signature of one definition, renamed and edited at once."""
        if not (old.is_in_signature and new.is_in_signature and old.scope and new.scope):
            return False
        before, after = (set(map(atoms, statements(scope))) for scope in (old.scope, new.scope))
        same_body = 2 * len(before & after) >= max(len(before), len(after))
        same_file = self._diff.new_path(old.finding.path) == new.finding.path
        is_trivial = len(after) == 1 and old.name != new.name
        is_nearby = same_file and self._in_same_place(old, new)
        return self._moved_with_its_symbol(old, new) and same_body and (is_nearby or not is_trivial)

    def _symbol_left(self, old: Anchor) -> bool:
        path = self._diff.new_path(old.finding.path)
        return path is None or not _definition(self._head, path, old.symbol)

    def _symbol_arrived(self, new: Anchor) -> bool:
        path = self._diff.old_path(new.finding.path)
        return path is None or not _definition(self._base, path, new.symbol)

    def _not_mended(self, old: Anchor, new: Anchor) -> bool:
        """False if the old statement was corrected, so that its twin elsewhere is a new mistake."""
        path = self._diff.new_path(old.finding.path)
        if path is None or (path, old.symbol) == (new.finding.path, new.symbol):
            return True
        scope = _definition(self._head, path, old.symbol)
        if scope is None or old.scope is None or new.name in self._names_in(scope):
            return True  # Its function is gone, or calls the one that the code was extracted into.
        fresh = set(map(atoms, statements(scope))) - set(map(atoms, statements(old.scope)))
        return not any(
            SequenceMatcher(None, old.statement, successor).ratio() >= _EDITED_IN_PLACE
            for successor in fresh - {new.statement}
        )

    def _renamed(self, old: Anchor, new: Anchor) -> bool:
        if old.finding.code in _UNDEFINED_NAME and old.subject != new.subject:
            return False
        pairs = zip(old.statement + old.subject, new.statement + new.subject, strict=True)
        for before, after in {(a[1:], b[1:]) for a, b in pairs if a != b}:
            if before not in self._bound_before or after not in self._bound_after:
                return False
            if before in self._names_in(new.scope) and after in self._names_in(old.scope):
                return False  # Both names were there all along, so one was swapped for the other.
        same_file = self._diff.new_path(old.finding.path) == new.finding.path
        if same_file and (old.symbol == new.symbol or self._in_same_place(old, new)):
            return self._both_rewritten(old, new)
        return self._moved(old, new)

    @cached_property
    def _bound_before(self) -> set[str]:
        return _bound_names(self._base, self._diff.changed)

    @cached_property
    def _bound_after(self) -> set[str]:
        return _bound_names(self._head, self._diff.changed)

    def _names_in(self, scope: ast.AST | None) -> set[str]:
        if scope is None:
            return set()
        if scope not in self._names:
            words = (word for node in (scope, *statements(scope)) for word in atoms(node))
            self._names[scope] = {word[1:] for word in words if word.startswith("$")}
        return self._names[scope]


def _offset_in_line(anchor: Anchor) -> int:
    before = anchor.module.line(anchor.finding.line)[: anchor.finding.column - 1]
    return len("".join(before.split()))


def _shape(anchor: Anchor) -> Atoms:
    words = (*anchor.statement, "", *anchor.subject)
    return tuple("$" if word.startswith("$") else word for word in words)


def _definition(side: Side, path: str, symbol: str) -> ast.AST | None:
    scopes = side.index.scopes(path).opened_by
    return next((node for node, scope in scopes.items() if scope.qualified_name == symbol), None)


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
