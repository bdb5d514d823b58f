"""Finishing a rename or a move: the imports, attributes and keywords that it left behind."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.architecture.contracts.names import absolute_name
from diffproof.checks.job import Job
from diffproof.finding import Finding, TextEdit
from diffproof.source.module import Module
from diffproof.source.modules import Location
from diffproof.source.scopes import Imported
from diffproof.source.syntax_tree import Located, last_name
from diffproof_bot.fix.candidate import Candidate, edits_for
from diffproof_bot.fix.mending.history import Renames, renames_in
from diffproof_bot.fix.mending.imports import from_module
from diffproof_bot.fix.mending.lint import removals_of

Mending = tuple[str, list[TextEdit]]
"""A title, which is the same for all that one rename left behind, and the changes to one file."""


def rename_fixes(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    renames = renames_in(job)
    targets: dict[str, list[Finding]] = defaultdict(list)
    changes: dict[str, dict[Module, list[TextEdit]]] = defaultdict(lambda: defaultdict(list))
    for finding in (one for one in findings if one.check == "type" or one.code == "F821"):
        module = job.head.index.module(finding.path)
        for title, made in _Mender(job, renames, module).around(finding):
            targets[title] += [] if finding in targets[title] else [finding]
            changes[title][module] += made
    for title, by_module in changes.items():
        edits = (edit for module, made in by_module.items() for edit in edits_for(module, made))
        yield Candidate(title, "diffproof", tuple(targets[title]), tuple(edits))


class _Mender:
    def __init__(self, job: Job, renames: Renames, module: Module) -> None:
        self._side = job.head
        self._renames = renames
        self._module = module

    def around(self, finding: Finding) -> Iterator[Mending]:
        """Type checkers differ in where they point, so the whole statement is looked through."""
        chain = self._module.nodes_at(finding.line, finding.column)
        named = {word.strip("\"`'") for word in finding.message.replace(".", " ").split()}
        for statement in [node for node in chain if isinstance(node, ast.stmt)][-1:]:
            if isinstance(statement, ast.ImportFrom):
                yield from self._import_from(statement, named)
            for node in ast.walk(statement):
                if isinstance(node, Located) and node.lineno <= finding.end_line + 20:
                    yield from self._expression(node, named)

    def _expression(self, node: Located, named: set[str]) -> Iterator[Mending]:
        module, renames = self._module, self._renames
        match node:
            case ast.Call():
                for keyword in (one for one in node.keywords if one.arg and one.arg in named):
                    old = keyword.arg or ""
                    if new := _only(renames.keywords.get((last_name(node.func), old))):
                        line, column = start = module.start(keyword)
                        yield _title(old, new), [TextEdit(start, (line, column + len(old)), new)]
            case ast.Attribute(attr=old) if old in named:
                owners = self._side.index.resolve(module.path, node.value)
                files = [one.file or "" for one in owners if isinstance(one, Location)]
                new = self._within(files[0], old) if files else _only(renames.members.get(old))
                if new:
                    line, column = end = module.end(node)
                    yield _title(old, new), [TextEdit((line, column - len(old)), end, new)]
            case ast.Name(id=old) if old in named and (new := self._within(module.path, old)):
                yield _title(old, new), [self._replaced(node, new)]
            case ast.alias(name=old) if old in renames.modules and (node.asname or "." not in old):
                new = renames.modules[old]
                yield _title(old, new), [self._replaced(node, f"{new} as {node.asname or old}")]
            case _:
                pass

    def _import_from(self, statement: ast.ImportFrom, named: set[str]) -> Iterator[Mending]:
        module, side = self._module, self._side
        imported = Imported(statement.module or "", statement.level)
        source = absolute_name(imported, side.import_path.module_name(module.path), module.path)
        if moved := self._renames.modules.get(source):
            yield _title(source, moved), [from_module(module, statement, moved)]
            return
        location = side.index.finder.find(module.path, imported)
        for alias in (one for one in statement.names if one.name in named):
            package, _, last = self._renames.modules.get(f"{source}.{alias.name}", "").rpartition(
                "."
            )
            file = (location and location.file) or ""
            if last and package == source:
                yield _title(f"{source}.{alias.name}", f"{source}.{last}"), self._as(alias, last)
            elif new := self._within(file, alias.name):
                yield _title(alias.name, new), self._as(alias, new)
            elif home := self._renames.names.get((file, alias.name)):
                name = side.import_path.module_name(home[0])
                yield f"Import {alias.name} from {name}", self._moved(statement, alias, name)

    def _as(self, alias: ast.alias, new: str) -> list[TextEdit]:
        """With every use of it in the file."""
        if alias.asname:
            local = new if alias.asname == alias.name else alias.asname
            return [self._replaced(alias, f"{new} as {local}")]
        uses = [
            node
            for node, scope in self._module.scopes.around.items()
            if isinstance(node, ast.Name)
            and node.id == alias.name
            and any(binding.imported for binding in scope.lookup(node.id))
        ]
        return [self._replaced(node, new) for node in (alias, *uses)]

    def _moved(self, statement: ast.ImportFrom, alias: ast.alias, home: str) -> list[TextEdit]:
        module = self._module
        if len(statement.names) == 1:
            return [from_module(module, statement, home)]
        below = (statement.end_lineno or statement.lineno) + 1, 1
        margin = module.line(statement.lineno)[: statement.col_offset]
        line = f"{margin}from {home} import {ast.unparse(alias)}\n"
        return [*removals_of(module, statement.names, {alias}), TextEdit(below, below, line)]

    def _within(self, path: str, old: str) -> str | None:
        home, new = self._renames.names.get((path, old), ("", ""))
        return new if home == path and new != old else None

    def _replaced(self, node: Located, text: str) -> TextEdit:
        return TextEdit(self._module.start(node), self._module.end(node), text)


def _only(names: set[str] | None) -> str | None:
    return next(iter(names)) if names and len(names) == 1 else None


def _title(old: str, new: str) -> str:
    return f"Finish renaming {old} to {new}"
