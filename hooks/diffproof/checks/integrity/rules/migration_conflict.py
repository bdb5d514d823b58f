"""The migrations no longer form one line.

Two branches that each add a migration merge without a conflict in git, and then `manage.py migrate`
or `alembic upgrade head` refuses to run. It reports:

- an app with more leaf migrations than the base had, or an Alembic history with more heads;
- two Alembic revisions with one id;
- migrations that depend on each other in a cycle.

It follows merge migrations, `replaces`, `run_before`, an `AppConfig`'s `label` and
`MIGRATION_MODULES`. A branch with its own `branch_labels` is meant to stand apart. So are folders
that no `down_revision` joins, and a further root where the base has several. It is silent about
migrations under `tests/`, and where a link is computed.

Make the newer migration follow the other. If both may have been applied somewhere, run
`manage.py makemigrations --merge` or `alembic merge heads`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from diffproof.checks.integrity.rule import Context, Rule
from diffproof.checks.integrity.schema.history import History, cycle_in
from diffproof.checks.integrity.schema.migrations import (
    Migrations,
    finding_in,
    may_alter_histories,
    migrations_of,
)
from diffproof.decision import listed
from diffproof.finding import Cause, Finding
from diffproof.git import paths
from diffproof.semantic.changes.listing import Changes

CODE = "MIG001"


@dataclass(frozen=True)
class _Conflict:
    kind: str
    history: History
    paths: list[str]
    message: str


def _find(context: Context) -> Iterator[Finding]:
    if not may_alter_histories(context):
        return
    changes, head = context.changes, migrations_of(context, context.head)
    conflicts = list(_conflicts(head))
    old = list(_conflicts(migrations_of(context, changes.base))) if changes and conflicts else []
    for conflict in conflicts:
        if conflict.kind == "heads" and not conflict.history.is_whole:
            # A missing parent leaves a head behind it, and MIG002 has the remedy for both.
            context.unresolved.update([] if conflict.history.dangling else conflict.paths)
        elif not (changes and any(_is_as_bad(one, conflict, changes) for one in old)):
            yield _finding(conflict, head, changes)


def _conflicts(migrations: Migrations) -> Iterator[_Conflict]:
    histories = {path: history for history in migrations.histories for path in history.scripts}
    needs = {path: history.needs[path] for path, history in histories.items()}
    for history in migrations.histories:
        if duplicates := list(_duplicates(history)):
            needs |= {path: set[str]() for path in history.scripts}
        yield from duplicates or _forks(history)
    while cycle := cycle_in(needs):
        names = [_name(histories[path], path) for path in (*cycle, cycle[0])]
        message = (
            f"These migrations depend on each other, so none can run first: {' -> '.join(names)}\n"
            "Remove one of those dependencies, or move what needs it into a later migration"
        )
        yield _Conflict("cycle", histories[cycle[0]], cycle, message)
        needs |= {path: set[str]() for path in cycle}


def _duplicates(history: History) -> Iterator[_Conflict]:
    holders: dict[str, list[str]] = defaultdict(list)
    for path, script in history.scripts.items():
        holders[script.name].append(path)
    for name, files in holders.items():
        if name and files[1:]:
            message = (
                f"The revision `{name}` is in more than one file, and Alembic keeps only one: "
                f"{listed(files)}\nGive the newer one an id of its own"
            )
            yield _Conflict(f"id {name}", history, files, message)


def _forks(history: History) -> Iterator[_Conflict]:
    for heads in (heads for heads in history.heads if heads[1:]):
        names = listed(history.scripts[path].name for path in heads)
        if history.app:
            message = (
                f"The app `{history.app}` has {len(heads)} leaf migrations, so `migrate` fails: "
                f"{names}\nMake one depend on the other, or run `manage.py makemigrations --merge`"
            )
        else:
            message = (
                f"Alembic has {len(heads)} heads here, so `upgrade head` fails: {names}\n"
                "Make one the `down_revision` of the other, or run `alembic merge heads`"
            )
        yield _Conflict("heads", history, heads, message)


def _is_as_bad(old: _Conflict, new: _Conflict, changes: Changes) -> bool:
    if old.kind != new.kind:
        return False
    if old.kind == "cycle":
        return any(changes.diff.new_path(path) in new.paths for path in old.paths)
    if not any(changes.diff.new_path(path) in new.history.scripts for path in old.history.scripts):
        return False
    if old.kind != "heads":
        return len(old.paths) >= len(new.paths)
    (old_roots, old_forks), (roots, forks) = _excess(old.history), _excess(new.history)
    has_separate_roots = old_roots > 0 and not old.history.app
    return old_forks >= forks if has_separate_roots else old_roots + old_forks >= roots + forks


def _excess(history: History) -> tuple[int, int]:
    """How many heads too many it has for its several roots, and how many for other reasons."""
    scripts = history.scripts.items()
    roots = sum(not (history.parents[path] or script.branch_labels) for path, script in scripts)
    excess = sum(len(heads) - 1 for heads in history.heads)
    for_roots = min(excess, max(roots - 1, 0))
    return for_roots, excess - for_roots


def _finding(conflict: _Conflict, head: Migrations, changes: Changes | None) -> Finding:
    """It stands in the migration that the change brought, or else names the one that it edited."""
    changed = changes.files if changes else []
    brought = [path for path in changed if changes and not changes.diff.old_path(path)]
    path = max(conflict.paths, key=lambda path: (path in brought, path in changed, path))
    script = next(one.scripts[path] for one in head.histories if path in one.scripts)
    cause = None
    if path not in changed:
        for other in [one for one in changed if paths.parent(one) == paths.parent(path)][-1:]:
            fate = "changed" if other in head.side.snapshot else "was deleted"
            cause = Cause(other, 1, f"{other} {fate}")
    return finding_in(path, script.span, CODE, conflict.message, conflict.kind, cause)


def _name(history: History, path: str) -> str:
    return f"{history.app}.{history.scripts[path].name}".removeprefix(".")


RULE = Rule(CODE, __doc__, _find)
