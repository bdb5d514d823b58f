"""Setting the agent to the findings that nothing cheaper could mend."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from diffproof.decision import Decision
from diffproof.errors import DiffproofError
from diffproof.finding import Finding, where
from diffproof.gate.verdict import blocks
from diffproof.git import paths
from diffproof.report.text import block
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Function
from diffproof_bot.evidence.context import Context
from diffproof_bot.fix.agent.budget import Budget, StopError
from diffproof_bot.fix.agent.draft import Draft
from diffproof_bot.fix.agent.prompt import fenced, prompt
from diffproof_bot.fix.candidate import Candidate, RefusalError
from diffproof_bot.fix.search import Search

_LINES_AROUND, _MOST_EXCERPTS, _MOST_TARGETS, _LONGEST_EXCERPT = 60, 5, 10, 12_000


def chosen_model(context: Context, notes: list[str]) -> str | None:
    """A repository's file alone must not send its code anywhere, or spend anyone's money."""
    operator, wanted = context.operator, context.job.head.layout.settings.root.auto_fix.model
    if wanted and any(fnmatchcase(wanted, one) for one in operator.allowed_models.split()):
        return wanted
    if wanted and wanted != operator.model:
        notes.append(f"`auto_fix.model` is not used: DIFFPROOF_ALLOWED_MODELS lacks {wanted}.")
    return operator.model


def worth_a_model(search: Search) -> list[Finding]:
    settings = search.verifier.context.job.head.layout.settings
    return [one for one in search.open if one.severity == "error" or blocks(one, settings)]


def with_the_agent(search: Search, model: str, budget: Budget) -> None:
    context, worthy = search.verifier.context, worth_a_model(search)
    settings = context.job.head.layout.settings
    from diffproof_bot.fix.agent.loop import Agent  # It takes seconds.

    try:
        agent = Agent(model, context.operator, budget, context.job.runner, context.tracer)
        groups = _groups(context, worthy)
        for done, group in enumerate(groups):
            if targets := [one for one in group if one in search.open][:_MOST_TARGETS]:
                repair = Repair(search, tuple(targets))
                context.tracer.progress(f"Mending {repair.name}", done, len(groups))
                attempts = settings.for_path(targets[0].path).auto_fix.max_attempts
                if repair.files and (reason := agent.work(repair, attempts)):
                    why = f"Its last attempt failed. {reason}"
                    context.tracer.decide(Decision(f"Give up on {repair.name}", "medium", why))
    except Exception as error:  # Whatever a provider sends, the fixes so far still stand.
        context.tracer.error(error)
        why = str(error if isinstance(error, StopError) else DiffproofError.wrapping(error))
        context.tracer.decide(Decision("Stop the agent", "medium", why))
        search.notes.append(why)


def _groups(context: Context, findings: list[Finding]) -> list[list[Finding]]:
    """The findings in one function, with the tests that it fails, are one piece of work."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        at = finding.cause[0] if finding.check == "test" and finding.cause else finding
        module = context.job.head.index.module(at.path)
        groups[at.path, _function_at(module, at.line)].append(finding)
    return list(groups.values())


def _function_at(module: Module, line: int) -> ast.stmt | None:
    around = module.nodes_at(line, max(1, len(module.line(line).rstrip())))
    return next((node for node in around if isinstance(node, Function)), None)


class Repair:
    """An assignment for the agent."""

    def __init__(self, search: Search, targets: tuple[Finding, ...]) -> None:
        self._search = search
        self._verifier = search.verifier
        self._targets = targets
        first, job = targets[0], search.verifier.context.job
        self.name = f"{first.code} at {where(first)}"
        self.draft = Draft(job, search.verifier.redactor)
        self.instructions = prompt("fixing")
        every = (at for one in targets for at in (one, *one.cause, *one.steps))
        places = [(at.path, at.line) for at in every if at.path in job.head.snapshot.plain_sources]
        if all(one.check == "test" for one in targets):
            places.sort(key=lambda place: paths.is_test(place[0]))
        self.files = list(dict.fromkeys(path for path, _ in places))
        self.task = prompt(
            "findings",
            findings="\n\n".join("\n".join(block(one, colour=False)) for one in targets),
            code="\n\n".join(list(dict.fromkeys(self._excerpts(places)))[:_MOST_EXCERPTS]),
        )

    def check_statically(self) -> None:
        candidate = self._candidate()
        self._verifier.static_findings_mended(candidate, self._verifier.inspected(candidate))

    def run_tests(self) -> str:
        candidate = self._candidate()
        passed = self._verifier.proof(candidate, self._verifier.inspected(candidate)).passed
        return f"{passed} tests pass." if passed else "There are no tests that can be run."

    def hand_in(self) -> None:
        if reason := self._search.submit(self._candidate()):
            raise RefusalError(reason)

    def _candidate(self) -> Candidate:
        """The title is ours, since nothing verifies what a model says of its work."""
        return Candidate(f"Mend {self.name}", "agent", self._targets, self.draft.edits())

    def _excerpts(self, places: list[tuple[str, int]]) -> Iterator[str]:
        for path, line in places:
            module = self.draft.module(path)
            first, last = max(1, line - _LINES_AROUND // 3), line + _LINES_AROUND // 3
            if function := _function_at(module, line):
                first = max(function.lineno, line - _LINES_AROUND)
                last = min(function.end_lineno or line, line + _LINES_AROUND)
            text = "\n".join(module.lines[first - 1 : last])[:_LONGEST_EXCERPT]
            yield f"{path}, from line {first}:\n\n{fenced(text)}"
