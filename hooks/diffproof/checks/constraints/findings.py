"""One side's alarms as findings."""

import ast
import re
from collections.abc import Iterable, Iterator

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.analysis import Analysis
from diffproof.checks.constraints.program.reads import unit_of
from diffproof.checks.constraints.records import Records, Unit
from diffproof.checks.job import Job
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Function, Located

_TYPE_IGNORE = re.compile(
    r"#\s*(?:(?:type|pyright|ty|pyrefly):\s*ignore|diffproof:\s*ignore\[[^\]]*(?:report|[a-z]-[a-z]))"
)
Entry = tuple[str, str]
"""A file, and the qualified name of a function in it."""
Found = list[tuple[Entry, Finding]]


def of_units(job: Job, records: Records, units: Iterable[Unit]) -> Found:
    alarmed = (unit for unit, record in records.of(units).items() if record.summary.has_alarm)
    entries = ((path, node) for path, name in alarmed for node in records.entries(path)[name])
    return list(of_entries(job, records.side, records.analysis, entries))


def of_entries(
    job: Job, side: Side, analysis: Analysis, entries: Iterable[tuple[str, ast.AST]]
) -> Iterator[tuple[Entry, Finding]]:
    settings = side.layout.settings
    for path, node in sorted(entries, key=lambda pair: (pair[0], getattr(pair[1], "lineno", 0))):
        job.runner.checkpoint()
        entry = path, analysis.program.scope_of(path, node).qualified_name
        for alarm in analysis.alarms(path, node):
            is_ours = alarm.path in side.layout.sources
            is_checked = is_ours and settings.for_path(alarm.path).enables("constraint")
            if is_checked and (finding := _finding(side, alarm)):
                yield entry, finding


def site(side: Side, finding: Finding) -> Unit:
    """The unit in which a finding stands."""
    module = side.index.module(finding.path)
    chain = module.nodes_at(finding.line, finding.column)
    function = next((node for node in chain if isinstance(node, Function)), None)
    return finding.path, unit_of(module.scopes.opened_by[function]) if function else ""


def _finding(side: Side, alarm: Alarm) -> Finding | None:
    module, node = side.index.module(alarm.path), alarm.node
    if not isinstance(node, Located):
        return None
    start, end = module.start(node), module.end(node)
    if isinstance(node, ast.stmt) and hasattr(node, "body"):
        end = start[0], len(module.line(start[0])) + 1
    # Its author has looked at this very operation, and knows better than its types.
    if alarm.code == "CON001" and any(
        _TYPE_IGNORE.search(module.comment(line)) for line in range(start[0], end[0] + 1)
    ):
        return None
    is_advice = alarm.code == "CON008" or paths.is_test(alarm.path)
    return Finding(
        "constraint",
        alarm.code,
        "warning" if is_advice else "error",
        alarm.path,
        *start,
        *end,
        alarm.message,
        origin=alarm.origin,
        steps=alarm.steps,
        counterexample=alarm.counterexample,
    )
