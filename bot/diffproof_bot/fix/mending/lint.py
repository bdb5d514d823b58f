"""Ruff's safe fixes, for new findings only."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.job import Job
from diffproof.finding import Finding, TextEdit
from diffproof.source.module import Module
from diffproof_bot.fix.candidate import Candidate, edits_for


def ruff_fixes(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    sharing: dict[tuple[str, tuple[TextEdit, ...]], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.edits:
            sharing[finding.path, finding.edits].append(finding)
    for (path, changes), group in sharing.items():
        module = job.head.index.module(path)
        if group[0].code == "F401":
            changes = tuple(_without_aliases(module, group)) or changes
        title = f"Apply ruff's fix for {group[0].code}"
        yield Candidate(title, "ruff", tuple(group), edits_for(module, changes))


def _without_aliases(module: Module, group: list[Finding]) -> Iterator[TextEdit]:
    """Ruff removes all the unused names of an import at once, old ones too."""
    chains = [module.nodes_at(finding.line, finding.column) for finding in group]
    unused = {node for chain in chains for node in chain if isinstance(node, ast.alias)}
    for statement in (one for one in chains[0] if isinstance(one, ast.Import | ast.ImportFrom)):
        if not unused.issuperset(statement.names):
            yield from removals_of(module, statement.names, unused)


def removals_of(module: Module, names: list[ast.alias], unused: set[ast.alias]) -> list[TextEdit]:
    """At least one of the names must stay."""
    last = max(number for number, name in enumerate(names) if name not in unused)
    changes: list[TextEdit] = []
    for number, name in enumerate(names):
        if name not in unused:
            continue
        if module.line(name.lineno).partition("#")[0].strip() == f"{ast.unparse(name)},":
            changes.append(TextEdit((name.lineno, 1), (name.lineno + 1, 1), ""))
        elif number < last:
            changes.append(TextEdit(module.start(name), module.start(names[number + 1]), ""))
        else:
            changes.append(TextEdit(module.end(names[number - 1]), module.end(name), ""))
    return changes
