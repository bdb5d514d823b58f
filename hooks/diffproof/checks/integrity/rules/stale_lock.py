"""A lock file satisfies the requirements that it was made from.

It is an error if a requirement is missing from the lock, or is there in a version that it rules
out, from another revision, without an extra that it asks for, or only for development. What is
installed from the lock is then not what the project asks for.

| Lock | Is held against |
|---|---|
| `uv.lock` | The project and the members of its workspace, with all extras and groups |
| `poetry.lock`, `pdm.lock` | The project, with the extras and groups that were locked |
| `Pipfile.lock` | `Pipfile` |
| `requirements.txt`, `pylock.toml` | The inputs of the `pip-compile` or `uv` command in its first lines. Without one, the `.in` file or, for `pylock.toml`, the `pyproject.toml` beside it |

It is a warning if the requirements changed, and a lock of uv, Poetry, PDM or Pipenv did not, but
still satisfies them. Its tool calls it out of date all the same, as `uv sync --locked` does.
So it is if `uv.lock` keeps the project's former `version` or `requires-python`.

Silent are requirements that are overridden or left out on purpose, and those whose marker may not
hold where the lock was made.

Run the tool's command for locking, and commit the result.
"""  # noqa: E501

import re
from collections.abc import Iterator
from itertools import islice

from diffproof.checks.integrity.locking.inputs import Inputs, Wanted, inputs_of, lock_files, name_of
from diffproof.checks.integrity.locking.shortfalls import (
    MISSING,
    Shortfall,
    covers,
    is_recorded,
    shortfalls,
)
from diffproof.checks.integrity.rule import Context, Rule
from diffproof.errors import SettingsError
from diffproof.finding import Cause, Finding, Severity
from diffproof.git import paths
from diffproof.project.locks import Lock, read_lock
from diffproof.semantic.side import Side

CODE = "DEP004"


def _find(context: Context) -> Iterator[Finding]:
    changes = context.changes
    if changes and not any(map(_may_declare, context.changed)):
        return
    for path in lock_files(context.head.snapshot):
        context.job.runner.checkpoint()
        inputs = inputs_of(context.head.snapshot, path)
        old = changes and inputs and inputs_of(changes.base.snapshot, path)
        if inputs and (inputs != old or path in context.changed):
            yield from _of_one_lock(context, path, inputs, old)


def _may_declare(path: str) -> bool:
    return paths.holds_settings(path) or path.endswith(("setup.py", ".in"))


def _of_one_lock(
    context: Context, path: str, inputs: Inputs, old: Inputs | None
) -> Iterator[Finding]:
    if (lock := _read(context, context.head, path)) is None:
        return
    found = _shortfalls(context.head, path, inputs, lock)
    if (
        inputs.is_guessed
        and 2 * sum(each.fault == MISSING for each in found) > len(inputs.wanted) + 1
    ):
        context.unresolved.add(path)
        return
    base = context.changes.base if context.changes else None
    before = _read(context, base, path) if old and base and found else None
    known = _shortfalls(base, path, old, before) if before and base and old else []
    seen = {name_of(each.wanted.dependency) for each in known}
    # An older tool, or its options, may have left a whole group out.
    missing = {each.wanted for each in known if each.fault == MISSING}
    covered = {each.group for each in (old.wanted if old else ()) if each not in missing}
    left_out = {each.group for each in missing} - covered
    remedy = f"Run `{inputs.command}`" if inputs.command else "Make it again"
    for wanted, fault in found:
        if (name := name_of(wanted.dependency)) not in seen and wanted.group not in left_out:
            seen.add(name)
            specifier = wanted.dependency.requirement and wanted.dependency.requirement.specifier
            message = (
                f"`{name}{specifier}` is required, but {path} {fault}. {remedy}, and commit it"
            )
            yield _finding(context, path, wanted, message, "error")
    is_left_behind = inputs.is_native and not found and path not in context.changed
    if old and inputs.wanted and is_left_behind and (wanted := _unrecorded(inputs, old, lock)):
        message = (
            f"The requirements changed, and {path} did not. It still satisfies them, but its "
            f"tool will call it out of date. {remedy}, and commit it"
        )
        yield _finding(context, path, wanted, message, "warning")
    elif old and is_left_behind:
        yield from islice(_other_values(context, path, inputs, old, lock), 1)


