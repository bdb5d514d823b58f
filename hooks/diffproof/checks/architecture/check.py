"""The architecture check."""

from collections.abc import Iterator

from diffproof.checks.architecture.catalogue import RULES
from diffproof.checks.architecture.contracts.declared import declared_contracts
from diffproof.checks.architecture.contracts.enforcement import Graphs, enforce
from diffproof.checks.architecture.rule import Context
from diffproof.checks.job import Job, Outcome
from diffproof.finding import Finding
from diffproof.source.classes import Hierarchy
from diffproof.source.side import Side


def check_architecture(job: Job) -> Outcome:
    files = job.files(job.head, "architecture")
    outcome = Outcome({side: list(_by_rules(job, side)) for side in job.sides}, len(files))
    touched = (job.head.index.module(path) for path in files if job.touched(path))
    outcome.unread = {module.path for module in touched if module.tree is None}
    if job.scope != frozenset():
        declarations, graphs = declared_contracts(job.head.layout), Graphs()
        outcome.notes += declarations.notes
        for declared in declarations.contracts:
            job.runner.checkpoint()
            compared = enforce(job, declared, graphs)
            outcome.compared.head.extend(compared.head)
            outcome.compared.new.extend(compared.new)
            outcome.compared.fixed.extend(compared.fixed)
    return outcome


def _by_rules(job: Job, side: Side) -> Iterator[Finding]:
    settings, hierarchy = side.layout.settings, Hierarchy(side)
    governed: dict[str, list[str]] = {}
    for path in job.files(side, "architecture"):
        governed.setdefault(settings.folder_for(path), []).append(path)
    for folder, files in governed.items():
        architecture = settings.by_folder[folder].architecture
        context = Context(side, files, architecture, hierarchy, job.runner)
        for rule in RULES.values():
            if rule.find and (rule.always_on or context.is_strict_about(rule.code)):
                yield from rule.find(context)
