"""The migrations of both sides of a change, read once for all the rules."""

from functools import cached_property

from diffproof.checks.integrity.rule import Context
from diffproof.checks.integrity.schema.alembic_history import Revisions
from diffproof.checks.integrity.schema.django_apps import Apps
from diffproof.checks.integrity.schema.history import History, committed_code
from diffproof.checks.integrity.schema.script import Span
from diffproof.finding import Cause, Finding
from diffproof.process import Runner
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side

_SIGNS = ("down_revision", "class Migration(", "MIGRATION_MODULES", "AppConfig")


class Migrations:
    """Of one side."""

    def __init__(self, side: Side, runner: Runner) -> None:
        self.side = side
        self.code = committed_code(side)
        self.apps = Apps(side, self.code, runner)
        self.revisions = Revisions(side, self.code, runner)

    @cached_property
    def histories(self) -> list[History]:
        return [*self.apps.histories.values(), *self.revisions.histories]


def migrations_of(context: Context, side: Side) -> Migrations:
    changes = context.changes
    return changes.once(_read, side) if changes else Migrations(side, context.job.runner)


def may_alter_histories(context: Context) -> bool:
    """It takes no parse to tell."""
    return context.is_exhaustive or not context.changes or context.changes.once(_touches_one)


def finding_in(
    path: str, span: Span, code: str, message: str, origin: str, cause: Cause | None = None
) -> Finding:
    causes = (cause,) if cause else ()
    return Finding("integrity", code, "error", path, *span, message, origin=origin, cause=causes)


def _read(changes: Changes, side: Side) -> Migrations:
    return Migrations(side, changes.runner)


def _touches_one(changes: Changes) -> bool:
    return any(
        "migrations/" in path or side.index.module(path).fact(_bears_on_a_history)
        for path in changes.files
        for side in (changes.base, changes.head)
    )


def _bears_on_a_history(module: Module) -> bool:
    return any(sign in module.text for sign in _SIGNS)