def _other_values(
    context: Context, path: str, inputs: Inputs, old: Inputs, lock: Lock
) -> Iterator[Finding]:
    """A release or a change of Pythons, where the lock still has the former value."""
    snapshot = context.head.snapshot
    versions = {each.name: each.version for each in lock.packages}
    for stated, value in inputs.recorded.items():
        file, project, key = stated
        former = old.recorded.get(stated, value)
        if key == "version":
            has_former = versions.get(project) == former
        else:
            has_former = f'\n{key} = "{former}"\n' in f"\n{snapshot.text(path)}"
        if has_former and former != value:
            lines = enumerate(snapshot.lines(file), start=1)
            line, text = next(((n, t) for n, t in lines if key in t and value in t), (1, ""))
            message = (
                f"`{key}` changed, and {path} still has {former}, so its tool will call it out of "
                f"date. Run `{inputs.command}`, and commit it"
            )
            place = file, line, 1, line, len(text.rstrip()) + 1
            yield Finding("integrity", CODE, "warning", *place, message, origin=key)


def _read(context: Context, side: Side, path: str) -> Lock | None:
    """None too for a file with no packages, which may be a pointer or a placeholder."""
    try:
        lock = read_lock(side.snapshot, path)
    except SettingsError:
        context.unresolved.add(path)
        return None
    return lock if lock.packages else None


def _shortfalls(side: Side, path: str, inputs: Inputs, lock: Lock) -> list[Shortfall]:
    project = side.layout.project_of(path)
    return list(shortfalls(inputs, lock, project.oldest_python or project.environment.version))


def _unrecorded(inputs: Inputs, old: Inputs, lock: Lock) -> Wanted | None:
    """A requirement that came or went, unless the lock had been made for that already."""

    def key(wanted: Wanted) -> object:
        requirement = wanted.dependency.requirement
        return name_of(wanted.dependency), requirement and requirement.specifier

    before, after = ({key(each) for each in side.wanted} for side in (old, inputs))
    for wanted in (*inputs.wanted, *old.wanted):
        requirement, is_wanted = wanted.dependency.requirement, key(wanted) in after
        if not requirement or wanted.address or not covers(lock, wanted):
            continue
        is_caught_up = lock.recorded is not None and is_recorded(lock, requirement) == is_wanted
        if is_wanted != (key(wanted) in before) and not is_caught_up:
            return wanted
    return None


def _finding(
    context: Context, lock: str, wanted: Wanted, message: str, severity: Severity
) -> Finding:
    path, name = wanted.dependency.source, name_of(wanted.dependency)
    path = path if path in context.head.snapshot else lock
    pattern = re.compile(rf"(?i)^[^#]*?(?<![\w.-])({name.replace('-', '[-_.]+')})(?![\w.-])")
    base = context.changes.base.snapshot if context.changes else None
    old_lines = set(base.lines(path)) if base and path in base else set[str]()
    places = [
        (text in old_lines, number, found.start(1) + 1, found.end(1) + 1)
        for number, text in enumerate(context.head.snapshot.lines(path), start=1)
        if (found := pattern.match(text))
    ]
    is_old, line, start, end = min(places, default=(False, 1, 1, 1))
    causes = (Cause(lock, 1, "the lock changed"),) if is_old and lock in context.changed else ()
    place = path, line, start, line, end
    return Finding("integrity", CODE, severity, *place, message, origin=name, cause=causes)


RULE = Rule(CODE, __doc__, _find)
