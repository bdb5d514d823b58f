"""What the tests and counterexamples say once a candidate is applied."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from diffproof.finding import Finding
from diffproof.gate.redaction import Redactor
from diffproof.git.linemap import LineMap
from diffproof.semantic.syntax_tree import header_lines, is_filler, statements
from diffproof_bot.evidence.reproduction import replays
from diffproof_bot.evidence.suites import Suite, Suites
from diffproof_bot.evidence.tests.findings import shown_error
from diffproof_bot.evidence.tests.observations import Observations
from diffproof_bot.evidence.tests.records import IMPORT, Case, Place, Run, stem_of
from diffproof_bot.evidence.tests.runs import Request, run_tests
from diffproof_bot.evidence.tests.trial import Trial, narrowed
from diffproof_bot.fix.candidate import RefusalError
from diffproof_bot.fix.verifier.inspection import Applied
from diffproof_bot.fix.verifier.rewrite import Rewrite
from diffproof_bot.model import Edit, Fate, TestReport

_MOST_QUOTED = 3


@dataclass
class Proof:
    passed: int = 0
    mended: set[str] = field(default_factory=set[str])
    """The tests that failed, and now pass."""
    lines_run: set[Place] = field(default_factory=set[Place])
    """By tests that pass, or while they were collected."""
    lines_run_by_targets: set[Place] = field(default_factory=set[Place])
    runs: dict[Suite, Run] = field(default_factory=dict[Suite, Run])


def statements_of(rewrite: Rewrite, edit: Edit) -> list[range]:
    """The lines, after the fix, of each statement that an edit wrote."""
    shift = sum(len(one.lines) - (one.end - one.start) for one in rewrite.edits if one < edit)
    written = set(range(edit.start + shift, edit.start + shift + len(edit.lines)))
    every = statements(rewrite.after.tree) if rewrite.after.tree else ()
    spans = (header_lines(one) for one in every if not is_filler(one))
    return [lines for lines in spans if written.intersection(lines)]


def has_run(rewrite: Rewrite, edit: Edit, lines_run: set[Place]) -> list[bool]:
    spans = statements_of(rewrite, edit)
    return [any((rewrite.path, line) in lines_run for line in lines) for lines in spans]


class Runs:
    def __init__(
        self, suites: Suites, seen: Observations, redactor: Redactor, tests: TestReport
    ) -> None:
        self._fates: dict[str, Fate] = {result.id: result.status for result in tests.results}
        """By masked id, as the report has them."""
        self._suites = suites
        self._seen = seen
        self._redactor = redactor

    def prove(
        self, done: Applied, targets: Sequence[Finding], also_watched: Iterable[Place] = ()
    ) -> Proof:
        proof = Proof()
        wanted = [case for target in targets for case in self._seen.behind(target)]
        watched = {
            one.path: [n for edit in one.edits for span in statements_of(one, edit) for n in span]
            for one in done.rewrites
        }
        reached = self._suites.reached_by({*self._suites.changed, *watched})
        for path, line in also_watched:
            watched.setdefault(path, []).append(line)
        for suite in reached:
            request, before = self._seen.first_run(suite)
            proof.runs[suite] = Run()
            # A run that was cut short would be so again, and show nothing.
            if before.cut_short or not (suite.has_tests or request.imports):
                continue
            patched = suite.patched(done.contents)
            after = run_tests(patched.head, "test a fix", replace(request, watched=watched))
            proof.runs[suite] = after
            self._require_no_harm(patched, before, after)
            self._require_steady(patched, [one for one in wanted if one.id in before.cases], after)
            self._add(proof, before, after, {case.id for case in wanted})
        if unproved := [case.id for case in wanted if case.id not in proof.mended]:
            name = self._redactor.masked(unproved[0])
            raise RefusalError(f"{name} could not be shown to pass with it.")
        self._require_replays_to_pass(done, targets)
        return proof

    def _add(self, proof: Proof, before: Run, after: Run, wanted: set[str]) -> None:
        """A flaky test passes by chance, so it is neither mended nor evidence."""
        passing = [case for case in after.with_outcome("passed") if self._fate(case) != "flaky"]
        proof.passed += after.unlisted_passes + sum(not c.id.endswith(IMPORT) for c in passing)
        proof.lines_run.update(*(case.lines_run for case in passing))
        # Where no test is recorded, the lines of those that fail cannot be told from the rest.
        if not any(case.is_from_output for case in after.with_outcome("failed")):
            proof.lines_run.update(after.lines_run)
        for old in before.with_outcome("failed"):
            new = after.case_for(old.id, set(before.cases))
            # A file that is collected again, or a command's test, has no record of its own.
            is_silent = new is None and old.id not in before.collected
            if self._fate(old) in ("broken", "old_failure") or old.id in wanted:
                if is_silent or (new and new.outcome == "passed"):
                    proof.mended.add(old.id)
            elif is_silent and old.is_from_output and after.unlisted_passes:
                proof.passed -= 1
            if old.id in wanted:
                proof.lines_run_by_targets.update(new.lines_run if new else after.lines_run)

    def _fate(self, case: Case) -> Fate | None:
        return self._fates.get(self._shown_id(case)) if self._fates else None

    def _shown_id(self, case: Case) -> str:
        return self._redactor.masked(case.id)

    def _require_no_harm(self, suite: Suite, before: Run, after: Run) -> None:
        if after.cut_short:
            raise RefusalError(self._redactor.masked(after.cut_short))
        known = {case.id for case in before.with_outcome("failed")}
        fresh = {c.id: c for c in after.with_outcome("failed") if c.id not in known}
        judged = Trial(suite, after).judgements(list(fresh.values()))
        for judgement in judged:
            if judgement.status == "flaky":
                self._fates[self._shown_id(judgement.case)] = "flaky"
        passed = {case.id for case in before.with_outcome("passed")}
        # A mended import may bring to light tests that fail at the base as well.
        broken = [
            one.case
            for one in judged
            if one.status != "flaky" and (one.status != "old_failure" or one.case.id in passed)
        ]
        if broken:
            raise RefusalError(f"It breaks {self._quoted(broken)}")
        ran = {stem_of(test) for test, case in after.cases.items() if case.outcome != "skipped"}
        if lost := sorted(test for test in passed if stem_of(test) not in ran):
            raise RefusalError(f"With it, {self._redactor.masked(lost[0])} no longer runs.")

    def _require_steady(self, suite: Suite, wanted: list[Case], after: Run) -> None:
        failing = _still_failing(wanted, after)
        if wanted and not failing:
            ids = {case.id: case.id for case in wanted}
            request = narrowed(Request(attempt=1, ignored=suite.ignored), wanted, ids, ())
            again = run_tests(suite.head, "test a fix again", request)
            if again.cut_short:
                raise RefusalError(self._redactor.masked(again.cut_short))
            failing = _still_failing(wanted, again)
        if failing:
            raise RefusalError(f"It still fails {self._quoted(failing)}")

    def _quoted(self, cases: list[Case]) -> str:
        redactor = self._redactor
        return "; ".join(
            f"{redactor.masked(case.id)}: {shown_error(case, redactor)}"
            for case in cases[:_MOST_QUOTED]
        )

    def _require_replays_to_pass(self, done: Applied, targets: Sequence[Finding]) -> None:
        for finding in targets:
            if not (example := finding.counterexample):
                continue
            bench = self._suites.around(example.path).patched(done.contents).head
            if not bench.settings.enabled:
                continue
            [replay] = replays(bench, [next(_moved(finding, done), finding)])
            # A guard that now turns the input away is a proper fix.
            has_passed = replay.outcome in ("succeeded", "bypassed", "refused")
            if replay.outcome == "reproduced" or (finding.exception and not has_passed):
                detail = self._redactor.masked(replay.detail)
                raise RefusalError(f"The counterexample still fails: {detail}")


def _moved(finding: Finding, done: Applied) -> Iterator[Finding]:
    for one in (one for one in done.rewrites if one.path == finding.path):
        line_map = LineMap(one.before.lines, one.after.lines)
        if lines := [new for old in finding.lines for new in line_map.counterpart(old)]:
            yield replace(finding, line=min(lines), end_line=max(lines))


def _still_failing(wanted: list[Case], run: Run) -> list[Case]:
    found = (run.case_for(case.id, set()) for case in wanted)
    return [case for case in found if case and case.outcome == "failed"]
