"""The gaps that come of files and submodules whose content is not at hand."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from diffproof.checks.job import Job
from diffproof.decision import listed
from diffproof.finding import Gap, Note
from diffproof.git import paths
from diffproof.git.tree import LINK, SUBMODULE, Entry
from diffproof.semantic.imports import imports_of
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side

_EXCLUDE = "If that is meant, `exclude` it in the settings."
# Other TOML and INI files are the project's data.
_STEERS_THE_CHECKS = re.compile(
    r"pyproject\.toml|diffproof\.toml|\.?ruff\.toml|ty\.toml|\.?mypy\.ini|pytest\.ini|setup\.cfg"
    r"|pyrightconfig\.json|\.importlinter|.*requirements.*\.(txt|in)"
)


def unread_files(job: Job, *, affects_python: bool) -> Iterator[Note]:
    head, excludes = job.head.snapshot, job.head.layout.settings.excludes
    for path, reason in sorted(head.left_out.items()):
        if head.tree[path].context or excludes(path):
            continue
        if _STEERS_THE_CHECKS.fullmatch(paths.name(path)):
            is_needed = job.touched(path) or (affects_python and not paths.lists_dependencies(path))
        else:
            is_needed = job.touched(path) and _holds_code(job, path)
        if is_needed:
            yield Gap.UNREAD_FILE.note(f"{path} was not checked, because {reason}. {_EXCLUDE}")
    for base, diff in zip(job.bases, job.diffs, strict=True):
        for path, old in base.snapshot.tree.items():
            is_read_now = old.unread and path in head.python_files and path not in head.left_out
            if is_read_now and not old.context and not excludes(path):
                text = f"What the change does to {path} is unknown. In the base, {old.unread}."
                yield Gap.UNREAD_FILE.note(f"{text} {_EXCLUDE}")
        for path in sorted(filter(head.__contains__, diff.changed)):
            entry = head.tree[path]
            if not entry.unread or entry.mode == SUBMODULE or path in head.left_out:
                continue
            if not excludes(path):  # Nothing tells whether it is a script of ours.
                text = f"{path} was not read, because {entry.unread}."
                was_python = path in base.snapshot.python_files
                yield Gap.UNREAD_FILE.note(f"{text} {_EXCLUDE}") if was_python else Note(text)


def unread_submodules(job: Job) -> Iterator[Note]:
    """Those that the change moves, adds or removes."""
    for folder in sorted({folder for side in job.sides for folder in side.snapshot.submodules}):
        entries = [_submodule(side, folder) for side in job.sides]
        ids = [entry and entry.id for entry in entries]
        remedies = dict.fromkeys(f"`{entry.unread}`" for entry in entries if entry and entry.unread)
        if not remedies or ids[0] in ids[1:] or not job.bases:
            continue
        if job.head.layout.settings.excludes(f"{folder}/__init__.py"):
            continue
        if entries[0] is None:
            if users := _left_importing(job.head, paths.name(folder).replace("-", "_")):
                yield Gap.MISSING_CODE.note(
                    f"The submodule {folder} was removed, and this clone lacks its files, which "
                    f"{listed(users)} may still import. Remove those imports, or declare the "
                    "package that takes its place."
                )
            continue
        text = f"The submodule {folder} changed, and this clone lacks a commit of it."
        if _may_be_imported(job, folder):
            yield Gap.MISSING_CODE.note(
                f"{text} What that breaks is unknown. Run {' and '.join(remedies)}. If no Python "
                "imports it, `exclude` it in the settings."
            )
        else:
            yield Note(f"{text} No Python imports it.")


def _submodule(side: Side, folder: str) -> Entry | None:
    entry = side.snapshot.tree.get(folder)
    return entry if entry and entry.mode == SUBMODULE else None


def _holds_code(job: Job, path: str) -> bool:
    if path.endswith(paths.PYTHON_SUFFIXES) or paths.is_notebook(path):
        return True
    if job.head.snapshot.tree[path].mode != LINK:
        return not paths.holds_settings(path)
    was_python = any(path in base.snapshot.python_files for base in job.bases)
    return was_python or bool(_imports_naming(job.head, paths.name(path)))


def _may_be_imported(job: Job, folder: str) -> bool:
    head = job.head
    if _imports_naming(head, paths.name(folder).replace("-", "_")):
        return True
    inside = {
        path for side in job.sides for path in side.snapshot.tree if path.startswith(f"{folder}/")
    }
    modules = [path for path in inside if path.endswith(paths.IMPORTABLE_SUFFIXES)]
    if inside and not modules:
        return False
    imported = head.import_path.foreign_names()
    offered = {word for path in modules for word in re.findall(r"\w+", path[len(folder) :])}
    offered |= set(re.findall(r"[a-z\d]+", paths.name(folder).lower()))
    if not offered.isdisjoint(imported):
        return True
    # It may be installed under any name, or be the source of an import that nothing explains.
    settings = (
        path for path in head.snapshot.tree if _STEERS_THE_CHECKS.fullmatch(paths.name(path))
    )
    named = re.compile(rf"""(?m)(^|-e\s+|path\W+|file:\S*)(\./)?{re.escape(folder)}\b""")
    return any(named.search(head.snapshot.text(path)) for path in settings) or not (
        inside or all(_is_third_party(head, name) for name in imported)
    )


def _is_third_party(side: Side, name: str) -> bool:
    return any(
        side.import_path.is_installed(name, project.environment)
        or canonicalize_name(name) in project.manifest.dependencies.names
        for project in side.layout.projects.values()
    )


def _left_importing(side: Side, name: str) -> list[str]:
    return [
        path
        for path, imported in _imports_naming(side, name)
        if side.index.finder.find(path, imported) is None
        and (imported.level or not _is_third_party(side, imported.module.partition(".")[0]))
    ]


def _imports_naming(side: Side, name: str) -> list[tuple[str, Imported]]:
    return [
        (module.path, found.imported)
        for module in side.search.modules_with(name)
        for found in imports_of(module)
        if name in (*found.imported.module.split("."), found.imported.member)
    ]
