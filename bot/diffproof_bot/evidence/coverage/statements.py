"""The statements that a change wrote, and that its tests could be expected to run."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial

from diffproof.checks.job import Job
from diffproof.git.diff import Diff
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import (
    Definition,
    Function,
    atoms,
    header,
    header_lines,
    own_children,
    qualified_name,
    statements,
)
from diffproof_bot.evidence.coverage.exclusions import (
    Exclusions,
    asks_about_the_system,
    has_idle_body,
    is_never_run,
)
from diffproof_bot.evidence.coverage.watched import compiled_lines
from diffproof_bot.evidence.suites import Suites
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Place


@dataclass(frozen=True, eq=False)
class Statement:
    module: Module
    node: ast.stmt
    around: tuple[ast.AST, ...]
    """The statements and clauses that hold it, outermost first."""
    written: tuple[int, ...]
    """Those of its own lines that the change wrote, or removed something above."""
    earlier: tuple[ast.stmt, ...]
    """The base's statements in its place."""

    @property
    def path(self) -> str:
        return self.module.path

    @property
    def place(self) -> Place:
        """A watched line that was run if the statement was."""
        return self.path, self.written[0]

    @property
    def owner(self) -> str:
        return qualified_name(self.around)

    @property
    def function(self) -> Function | None:
        return next((node for node in self.around[::-1] if isinstance(node, Function)), None)

    @property
    def depends_on_the_system(self) -> bool:
        return any(asks_about_the_system(node) for node in self.around if isinstance(node, ast.If))


def changed_statements(job: Job, suites: Suites) -> Iterator[Statement]:
    """In the order of their files and lines, and only in projects that have tests."""
    layout = job.head.layout
    # The base's, since a pull request's own patterns could keep us matching for ever.
    exclusions_of = cache(partial(Exclusions.read, job.bases[0].snapshot))
    sources = set(layout.sources)
    for path, lines in sorted(changed_lines(job.diffs[0]).items()):
        job.runner.checkpoint()
        if not (path.endswith(".py") and path in sources and job.touched(path)):
            continue
        suite = suites.around(path)
        is_tested = suite.has_tests and suite in suites.reached
        exclusions = exclusions_of(suite.folder)
        is_wanted = layout.settings.for_path(path).coverage.enabled and not exclusions.omits(path)
        if is_tested and is_wanted:
            yield from _changed_in(job, job.head.index.module(path), set(lines), exclusions)


def _changed_in(
    job: Job, module: Module, changed: set[int], exclusions: Exclusions
) -> Iterator[Statement]:
    if module.tree is None:
        return
    excluded = exclusions.lines_in(module) | compiled_lines(module)
    before = _old_statements(job.bases[0], job.diffs[0], module.path)
    for node, around in _expected_to_run(module, module.tree, excluded, changed):
        lines = header_lines(node)
        if not (written := tuple(line for line in lines if line in changed)):
            continue
        old = dict.fromkeys(earlier for line in lines for earlier in before.get(line, ()))
        is_new = _form(node) not in (module.derived(_form, earlier) for earlier in old)
        if is_new and all(diff.wrote(module.path, lines) for diff in job.diffs[1:]):
            yield Statement(module, node, around, written, tuple(old))


def _form(node: ast.stmt) -> object:
    """What a new comment or layout leaves as it is. The counts tell where the brackets are."""
    return atoms(node), [len(own_children(part)) for part in header(node)]


def _old_statements(base: Side, diff: Diff, path: str) -> dict[int, list[ast.stmt]]:
    """For a line of the head, the statements of the base that it is left of, or stands in for."""
    old_path = diff.old_path(path)
    tree = base.index.module(old_path).tree if old_path else None
    found: dict[int, list[ast.stmt]] = defaultdict(list)
    for node in statements(tree) if tree else ():
        for lines in set(map(diff.line_map(path).counterpart, header_lines(node))):
            for line in lines:
                found[line].append(node)
    return found


def _expected_to_run(
    module: Module, tree: ast.Module, excluded: set[int], near: set[int]
) -> Iterator[tuple[ast.stmt, tuple[ast.AST, ...]]]:
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(node, ()) for node in tree.body[::-1]]
    while pending:
        node, around = pending.pop()
        lines = _heading(node)
        is_excluded = not excluded.isdisjoint(lines) or has_idle_body(node)
        if is_never_run(node) or (is_excluded and not isinstance(node, ast.If)):
            continue
        if isinstance(node, ast.stmt) and not (is_excluded or near.isdisjoint(lines)):
            yield node, around
        parts = vars(node)
        inner: list[ast.AST] = []
        if not is_excluded:
            inner += [*parts.get("body", ()), *parts.get("handlers", ()), *parts.get("cases", ())]
        for block in filter(None, map(parts.get, ("orelse", "finalbody"))):
            inner += [] if _has_excluded_keyword(module, block[0], excluded) else block
        pending += [(child, (*around, node)) for child in reversed(inner)]


def _heading(node: ast.AST) -> range:
    if isinstance(node, ast.match_case):
        return range(node.pattern.lineno, ((node.guard or node.pattern).end_lineno or 0) + 1)
    assert isinstance(node, ast.stmt | ast.excepthandler)
    lines = header_lines(node)
    if isinstance(node, Definition | ast.If | ast.With):  # A bracket may close on a later line.
        return range(lines.start, max(lines.stop, header_lines(node.body[0]).start))
    return lines


def _has_excluded_keyword(module: Module, first: ast.stmt, excluded: Collection[int]) -> bool:
    """Whether the `else:` or `finally:` above a block's first statement is excluded."""
    if module.line(first.lineno).lstrip().startswith("elif"):
        return False
    above = range(header_lines(first).start, 0, -1)
    keywords = (n for n in above if module.line(n).lstrip().startswith(("else", "finally")))
    return next(keywords, 0) in excluded
