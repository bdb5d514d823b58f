"""Ruff's fixes that keep the program's meaning, for new findings only."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.job import Job
from diffproof.finding import Finding, TextEdit
from diffproof.semantic.module import Module
from diffproof_bot.fix.candidate import Candidate, edits_for
from diffproof_bot.fix.ruff_edits import has_sound_edits


def ruff_fixes(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    sharing: dict[tuple[str, tuple[TextEdit, ...]], list[Finding]] = defaultdict(list)
    for finding in findings:
        if has_sound_edits(job.head, job.head.index.module(finding.path), finding):
            sharing[finding.path, finding.edits].append(finding)
    for (path, changes), group in sharing.items():
        module = job.head.index.module(path)
        title = f"Apply ruff's fix for {group[0].code}"
        is_import = group[0].code == "F401"
        # Then each name alone, since one of them may have to stay.
        for part in [group, *([finding] for finding in group if is_import and len(group) > 1)]:
            made = tuple(_without_aliases(module, part)) if is_import else ()
            yield Candidate(title, "ruff", tuple(part), edits_for(module, made or changes))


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
