"""What a change renamed or moved, as far as the code shows it and only one reading is possible."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from diffproof.checks.job import Job
from diffproof.source.module import Module
from diffproof.source.scopes import Binding, Scope, defaults, parameters
from diffproof.source.syntax_tree import Definition, Function, statements
from diffproof_bot.fix.mending.likeness import (
    Names,
    is_nearly_same,
    is_respelt,
    is_same,
    is_telling,
    names_read,
    reading,
    vocabulary,
)

_MOST_ROUNDS = 3


@dataclass(frozen=True)
class Successor:
    """The new name of a member or a keyword, and the class or function that has it."""

    name: str
    path: str
    owner: Definition


@dataclass
class Renames:
    modules: dict[str, str] = field(default_factory=dict[str, str])
    names: dict[tuple[str, str], tuple[str, str]] = field(
        default_factory=dict[tuple[str, str], tuple[str, str]]
    )
    """From a file of the head and a top-level name that it lost, to where and what that is now."""
    members: dict[str, list[Successor]] = field(default_factory=lambda: defaultdict(list))
    keywords: dict[tuple[str, str], list[Successor]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the name that is called, and the old keyword. A constructor's owner is its class."""


@dataclass
class _Pair:
    """A module or a class on both sides, and the names of it that are not yet accounted for."""

    before: Module
    after: Module
    old: Scope
    new: Scope

    def __post_init__(self) -> None:
        old, new = _defined(self.old), _defined(self.new)
        self.removed = {name: old[name] for name in sorted(old.keys() - new.keys())}
        self.added = {name: new[name] for name in sorted(new.keys() - old.keys())}
        self.kept = [(old[name], new[name]) for name in sorted(old.keys() & new.keys())]

    @cached_property
    def readers(self) -> list[dict[str, list[ast.AST]]]:
        """For the file before and after: the statements that read each name."""
        found: list[dict[str, list[ast.AST]]] = [defaultdict(list), defaultdict(list)]
        for by_name, module in zip(found, (self.before, self.after), strict=True):
            for statement in _simple_statements(module):
                for name in names_read(statement):
                    by_name[name].append(statement)
        return found


def renames_in(job: Job) -> Renames:
    found = Renames()
    pairs: list[_Pair] = []
    moved_files: list[tuple[str, _Pair]] = []
    for base, diff in list(zip(job.bases, job.diffs, strict=True))[:1]:
        for path in sorted(diff.changed & diff.head.python_files):
            old_path = diff.old_path(path)
            before = base.index.module(old_path) if old_path else Module(path, "")
            whole, *classes = _pairs(before, job.head.index.module(path))
            pairs += [whole, *classes]
            if old_path and old_path != path:
                moved_files.append((base.import_path.module_name(old_path), whole))
    names = _note_renames(job, found, pairs)
    _note_moves(found, [pair for pair in pairs if pair.old.parent is None], names)
    for old_name, pair in moved_files:
        new_name = job.head.import_path.module_name(pair.after.path)
        if _is_same_module(pair, old_name, new_name, names):
            found.modules[old_name] = new_name
    for pair in pairs:
        _note_keywords(found, pair, names)
    return found


def _pairs(before: Module, after: Module) -> Iterator[_Pair]:
    scopes = {scope.qualified_name: scope for scope in _outer_scopes(after)}
    for scope in _outer_scopes(before):
        if twin := scopes.get(scope.qualified_name):
            yield _Pair(before, after, scope, twin)


def _outer_scopes(module: Module) -> list[Scope]:
    opened = module.scopes.opened_by.items()
    return [scope for node, scope in opened if isinstance(node, ast.Module | ast.ClassDef)]


def _defined(scope: Scope) -> dict[str, Binding]:
    every = {**scope.instance_attributes, **scope.bindings}
    return {name: _main(group) for name, group in every.items() if not group[0].imported}


def _main(bindings: list[Binding]) -> Binding:
    """The body of an overloaded function is in its last definition."""
    return next((binding for binding in bindings if is_telling(binding.node)), bindings[0])


def _note_renames(job: Job, found: Renames, pairs: list[_Pair]) -> Names:
    """In rounds, since one renamed function may call another."""
    names: dict[str, str] = {}
    for pair in pairs * _MOST_ROUNDS:
        for old, new in _successors(job, pair, names).items():
            names[old] = new
            pair.kept.append((pair.removed.pop(old), pair.added.pop(new)))
            path = pair.after.path
            if isinstance(pair.new.node, ast.ClassDef):
                found.members[old].append(Successor(new, path, pair.new.node))
            else:
                found.names[path, old] = path, new
    return names


