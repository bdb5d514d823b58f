"""What a change renamed or moved, as far as only one reading is possible."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass, field

from diffproof.checks.job import Job
from diffproof.source.module import Module
from diffproof.source.scopes import Binding, Scope, parameters
from diffproof.source.syntax_tree import Function


@dataclass
class Renames:
    modules: dict[str, str] = field(default_factory=dict[str, str])
    names: dict[tuple[str, str], tuple[str, str]] = field(
        default_factory=dict[tuple[str, str], tuple[str, str]]
    )
    """From a file of the head and a top-level name that it lost, to where and what that is now."""
    members: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    keywords: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the name that is called, and the old keyword."""


def renames_in(job: Job) -> Renames:
    found = Renames()
    lost: list[tuple[str, str]] = []
    homes: dict[str, list[str]] = defaultdict(list)
    for base, diff in list(zip(job.bases, job.diffs, strict=True))[:1]:
        for path in sorted(diff.changed & diff.head.python_files):
            old_path = diff.old_path(path)
            before = base.index.module(old_path) if old_path else Module(path, "")
            if old_path and old_path != path:
                old_name = base.import_path.module_name(old_path)
                found.modules[old_name] = job.head.import_path.module_name(path)
            removed, added = _compare(found, before, job.head.index.module(path))
            lost += ((path, name) for name in removed)
            for name in added:
                homes[name].append(path)
    for path, name in lost:
        if len(homes[name]) == 1:
            found.names[path, name] = homes[name][0], name
    return found


def _compare(found: Renames, before: Module, after: Module) -> tuple[set[str], set[str]]:
    """Notes the renames within a file, and gives the top-level names that only went or came."""
    scopes = {scope.qualified_name: scope for scope in _outer_scopes(after)}
    left = set[str](), set[str]()
    for scope in _outer_scopes(before):
        if (twin := scopes.get(scope.qualified_name)) is None:
            continue
        old, new = _defined(scope), _defined(twin)
        removed, added = old.keys() - new.keys(), new.keys() - old.keys()
        for name in sorted(removed):
            if successor := _successor(old[name], [new[one] for one in added], len(removed)):
                removed, added = removed - {name}, added - {successor}
                if scope.parent:
                    found.members[name].add(successor)
                else:
                    found.names[after.path, name] = after.path, successor
        for name in old.keys() & new.keys():
            called = scope.qualified_name.rpartition(".")[2] if name == "__init__" else name
            for keyword, successor in _renamed_parameters(old[name].node, new[name].node):
                found.keywords[called, keyword].add(successor)
        if scope.parent is None:
            left = removed, added
    return left


def _outer_scopes(module: Module) -> list[Scope]:
    opened = module.scopes.opened_by.items()
    return [scope for node, scope in opened if isinstance(node, ast.Module | ast.ClassDef)]


def _defined(scope: Scope) -> dict[str, Binding]:
    every = {**scope.instance_attributes, **scope.bindings}
    return {name: group[0] for name, group in every.items() if not group[0].imported}


def _successor(old: Binding, added: list[Binding], removed: int) -> str | None:
    def text(binding: Binding) -> str:
        return re.sub(rf"\b{binding.name}\b", "", ast.unparse(binding.node))

    alike = [one for one in added if text(one) == text(old)]
    if not alike and removed == len(added) == 1 and isinstance(old.node, Function):
        signature = ast.dump(old.node.args)
        alike = [
            one
            for one in added
            if isinstance(one.node, Function) and ast.dump(one.node.args) == signature
        ]
    return alike[0].name if len(alike) == 1 else None


def _renamed_parameters(old: ast.AST, new: ast.AST) -> list[tuple[str, str]]:
    """In the same place, of the same type and used as before. Otherwise it means something else."""
    if not (isinstance(old, Function) and isinstance(new, Function)):
        return []
    before, after = parameters(old.args), parameters(new.args)
    both = {one.arg for one in before} & {one.arg for one in after}

    def kind(parameter: ast.arg) -> str:
        return ast.unparse(parameter.annotation) if parameter.annotation else ""

    def uses(function: Function, name: str) -> set[str]:
        every = (node for node in ast.walk(function) if isinstance(node, ast.stmt | ast.expr))
        operations = (
            (node, field)
            for node in every
            for field, value in ast.iter_fields(node)
            if isinstance(value, ast.Name) and value.id == name
        )
        return {f"{type(getattr(n, 'op', n))} {getattr(n, 'attr', f)}" for n, f in operations}

    return [
        (a.arg, b.arg)
        for a, b in zip(before, after, strict=False)
        if both.isdisjoint((a.arg, b.arg)) and kind(a) == kind(b)
        if uses(old, a.arg) <= uses(new, b.arg)
    ]
