"""Where an undefined name is to be imported from, if only one place can be meant."""

import ast
import importlib
import sys
from collections.abc import Iterator

from diffproof.checks.constraints.library.stubs import typeshed
from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.imports import Import, imports_of
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition
from diffproof_bot.fix.effects.loading import Loader
from diffproof_bot.fix.mending.leftovers import Renames
from diffproof_bot.fix.mending.spelling import absolute_spelling
from diffproof_bot.fix.mending.uses import editable_with

# In order of preference, since `typing` repeats much of the others.
_USUAL_SOURCES = (
    *("collections.abc", "collections", "contextlib", "dataclasses", "decimal", "enum"),
    *("fractions", "functools", "pathlib", "typing"),
)
# Those modules have these, but so do many libraries and programs.
_COMMON_NAMES = {"Container", "Context", "Field", "Flag", "Match", "Set", "Text", "cache", "member"}


def import_for(job: Job, renames: Renames, module: Module, name: str) -> str | None:
    """The statement. What the file itself had before the change outranks any guess."""
    for base, diff in zip(job.bases, job.diffs, strict=True):
        if not (path := diff.old_path(module.path)):
            continue
        before = base.index.module(path)
        if had := list(_importing(before, name)):
            is_relative = any(found.imported.level for found in had)
            is_adrift = is_relative and paths.parent(path) != paths.parent(module.path)
            statements = set(map(_as_written, had))
            return statements.pop() if len(statements) == 1 and not is_adrift else None
        if home := renames.names.get((module.path, name)):
            is_moved = home[0] != module.path
            return _from(job, module, home[0], name) if is_moved else None
        if _binds(before, name):  # It was the file's own, and a namesake will not do.
            return None
    return None if _binds(module, name) else _guess(job, module, name)


def _guess(job: Job, module: Module, name: str) -> str | None:
    head, loader = job.head, Loader(job.head, module.path, job.runner)
    others = [other for other in head.search.modules_with(name) if other is not module]
    others = [o for o in others if paths.is_test(module.path) or not paths.is_test(o.path)]
    # Files of one folder that say the same mean the same.
    taken = {
        (paths.parent(other.path), _as_written(found)): (other, found)
        for other in others
        for found in _importing(other, name)
    }
    habits = {_habit(job, module, *each) for each in taken.values()}
    homes = [o for o in editable_with(head, name) if o in others and _defines(o, name)]
    defined = [_from(job, module, home.path, name) for home in homes]
    if None in (*habits, *defined):
        return None
    meanings: dict[object, str] = {}
    usual = (*sorted(filter(None, habits)), *filter(None, defined))
    for statement in (*usual, *_standard(loader, module, name)):
        meanings.setdefault(_meaning(head, module, statement), statement)
    if len(meanings) != 1:
        return None
    [statement] = meanings.values()
    if any(_meaning(head, module, s) not in meanings for s in _installed(loader, module, name)):
        return None
    if statement in defined and statement not in habits:
        is_fit = _is_fit_to_import(head, loader, homes[0], statement.split()[1], name)
        return statement if is_fit else None
    return statement if _has_what_is_read(module, name, statement) else None


def _meaning(side: Side, user: Module, statement: str) -> object:
    """Equal for two ways to the same thing, as through a package that re-exports it."""
    match statement.split():
        case ["from", source, "import", member, *_] if source in _USUAL_SOURCES:
            return member
        case ["from", source, "import", member, *_]:
            targets = side.index.lookup(user.path, f"{source}.{member}")
            is_found = all(isinstance(target, Symbol) for target in targets)
            return frozenset(targets) if is_found else statement
        case _:
            return statement


def _standard(loader: Loader, module: Module, name: str) -> Iterator[str]:
    is_module = name in sys.stdlib_module_names and not loader.effect_of(Imported(name))
    if is_module and _has_what_is_read(module, name, f"import {name}"):
        yield f"import {name}"
    for source in _USUAL_SOURCES if name not in _COMMON_NAMES else ():
        if name in getattr(importlib.import_module(source), "__all__", ()):
            yield f"from {source} import {name}"


