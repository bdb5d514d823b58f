"""The findings that a change hides by editing the tools' settings."""

from dataclasses import replace

from diffproof.checks.job import gap_for
from diffproof.decision import Decision, counted, some_of
from diffproof.errors import DiffproofError
from diffproof.finding import Gap, Note, Result, where
from diffproof.gate.verdict import forbidding_gaps
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.gate import run_gate
from diffproof_bot.evidence.loosening.tool_settings import edited_settings

_WHY = "Only the tool settings that this change edits hide it."


def with_hidden_findings(context: Context, static: Result) -> Result:
    edits = edited_settings(context.job)
    undone = {one.path: one.undone for one in edits if one.bears_on_static_checks}
    if not undone:
        return static
    try:
        with context.patched(undone) as patched:
            strict = run_gate(patched, context.choices.gate)
    except DiffproofError as error:
        return _noting(static, gap_for(error))
    context.job.runner.checkpoint()
    shown = {(one.path, one.line, one.column) for one in static.findings}
    hidden = [
        replace(one, severity="warning", message=f"{one.message}\n{_WHY}")
        for one in strict.findings
        if one.place not in shown and one.severity != "info"
    ]
    if hidden:
        places = some_of([f"{one.code} at {where(one)}" for one in hidden])
        title = f"Warn of {counted(len(hidden), 'hidden finding')}"
        context.tracer.decide(
            Decision(title, "high", "The base's tool settings show them.", places)
        )
    result = replace(static, findings=(*static.findings, *hidden))
    known = {note.text for note in forbidding_gaps(static.checks)}
    gaps = [note for note in forbidding_gaps(strict.checks) if note.text not in known]
    return _noting(result, gaps[0]) if gaps else result


def _noting(result: Result, gap: Note) -> Result:
    """Old settings that cannot be used showed nothing, and the change may be mending them."""
    text = f"What the edited tool settings hide is not known. {gap.text}"
    note = Note(text) if gap.kind is Gap.UNUSABLE_SETTINGS else replace(gap, text=text)
    first, *rest = result.checks
    return replace(result, checks=(first.noting([note]), *rest))
