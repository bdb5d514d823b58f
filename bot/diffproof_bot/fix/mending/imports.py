"""Imports that are missing, or relative."""

import ast
import importlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.architecture.contracts.names import absolute_name
from diffproof.checks.job import Job
from diffproof.finding import Finding, TextEdit
from diffproof.gate.duplicates import family
from diffproof.git import paths
from diffproof.source.imports import imports_of
from diffproof.source.module import Module
from diffproof.source.scopes import Imported
from diffproof.source.side import Side
from diffproof_bot.fix.candidate import Candidate, edits_for
from diffproof_bot.fix.mending.uses import editable_with

# In order of preference, since `typing` repeats much of the others.
_USUAL_SOURCES = (
    *("collections.abc", "collections", "contextlib", "dataclasses", "decimal", "enum"),
    *("fractions", "functools", "pathlib", "typing"),
)
_FROM = re.compile(r"from\b[\s\\]*([\w.\s\\]*?)[\s\\]*\bimport\b")


def absolute_imports(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    for finding in (one for one in findings if one.code in family("ARCH005")):
        module = job.head.index.module(finding.path)
        own = job.head.import_path.module_name(module.path)
        for node in module.nodes_at(finding.line, finding.column):
            if isinstance(node, ast.ImportFrom):
                imported = Imported(node.module or "", node.level)
                if name := absolute_name(imported, own, module.path):
                    edits = edits_for(module, [from_module(module, node, name)])
                    yield Candidate(f"Import from {name}", "diffproof", (finding,), edits)


def from_module(module: Module, statement: ast.ImportFrom, name: str) -> TextEdit:
    found = _FROM.match(module.text, module.offset_of(module.start(statement)))
    assert found
    return TextEdit(module.start(statement), module.position_at(found.end()), f"from {name} import")


def missing_imports(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    uses: dict[tuple[Module, str], list[Finding]] = defaultdict(list)
    owners: set[tuple[Module, str]] = set()
    for finding in (one for one in findings if one.code in family("F821")):
        module = job.head.index.module(finding.path)
        *outer, node = [None, None, *module.nodes_at(finding.line, finding.column)]
        if isinstance(node, ast.Name) and not module.scopes.around[node].lookup(node.id):
            uses[module, node.id].append(finding)
            if isinstance(outer[-1], ast.Attribute):
                owners.add((module, node.id))
    needed: dict[Module, dict[str, list[Finding]]] = defaultdict(dict)
    for (module, name), group in uses.items():
        options = _options(job, module, name, may_be_module=(module, name) in owners)
        if len(statements := next(filter(None, options), set[str]())) == 1:
            needed[module][statements.pop()] = group
    for module, groups in needed.items():
        every = sorted(groups, key=lambda statement: (statement.startswith("from "), statement))
        # All at once first, since they go to one place.
        for chosen in [every] * (len(every) > 1) + [[statement] for statement in every]:
            title = f"Add {' and '.join(f'`{statement}`' for statement in chosen)}"
            targets = tuple(finding for statement in chosen for finding in groups[statement])
            edits = edits_for(module, [_insertion(module, "\n".join(chosen))])
            yield Candidate(title, "diffproof", targets, edits)


def _options(job: Job, module: Module, name: str, *, may_be_module: bool) -> Iterator[set[str]]:
    """The surest kind of evidence first."""
    for base, diff in zip(job.bases, job.diffs, strict=True):
        if path := diff.old_path(module.path):
            before = base.index.module(path)
            yield set(_importing(base, before, name))
            if any(not one.imported for one in before.scopes.module.bindings.get(name, ())):
                yield _definers(job.head, module, name)
                return  # It was the file's own, so only its new home will do.
    head = job.head
    others = [one for one in head.search.modules_with(name) if one is not module]
    itself = f"from {head.import_path.module_name(module.path)} import {name}"
    yield {line for other in others for line in _importing(head, other, name)} - {itself}
    defined = _definers(head, module, name)
    if may_be_module and name in sys.stdlib_module_names:
        defined.add(f"import {name}")
    yield defined
    for source in _USUAL_SOURCES:
        if name in getattr(importlib.import_module(source), "__all__", ()):
            yield {f"from {source} import {name}"}


def _definers(side: Side, user: Module, name: str) -> set[str]:
    return {
        f"from {side.import_path.module_name(other.path)} import {name}"
        for other in editable_with(side, name)
        if any(not one.imported for one in other.scopes.module.bindings.get(name, ()))
        and (paths.is_test(user.path) or not paths.is_test(other.path))
    }


def _importing(side: Side, module: Module, name: str) -> Iterator[str]:
    own = side.import_path.module_name(module.path)
    for one in imports_of(module):
        if (one.alias.asname or one.alias.name.partition(".")[0]) != name or one.optional:
            continue
        if isinstance(one.statement, ast.Import):
            yield f"import {ast.unparse(one.alias)}"
        elif source := absolute_name(one.imported, own, module.path):
            written = name if one.alias.name == name else ast.unparse(one.alias)
            yield f"from {source} import {written}"


def _insertion(module: Module, statement: str) -> TextEdit:
    """Below the imports at the top. If the project sorts them, ruff's own fix follows."""
    body = module.tree.body if module.tree else []
    has_docstring = bool(module.tree and ast.get_docstring(module.tree) is not None)
    rest = body[has_docstring:]
    count = next(
        (n for n, one in enumerate(rest) if not isinstance(one, ast.Import | ast.ImportFrom)), 0
    )
    if count:
        line, text = (rest[count - 1].end_lineno or 0) + 1, f"{statement}\n"
    elif has_docstring:
        line, text = (body[0].end_lineno or 0) + 1, f"\n{statement}\n"
    else:
        line = min(one.lineno for one in (rest[0], *getattr(rest[0], "decorator_list", ())))
        text = f"{statement}\n" + "\n" * (2 if hasattr(rest[0], "decorator_list") else 1)
    return TextEdit((line, 1), (line, 1), text)
