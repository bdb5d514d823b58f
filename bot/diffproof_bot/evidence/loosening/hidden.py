"""The findings that a change hides by editing the tools' settings."""

from dataclasses import replace

from diffproof.decision import Decision, counted, some_of
from diffproof.errors import DiffproofError
from diffproof.finding import Note, Result, where
from diffproof_bot.evidence.boxed_gate import without_digests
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
            strict = without_digests(run_gate(patched, context.choices.gate))
    except DiffproofError as error:
        return _noting(static, str(error))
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
    failures = [note.text for one in strict.checks if one.status == "failed" for note in one.notes]
    return _noting(result, failures[0]) if failures else result


def _noting(result: Result, reason: str) -> Result:
    """It is no failure of the review: the change may be the one that mends those settings."""
    note = Note(f"What the edited tool settings hide is not known. {reason}", gap=True)
    first, *rest = result.checks
    return replace(result, checks=(replace(first, notes=(*first.notes, note)), *rest))
