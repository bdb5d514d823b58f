"""The renames and moves that a fix may finish, by the names under which their old uses are met."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from diffproof.checks.job import Job
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.exact import ExactMatches
from diffproof.semantic.changes.kinds import Moved, Renamed
from diffproof.semantic.changes.likeness import code_in, main_node, names_read
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import defaults, parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, Located, last_name


@dataclass(frozen=True)
class Successor:
    """The new name of a member or a keyword, and the class or function that has it."""

    name: str
    owner: Definition


@dataclass
class Renames:
    modules: dict[str, str] = field(default_factory=dict[str, str])
    """From a file of the base to the one that it has become."""
    names: dict[tuple[str, str], tuple[str, str]] = field(
        default_factory=dict[tuple[str, str], tuple[str, str]]
    )
    """From a file of the head and a top-level name that it lost, to where and what that is now."""
    members: dict[str, list[Successor]] = field(default_factory=lambda: defaultdict(list))
    keywords: dict[tuple[str, str], list[Successor]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the name that is called, and the old keyword. A constructor's owner is its class."""


def renames_in(job: Job) -> Renames:
    return job.changes[0].once(_renames) if job.bases else Renames()


def _renames(changes: Changes) -> Renames:
    found = Renames()
    for change in changes:
        if not (isinstance(change, Renamed | Moved) and change.is_exact):
            continue
        old, new = change.old, change.new
        if new.owner is None:
            found.modules[old.path] = new.path
        elif isinstance(owner := main_node(new.owner), ast.ClassDef):
            found.members[old.name].append(Successor(new.name, owner))
        else:
            found.names[changes.diff.new_path(old.path) or old.path, old.name] = new.path, new.name
    for keyword, successor in _renamed_keywords(changes.head, changes.exact):
        found.keywords[successor.owner.name, keyword].append(successor)
    return found


def _renamed_keywords(head: Side, exact: ExactMatches) -> Iterator[tuple[str, Successor]]:
    """Only where all the code behind the parameter is as it was."""
    changed: dict[ast.AST, str] | None = None
    for owners, old, new in ((o, *pair) for o, kept in exact.kept.items() for pair in kept):
        before, after = main_node(old), main_node(new)
        if not (isinstance(before, Function) and isinstance(after, Function)):
            continue
        if not (renamed := dict(_renamed_parameters(before, after))):
            continue
        stored, still_stored = map(_instance_attributes, owners)
        # What a method keeps in an attribute is used by the rest of its class.
        is_stored = not set(ast.walk(before)).isdisjoint(n for ns in stored.values() for n in ns)
        was, now = owners if is_stored else (old, new)
        gone = (stored.keys() - still_stored.keys()) & renamed.keys()
        if not exact.is_unchanged(was, now, exact.names | {name: renamed[name] for name in gone}):
            continue
        changed = dict(_changed(exact)) if changed is None else changed
        inside = set(ast.walk(main_node(now)))
        outside = {node: name for node, name in changed.items() if node not in inside}
        if not _reaches(head, new.module, main_node(now), outside):
            outer = main_node(owners[1])
            owner = outer if new.name == "__init__" and isinstance(outer, ast.ClassDef) else after
            yield from ((keyword, Successor(name, owner)) for keyword, name in renamed.items())


def _instance_attributes(owner: Defined) -> dict[str, list[ast.AST]]:
    found = owner.module.scopes.opened_by[main_node(owner)].instance_attributes
    return {name: [binding.node for binding in bindings] for name, bindings in found.items()}


def _renamed_parameters(old: Function, new: Function) -> Iterator[tuple[str, str]]:
    """In the same place, with the same type and default, and in use."""
    before, after = parameters(old.args), parameters(new.args)
    both = {p.arg for p in before} & {p.arg for p in after}

    def declared(function: Function, parameter: ast.arg) -> list[str | None]:
        parts = parameter.annotation, defaults(function.args).get(parameter.arg)
        return [part and ast.dump(part) for part in parts]

    for a, b in zip(before, after, strict=False):
        is_renamed = both.isdisjoint((a.arg, b.arg)) and a.arg in names_read(old)
        if is_renamed and declared(old, a) == declared(new, b):
            yield a.arg, b.arg


def _changed(exact: ExactMatches) -> Iterator[tuple[ast.AST, str]]:
    """The definitions of the head that are new or do something else, and their names."""
    moved = set(exact.found.values())
    for owners, kept in exact.kept.items():
        added = (new for new in exact.unpaired(owners)[1] if new not in moved)
        edited = (new for old, new in kept if not exact.is_unchanged(old, new, exact.names))
        yield from ((main_node(new), new.name) for new in (*added, *edited))


def _reaches(side: Side, module: Module, start: ast.AST, changed: Mapping[ast.AST, str]) -> bool:
    """Whether it uses one of these named definitions, itself or by way of others."""
    met, pending = {start}, [(module, start)]
    changed_names = set(changed.values())
    for module, root in pending:
        for node in code_in(root):
            if not isinstance(node, ast.Name | ast.Attribute):
                continue
            targets = side.index.resolve(module.path, node)
            found = [(t.path, t.binding.node) for t in targets if isinstance(t, Symbol)]
            if isinstance(node, ast.Attribute) and None in targets:  # Its receiver is not known.
                members = list(_members_named(module, node.attr))
                is_own = bool(members) and last_name(node.value) in ("self", "cls")
                if node.attr in changed_names and not is_own:
                    return True
                found += members
            for path, definition in found:
                if definition not in met:
                    if definition in changed:
                        return True
                    met.add(definition)
                    pending.append((side.index.module(path), definition))
    return False


def _members_named(module: Module, name: str) -> Iterator[tuple[str, Located]]:
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, ast.ClassDef):
            bindings = (*scope.bindings.get(name, ()), *scope.instance_attributes.get(name, ()))
            yield from ((module.path, binding.node) for binding in bindings)
