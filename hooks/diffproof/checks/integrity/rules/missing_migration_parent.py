"""A migration names another that does not exist.

Django or Alembic then loads none of them. Usually the parent was never committed, or was deleted or
renamed in a rebase. It reads `dependencies` and `run_before`, and `down_revision` and `depends_on`.

A migration that a squashed one `replaces` need not exist. It is silent about apps outside the
repository, about revisions that `version_locations` may find in an installed package, and about
migrations under `tests/`.

Commit the parent, or name the migration that took its place.
"""

import re
from collections.abc import Iterator

from diffproof.checks.integrity.rule import Context, Rule
from diffproof.checks.integrity.schema.history import Dangling, nearness
from diffproof.checks.integrity.schema.migrations import (
    Migrations,
    finding_in,
    may_alter_histories,
    migrations_of,
)
from diffproof.checks.integrity.schema.script import Link
from diffproof.finding import Cause, Finding
from diffproof.git import paths
from diffproof.semantic.changes.listing import Changes

CODE = "MIG002"


def _find(context: Context) -> Iterator[Finding]:
    if not may_alter_histories(context):
        return
    changes, head = context.changes, migrations_of(context, context.head)
    for dangling in (one for history in head.histories for one in history.dangling):
        context.job.runner.checkpoint()
        path, link, is_ours = dangling
        if not changes:
            yield from [_finding(dangling, None)] if is_ours else ()
            continue
        if not (is_ours or changes.once(_loses_a_name)):
            continue
        base = migrations_of(context, changes.base)
        if (changes.diff.old_path(path), link.app, link.name) in changes.once(_old_links, base):
            continue
        former = _file_of(base, link, path)
        if is_ours or (former and not _may_still_exist(former, link, head, changes)):
            yield _finding(dangling, _fate(former, link, head, changes) if former else None)
        elif not link.app:
            context.unresolved.add(link.name)


def _loses_a_name(changes: Changes) -> bool:
    """Only then can a link that seems to lead out of the repository have led into it before."""
    return any(path in changes.base.snapshot for path in changes.files)


def _old_links(_: Changes, base: Migrations) -> set[tuple[str | None, str, str]]:
    every = (one for history in base.histories for one in history.dangling)
    return {(path, link.app, link.name) for path, link, _ in every}


def _file_of(base: Migrations, link: Link, seen_from: str) -> str | None:
    if not link.app:
        return base.revisions.find(link.name, seen_from)
    found = (
        path
        for history in base.histories
        if history.app == link.app
        for path, script in history.scripts.items()
        if script.name == link.name
    )
    return max(found, key=lambda path: nearness(path, seen_from), default=None)


def _may_still_exist(former: str, link: Link, head: Migrations, changes: Changes) -> bool:
    """Its id may be computed now, or its whole folder may have left for a package of its own."""
    if successor := changes.diff.new_path(former):
        return any(
            one.scripts[successor].name == "" for one in head.histories if successor in one.scripts
        )
    if paths.parent(former) in head.side.snapshot.folders and not link.app:
        return False
    named = re.compile(rf"""["'.]{re.escape(link.app)}["'.]""")
    settings = head.code.modules_with("INSTALLED_APPS")
    return not link.app or any(named.search(module.text) for module in settings)


def _fate(former: str, link: Link, head: Migrations, changes: Changes) -> Cause:
    path = changes.diff.new_path(former)
    for history in head.histories:
        if path and (script := history.scripts.get(path)):
            new = _spoken(history.app, script.name)
            return Cause(path, script.span[0], f"{_spoken(link.app, link.name)} is now {new}")
    return Cause(former, 1, f"{former} was deleted")


def _finding(dangling: Dangling, cause: Cause | None) -> Finding:
    path, link, _ = dangling
    name = _spoken(link.app, link.name)
    tool, noun = ("Django", "migration") if link.app else ("Alembic", "revision")
    remedy = (
        "Restore it, or name what took its place" if cause else "Commit it, or correct the name"
    )
    message = (
        f"`{link.kind}` names the {noun} {name}, which does not exist, so {tool} cannot load "
        f"the {noun}s\n{remedy}"
    )
    return finding_in(path, link.span, CODE, message, name, cause)


def _spoken(app: str, name: str) -> str:
    return f"`{app}.{name}`" if app else f"`{name}`"


RULE = Rule(CODE, __doc__, _find)
