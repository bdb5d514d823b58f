"""What to say of statements that no test ran, and of mutants that survived."""

import ast
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from diffproof.checks.job import Job
from diffproof.decision import counted, listed
from diffproof.finding import Finding
from diffproof.gate.redaction import Redactor
from diffproof.gate.suppression import apply_choices
from diffproof.git.diff import Diff
from diffproof.semantic.module import Position
from diffproof.semantic.syntax_tree import atoms, header_lines
from diffproof.store import digest
from diffproof_bot.evidence.coverage.mutations import Kind, Mutant
from diffproof_bot.evidence.coverage.statements import Statement
from diffproof_bot.evidence.tests.records import stem_of

_LONGEST_QUOTE = 80
_MOST_NAMED = 3


class Findings:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._redactor = Redactor(*job.sides)
        self._alike: Counter[str] = Counter()

    def of_unrun(self, every: Sequence[Statement], unrun: Collection[Statement]) -> list[Finding]:
        """Neighbours make one finding."""
        groups = _groups(self._job.diffs[0], every, set(unrun))
        return list(apply_choices(self._job.head, map(self._of_group, groups)))

    def of_survivor(self, mutant: Mutant, tests: Collection[str]) -> list[Finding]:
        statement, module = mutant.statement, mutant.statement.module
        passing = (
            "The test that runs this line still passes"
            if len(tests) == 1
            else f"All {len(tests)} tests that run this line still pass"
        )
        names = listed((self._redactor.masked(stem_of(test)) for test in tests), _MOST_NAMED)
        message = f"{passing} {self._fault(mutant)}\nRun by {names}"
        span = module.start(mutant.old), module.end(mutant.old)
        finding = self._finding("COV002", statement, span, message, mutant.kind.name)
        return list(apply_choices(self._job.head, [finding]))

    def _of_group(self, group: list[Statement]) -> Finding:
        first, last = group[0], group[-1]
        end = header_lines(last.node)[-1]
        span = first.module.start(first.node), (end, len(first.module.line(end).rstrip()) + 1)
        what = counted(len(group), "changed statement")
        what = f"these {what}" if group[1:] else "this changed statement"
        inside = f" in {first.owner}()" if first.function else ""
        return self._finding("COV001", first, span, f"No test runs {what}{inside}")

    def _fault(self, mutant: Mutant) -> str:
        if mutant.kind == Kind.REMOVAL:
            return "without this statement"
        statement = mutant.statement
        shown = self._redactor.masked_lines(statement.path)
        # Written anew, a secret may have a form in which it is not recognised.
        if any(
            shown[n - 1 : n] != [statement.module.line(n)] for n in header_lines(statement.node)
        ):
            return "with a fault in this expression"
        old, new = (_shortened(ast.unparse(node)) for node in (mutant.old, mutant.new))
        return f"with `{new}` in place of `{old}`"

    def _finding(
        self,
        code: str,
        statement: Statement,
        span: tuple[Position, Position],
        message: str,
        kind: str = "",
    ) -> Finding:
        # Without its constants, since a short password can be guessed from a hash.
        words = [word for word in atoms(statement.node) if not word.startswith("=")]
        identity = digest(code, statement.path, statement.owner, words, kind)
        self._alike[identity] += 1
        blocks = self._job.head.layout.settings.for_path(statement.path).coverage.block
        severity = "error" if blocks else "info"
        finding = Finding("coverage", code, severity, statement.path, *span[0], *span[1], message)
        fingerprint = digest(identity, self._alike[identity])
        return self._redactor.redacted(replace(finding, fingerprint=fingerprint, in_diff=True))


def _groups(
    diff: Diff, every: Iterable[Statement], unrun: set[Statement]
) -> Iterator[list[Statement]]:
    group: list[Statement] = []
    for statement in every:
        if group and not (statement in unrun and _goes_on(diff, group, statement)):
            yield group
            group = []
        if statement in unrun:
            group.append(statement)
    if group:
        yield group


def _goes_on(diff: Diff, group: list[Statement], statement: Statement) -> bool:
    """Whether it is in the function of the first, with no old code between it and the last."""
    first, path = group[0], statement.path
    if path != first.path or first.function not in (None, *statement.around):
        return False
    between = range(header_lines(group[-1].node).stop, statement.node.lineno)
    return all(diff.wrote(path, [n]) or not statement.module.line(n).strip() for n in between)


def _shortened(code: str) -> str:
    return code if len(code) <= _LONGEST_QUOTE else f"{code[:_LONGEST_QUOTE]}..."