def _successors(job: Job, pair: _Pair, names: Names) -> dict[str, str]:
    options: dict[str, list[str]] = {}
    added = pair.added.values() if pair.removed else ()
    words = {new: vocabulary(new.node, new.name, {}) for new in added}
    for name, old in pair.removed.items() if added else ():
        job.runner.checkpoint()
        needed = vocabulary(old.node, name, names)
        trials = [(new, {**names, name: new.name}) for new in added if needed <= words[new]]
        same = [(new, n) for new, n in trials if is_same(old.node, new.node, n)]
        if is_telling(old.node):
            alike = same or [(new, n) for new, n in trials if is_nearly_same(old.node, new.node, n)]
        else:
            alike = [(new, n) for new, n in same if _is_vouched_for(pair, name, new.name, n)]
        options[name] = [new.name for new, _ in alike]
    claimed = [new for group in options.values() for new in group]
    single = {old: group[0] for old, group in options.items() if len(group) == 1}
    return {old: new for old, new in single.items() if claimed.count(new) == 1}


def _is_vouched_for(pair: _Pair, old: str, new: str, names: Names) -> bool:
    """Where the definition says nothing: by its name, or by code that followed the rename."""
    if is_respelt(old, new):
        return True
    before = reading(pair.readers[0][old], old, names)
    return bool(before) and set(before) <= set(reading(pair.readers[1][new], new, {}))


def _simple_statements(module: Module) -> Iterator[ast.AST]:
    """And the conditions of the compound ones."""
    for statement in statements(module.tree) if module.tree else ():
        if not hasattr(statement, "body"):
            yield statement
        elif part := getattr(statement, "test", None) or getattr(statement, "iter", None):
            yield part


def _note_moves(found: Renames, modules: list[_Pair], names: Names) -> None:
    homes: dict[str, list[tuple[str, Binding]]] = defaultdict(list)
    for pair in modules:
        for name, new in pair.added.items():
            homes[name].append((pair.after.path, new))
    for pair in modules:
        for name, old in pair.removed.items():
            alike = [path for path, new in homes[name] if _is_alike(old, new, names)]
            if len(alike) == 1:
                found.names[pair.after.path, name] = alike[0], name


def _is_alike(old: Binding, new: Binding, names: Names) -> bool:
    is_near = is_telling(old.node) and is_nearly_same(old.node, new.node, names)
    return is_near or is_same(old.node, new.node, names)


def _is_same_module(pair: _Pair, old_name: str, new_name: str, names: Names) -> bool:
    """Git pairs files that share half their text, which a licence and some imports can be."""
    if not all(_is_alike(old, new, names) for old, new in pair.kept):
        return False
    is_moved = is_respelt(old_name.rpartition(".")[2], new_name.rpartition(".")[2])
    has_code = any(is_telling(old.node) for old, _ in pair.kept)
    return is_moved or has_code or len(pair.kept) > 1


def _note_keywords(found: Renames, pair: _Pair, names: Names) -> None:
    for old, new in pair.kept:
        if not (isinstance(old.node, Function) and isinstance(new.node, Function)):
            continue
        is_constructor = new.name == "__init__" and isinstance(pair.new.node, ast.ClassDef)
        owner = pair.new.node if is_constructor else new.node
        assert isinstance(owner, Definition)
        for keyword, name in _renamed_parameters(pair, old.node, new.node, names):
            found.keywords[owner.name, keyword].append(Successor(name, pair.after.path, owner))


def _renamed_parameters(
    pair: _Pair, old: Function, new: Function, names: Names
) -> Iterator[tuple[str, str]]:
    """In the same place, with the same type and default, and used by the very same statements."""
    before, after = parameters(old.args), parameters(new.args)
    both = {p.arg for p in before} & {p.arg for p in after}
    changed = [
        (a, b) for a, b in zip(before, after, strict=False) if both.isdisjoint((a.arg, b.arg))
    ]
    variables = {a.arg: b.arg for a, b in changed}

    def declared(function: Function, parameter: ast.arg) -> list[str | None]:
        parts = parameter.annotation, defaults(function.args).get(parameter.arg)
        return [part and ast.dump(part) for part in parts]

    for a, b in changed:
        if declared(old, a) != declared(new, b):
            continue
        # Kept in an attribute that was renamed with it, it is used by the other methods too.
        is_stored = (
            a.arg in pair.old.instance_attributes.keys() - pair.new.instance_attributes.keys()
        )
        users = [_method_bodies(pair.old), _method_bodies(pair.new)]
        old_users, new_users = users if is_stored else (old.body, new.body)
        members = {**names, a.arg: b.arg} if is_stored else names
        uses = reading(old_users, a.arg, members, variables)
        if uses and uses == reading(new_users, b.arg, {}):
            yield a.arg, b.arg


def _method_bodies(scope: Scope) -> list[ast.stmt]:
    members = (binding.node for group in scope.bindings.values() for binding in group)
    return [part for member in members if isinstance(member, Function) for part in member.body]