def _installed(loader: Loader, module: Module, name: str) -> Iterator[str]:
    """From the packages that the file takes other names from."""
    taken = (found.imported for found in imports_of(module))
    for source in sorted({each.module for each in taken if each.member and not each.level}):
        if any(isinstance(t, Symbol) for t in loader.library.lookup("", f"{source}.{name}")):
            yield f"from {source} import {name}"


def _has_what_is_read(module: Module, name: str, statement: str) -> bool:
    """`datetime.now()` does not mean the module, and `email.lower()` means none at all."""
    if statement != f"import {name}" or name not in sys.stdlib_module_names:
        return True
    nodes = module.scopes.around
    read = [n.attr for n in nodes if isinstance(n, ast.Attribute) and _is_name(n.value, name)]
    return bool(read) and all(map(_typeshed_has, (f"{name}.{member}" for member in read)))


def _typeshed_has(dotted: str) -> bool:
    """A submodule does not count unless its package imports it, as `os` does `path`."""
    module, _, member = dotted.partition(".")
    found = typeshed().finder.find("", Imported(module))
    if not (found and found.file):
        return False
    is_bound = member in typeshed().scopes(found.file).module.bindings
    return is_bound or any(isinstance(t, Symbol) for t in typeshed().member(found, member))


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _is_fit_to_import(side: Side, loader: Loader, home: Module, dotted: str, name: str) -> bool:
    """A variable may be any file's own, and a script would run."""
    bindings = home.scopes.module.bindings[name]
    if not (name.isupper() or all(isinstance(binding.node, Definition) for binding in bindings)):
        return False
    if not loader.own_effect_of(Imported(dotted), ()):
        return True
    importers = side.search.modules_with(dotted.rpartition(".")[2])
    found = (
        side.index.finder.find(other.path, each.imported)
        for other in importers
        if not paths.is_test(other.path)
        for each in imports_of(other)
    )
    return any(location and location.file == home.path for location in found)


def _binds(module: Module, name: str) -> bool:
    """In any function, too. Then a parameter or an assignment is as likely to be missing."""
    scopes = (s for s in module.scopes.opened_by.values() if not isinstance(s.node, ast.ClassDef))
    return any(not b.imported for scope in scopes for b in scope.bindings.get(name, ()))


def _defines(module: Module, name: str) -> bool:
    return any(not binding.imported for binding in module.scopes.module.bindings.get(name, ()))


def _from(job: Job, user: Module, path: str, name: str) -> str | None:
    source = absolute_spelling(job, user, path)
    return source and f"from {source} import {name}"


def _habit(job: Job, user: Module, other: Module, found: Import) -> str | None:
    """Another file's import as the user would write it, if it can."""
    location = job.head.index.finder.find(other.path, found.imported)
    if not location:
        return None if found.imported.level else _as_written(found)
    path = location.file or location.folders[0]
    source = absolute_spelling(job, user, path) if path != user.path else None
    if isinstance(found.statement, ast.Import):
        return _as_written(found) if source == found.imported.module else None
    return source and _as_written(found, source)


def _importing(module: Module, name: str) -> Iterator[Import]:
    """Its imports of the name that are sure to work when run."""
    for found in imports_of(module):
        is_sure = not (found.optional or found.typing_only)
        if is_sure and (found.alias.asname or found.alias.name.partition(".")[0]) == name:
            yield found


def _as_written(found: Import, source: str = "") -> str:
    alias, imported = found.alias, found.imported
    if isinstance(found.statement, ast.Import):
        return f"import {ast.unparse(alias)}"
    member = alias.name if alias.asname == alias.name else ast.unparse(alias)
    return f"from {source or '.' * imported.level + imported.module} import {member}"
