"""Trees of a commit, the index, the work tree or a plain folder."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.git import paths
from diffproof.git.repository import Repository
from diffproof.git.tree import LINK, SUBMODULE, Entry, Tree, entry_on_disk

_NEVER_SOURCE = {"__pycache__", "__pypackages__", "node_modules", "site-packages"}
_BUILD_OUTPUT = {"_build", "build", "dist", "htmlcov", "target"}
# An ignored folder with more files than this holds data, not generated modules.
_MAX_IGNORED_FILES = 20_000


def commit_tree(repository: Repository, commit: str) -> Tree:
    tree: dict[str, Entry] = {}
    for record in repository.records("ls-tree", "-r", "--full-tree", commit):
        details, path = record.split("\t", 1)
        mode, _, blob = details.split()
        tree[path] = Entry(blob, mode, repository)
    return _with_submodules(repository, tree)


def index_tree(repository: Repository) -> Tree:
    tree, conflicted = _index(repository)
    if conflicted:
        raise DiffproofError(
            f"{conflicted[0]} has an unresolved merge conflict", "Resolve it, then `git add` it."
        )
    # `git add --intent-to-add` leaves an entry that a commit would not include.
    promised = ("--name-only", "--ita-invisible-in-index", "--diff-filter=A")
    for path in repository.records("diff-files", *promised):
        tree.pop(path, None)
    return _with_submodules(repository, tree)


def work_tree(repository: Repository, *, check_untracked: bool = True) -> Tree:
    tree, conflicted = _index(repository)
    touched = repository.records("diff-files", "--name-only", "--ignore-submodules=dirty")
    for path in {*touched, *conflicted}:
        staged = tree.pop(path, None)
        if (submodule := repository.submodule(path)) and (commit := submodule.commit("HEAD")):
            tree[path] = Entry(commit, SUBMODULE, repository)
        elif entry := entry_on_disk(repository.root, path):
            tree[path] = entry
        elif staged and staged.mode == SUBMODULE and (repository.root / path).is_dir():
            tree[path] = staged

    @cache
    def in_environment(folder: str) -> bool:
        return bool(folder) and (
            in_environment(paths.parent(folder)) or _holds_no_source(repository.root / folder)
        )

    untracked = repository.records("ls-files", "--others", "--exclude-standard")
    ours = (path for path in untracked if not in_environment(paths.parent(path)))
    tree |= _on_disk(repository.root, ours, context=not check_untracked)
    return _with_submodules(repository, tree)


def ignored_modules(repository: Repository) -> Tree:
    """Generated and compiled modules that git ignores but the code may import."""
    root = repository.root
    found: set[str] = set()
    ignored = ("--others", "--ignored", "--exclude-standard", "--directory")
    for path in repository.records("ls-files", *ignored):
        if not path.endswith("/"):
            found.add(path)
        elif _may_hold_modules(root / path):
            found.update(islice(_walk(root, path, importable_only=True), _MAX_IGNORED_FILES))
    modules = sorted(path for path in found if path.endswith((".py", ".pyi", ".so", ".pyd")))
    # git also lists an untracked folder of which only a part is ignored.
    listed = os.fsencode("".join(f"./{path}\0" for path in modules))
    confirmed = repository.attempt("check-ignore", "-z", "--stdin", stdin=listed).text
    names = (path.removeprefix("./") for path in confirmed.split("\0")[:-1])
    return _on_disk(root, names, context=True)


def folder_tree(root: Path) -> Tree:
    return _on_disk(root, _walk(root, "", importable_only=False), context=False)


def _index(repository: Repository) -> tuple[dict[str, Entry], list[str]]:
    tree: dict[str, Entry] = {}
    conflicted: list[str] = []
    for record in repository.records("ls-files", "--stage"):
        details, path = record.split("\t", 1)
        mode, blob, stage = details.split()
        if stage == "0":
            tree[path] = Entry(blob, mode, repository)
        else:
            conflicted.append(path)
    return tree, conflicted


def _with_submodules(repository: Repository, tree: dict[str, Entry]) -> Tree:
    for folder, entry in list(tree.items()):
        if entry.mode != SUBMODULE or not (submodule := repository.submodule(folder)):
            continue
        if commit := submodule.commit(entry.id) or submodule.commit("HEAD"):
            for path, inner in commit_tree(submodule, commit).items():
                tree[f"{folder}/{path}"] = replace(inner, context=True)
    return tree


def _on_disk(root: Path, names: Iterable[str], *, context: bool) -> dict[str, Entry]:
    entries = ((path, entry_on_disk(root, path)) for path in names)
    return {
        path: replace(entry, context=context)
        for path, entry in entries
        if entry and not (context and entry.mode == LINK)
    }


def _walk(root: Path, start: str, *, importable_only: bool) -> Iterator[str]:
    for current, folders, files in os.walk(root / start):
        here = Path(current)
        if importable_only:
            folders[:] = [name for name in folders if _may_hold_modules(here / name)]
        else:
            folders[:] = [name for name in folders if _may_hold_source(here / name)]
        folders.sort()
        yield from ((here / name).relative_to(root).as_posix() for name in sorted(files))


def _holds_no_source(folder: Path) -> bool:
    markers = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return folder.name in _NEVER_SOURCE or any(os.path.lexists(folder / name) for name in markers)


def _may_hold_source(folder: Path) -> bool:
    is_output = folder.name in _BUILD_OUTPUT and not os.path.lexists(folder / "__init__.py")
    return not (folder.name.startswith(".") or is_output or _holds_no_source(folder))


def _may_hold_modules(folder: Path) -> bool:
    is_checkout = os.path.lexists(folder / ".git")
    return folder.name.isidentifier() and _may_hold_source(folder) and not is_checkout
