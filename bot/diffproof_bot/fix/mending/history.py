"""What a change renamed or moved, as far as the code shows it and only one reading is possible."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Binding, Scope, defaults, parameters
from diffproof.semantic.syntax_tree import Definition, Function, statements
from diffproof_bot.fix.mending.likeness import (
    Names,
    is_respelt,
    is_same,
    is_telling,
    names_read,
    reading,
    vocabulary,
)
from diffproof_bot.fix.mending.sameness import Sides, reaches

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
    if not job.bases:
        return found
    base, diff = job.bases[0], job.diffs[0]
    for path in sorted(diff.changed & diff.head.python_files):
        old_path = diff.old_path(path)
        before = base.index.module(old_path) if old_path else Module(path, "")
        pairs += _pairs(before, job.head.index.module(path))
    modules = [pair for pair in pairs if pair.old.parent is None]
    files = {p.before.path: p.after.path for p in modules if p.before.path != p.after.path}
    sides = Sides(base, job.head, files, found.names)
    names = _note_renames(job, found, pairs)
    _note_moves(found, sides, modules, names)
    for pair in modules:
        if pair.before.path in files and _is_same_module(sides, pair, names):
            found.modules[pair.before.path] = pair.after.path
    _note_keywords(found, sides, pairs, names)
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
        for old, new in _successors(job, pair, pairs, names).items():
            names[old] = new
            pair.kept.append((pair.removed.pop(old), pair.added.pop(new)))
            path = pair.after.path
            if isinstance(pair.new.node, ast.ClassDef):
                found.members[old].append(Successor(new, path, pair.new.node))
            else:
                found.names[path, old] = path, new
    return names


def _successors(job: Job, pair: _Pair, pairs: list[_Pair], names: Names) -> dict[str, str]:
    options: dict[str, list[str]] = {}
    added = pair.added.values() if pair.removed else ()
    words = {new: vocabulary(new.node, new.name, {}) for new in added}
    for name, old in pair.removed.items() if added else ():
        job.runner.checkpoint()
        needed = vocabulary(old.node, name, names)
        trials = [(new, {**names, name: new.name}) for new in added if needed == words[new]]
        options[name] = [
            new.name
            for new, trial in trials
            if is_same(old.node, new.node, trial)
            and (is_telling(old.node) or _is_vouched_for(pair, pairs, name, trial))
        ]
    claimed = [new for group in options.values() for new in group]
    single = {old: group[0] for old, group in options.items() if len(group) == 1}
    return {old: new for old, new in single.items() if claimed.count(new) == 1}


def _is_vouched_for(home: _Pair, pairs: list[_Pair], old: str, names: Names) -> bool:
    """Where the definition says nothing: by its name, or by another file that followed it.

    Its own file shows nothing, since that is rewritten just so when minutes become seconds.
    """
    new = names[old]

    def has_followed(pair: _Pair) -> bool:
        if old not in pair.before.text or new not in pair.after.text:
            return False
        before = reading(pair.readers[0][old], names)
        is_own = old in pair.old.bindings and not pair.old.bindings[old][0].imported
        return bool(before) and not is_own and before <= reading(pair.readers[1][new], {})

    others = (pair for pair in pairs if pair.old.parent is None and pair.after is not home.after)
    return is_respelt(old, new) or any(map(has_followed, others))


def _simple_statements(module: Module) -> Iterator[ast.AST]:
    """And the conditions of the compound ones."""
    for statement in statements(module.tree) if module.tree else ():
        if not hasattr(statement, "body"):
            yield statement
        elif part := getattr(statement, "test", None) or getattr(statement, "iter", None):
            yield part


def _note_moves(found: Renames, sides: Sides, modules: list[_Pair], names: Names) -> None:
    homes: dict[str, list[tuple[Module, Binding]]] = defaultdict(list)
    for pair in modules:
        for name, new in pair.added.items():
            homes[name].append((pair.after, new))
    moves: list[tuple[_Pair, Binding, Module, Binding]] = []
    for pair in modules:
        for name, old in pair.removed.items():
            alike = [(home, new) for home, new in homes[name] if is_same(old.node, new.node, names)]
            if len(alike) == 1:
                moves.append((pair, old, *alike[0]))
                found.names[pair.after.path, name] = alike[0][0].path, name
    # They may use each other, so each one that fails may take others with it.
    while failed := [
        (pair.after.path, old.name)
        for pair, old, home, new in moves
        if (pair.after.path, old.name) in found.names
        and not sides.bind_alike(pair.before, old.node, home, new.node)
    ]:
        for place in failed:
            del found.names[place]


def _is_unchanged(sides: Sides, pair: _Pair, old: ast.AST, new: ast.AST, names: Names) -> bool:
    return is_same(old, new, names) and sides.bind_alike(pair.before, old, pair.after, new)


def _is_same_module(sides: Sides, pair: _Pair, names: Names) -> bool:
    """Git pairs files that share half their text, which a licence and some imports can be."""
    if not all(_is_unchanged(sides, pair, old.node, new.node, names) for old, new in pair.kept):
        return False
    is_moved = is_respelt(*(paths.name(paths.stem(m.path)) for m in (pair.before, pair.after)))
    has_code = any(is_telling(old.node) for old, _ in pair.kept)
    return is_moved or has_code or len(pair.kept) > 1


def _note_keywords(found: Renames, sides: Sides, pairs: list[_Pair], names: Names) -> None:
    changed: dict[ast.AST, str] | None = None
    for pair, old, new in ((each, *both) for each in pairs for both in each.kept):
        if not (isinstance(old.node, Function) and isinstance(new.node, Function)):
            continue
        if not (renamed := dict(_renamed_parameters(old.node, new.node))):
            continue
        # What a method keeps in an attribute is used by the rest of its class.
        kept = (b.node for group in pair.old.instance_attributes.values() for b in group)
        is_stored = not set(ast.walk(old.node)).isdisjoint(kept)
        was, now = (pair.old.node, pair.new.node) if is_stored else (old.node, new.node)
        gone = pair.old.instance_attributes.keys() - pair.new.instance_attributes.keys()
        members = {**names, **{name: renamed[name] for name in gone & renamed.keys()}}
        if not _is_unchanged(sides, pair, was, now, members):
            continue
        changed = dict(_changed(sides, pairs, names)) if changed is None else changed
        inside = set(ast.walk(now))
        outside = {node: name for node, name in changed.items() if node not in inside}
        if reaches(sides.head, pair.after, now, outside):
            continue
        is_constructor = new.name == "__init__" and isinstance(pair.new.node, ast.ClassDef)
        owner = pair.new.node if is_constructor else new.node
        assert isinstance(owner, Definition)
        for keyword, name in renamed.items():
            found.keywords[owner.name, keyword].append(Successor(name, pair.after.path, owner))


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


def _changed(sides: Sides, pairs: list[_Pair], names: Names) -> Iterator[tuple[ast.AST, str]]:
    """The definitions of the head that are new or do something else, and their names."""
    moved = set(sides.names.values())
    for pair in pairs:
        for name, new in pair.added.items():
            if (pair.after.path, name) not in moved:
                yield new.node, name
        for old, new in pair.kept:
            if not _is_unchanged(sides, pair, old.node, new.node, names):
                yield new.node, new.name
