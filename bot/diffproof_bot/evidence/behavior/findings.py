"""Proofs as findings, each on a changed line."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from diffproof.checks.job import Job
from diffproof.finding import Difference, Finding, Severity
from diffproof.gate.redaction import Redactor
from diffproof.gate.suppression import apply_choices
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.syntax_tree import header_lines, is_filler, statements
from diffproof.store import digest
from diffproof_bot.evidence.behavior.intent import Judgement
from diffproof_bot.evidence.behavior.plan import lines_of
from diffproof_bot.evidence.behavior.study import Proof
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.behavior.wording import Wording
from diffproof_bot.evidence.tests.nearness import changed_lines
from diffproof_bot.evidence.tests.records import Place


class Findings:
    def __init__(self, job: Job, targets: Mapping[str, Target], *, is_refactor: bool) -> None:
        self._job = job
        self._targets = targets
        self._is_refactor = is_refactor
        self._redactor = Redactor(*job.sides)
        lines = changed_lines(job.diffs[0]).items()
        self._written = {(path, number) for path, numbers in lines for number in numbers}

    def written_statements(self, function: Defined) -> set[Place]:
        """All lines of those in its body that the change wrote, or removed something above."""
        inner = (s for node in function.nodes for s in statements(node) if s is not node)
        spans = ({(function.path, n) for n in header_lines(s)} for s in inner if not is_filler(s))
        return set[Place]().union(*(span for span in spans if span & self._written))

    def example(self, proof: Proof) -> Difference:
        return self._wording(proof).difference(proof.test)

    def of(self, proof: Proof, failing: Collection[Place]) -> Iterator[Finding]:
        """None for an intended or silenced one. `failing` are the lines that broken tests run."""
        base = proof.comparison.base
        target = self._targets[base.target]
        is_callers_business = base.is_recorded or not target.is_private
        rule: tuple[str, Severity, str]
        if proof.judgement is Judgement.CRASH:
            rule = "BEH001", "error", "no test notices"
        elif self._is_refactor and is_callers_business:
            rule = "BEH003", "error", "a refactoring must not change that"
        elif proof.judgement is Judgement.UNASSERTED:
            rule = "BEH002", "warning", "no test notices"
        else:
            return
        code, severity, remark = rule
        path, line = self._place(proof, target)
        remark = "a test that runs this line fails" if (path, line) in failing else remark
        shown = self.example(proof)
        lines = [f"`{shown.call}` {shown.before}, and now {shown.after}; {remark}"]
        lines += [] if shown.test else [self._wording(proof).provenance()]
        text = self._job.head.index.module(path).line(line)
        start, end = len(text) - len(text.lstrip()) + 1, len(text.rstrip()) + 1
        finding = Finding(
            "behavior", code, severity, path, line, start, line, end, "\n".join(lines)
        )
        name = digest(code, path, target.old.qualified_name)
        finding = replace(
            finding,
            fingerprint=name + digest(name)[:8],
            in_diff=(path, line) in self._written,
            difference=shown,
        )
        yield from map(self._redactor.redacted, apply_choices(self._job.head, [finding]))

    def _wording(self, proof: Proof) -> Wording:
        target = self._targets[proof.comparison.base.target]
        return Wording(proof.comparison, proof.origin, target, self._redactor.masked)

    def _place(self, proof: Proof, target: Target) -> Place:
        """Where it crashed, or else the changed line that this input ran."""
        head = proof.comparison.head
        present = [each for each in target.changed if self._is_the_heads(each)]
        own = sorted(self._written & set[Place]().union(*map(lines_of, present)))
        headers = {(each.path, each.line) for each in present}
        crashed = [at for at in reversed(head.error.frames) if at in own] if head.error else []
        ran = [at for at in own if at in head.lines and at not in headers]
        code = [
            at
            for at in own
            if self._job.head.index.module(at[0]).line(at[1]).strip()[:1] not in "#"
        ]
        return next(iter(crashed or ran or code), (target.new.path, target.new.line))

    def _is_the_heads(self, defined: Defined) -> bool:
        return defined.module is self._job.head.index.module(defined.path)
