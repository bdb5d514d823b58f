"""The files of submodules, which the repository's own code may import."""

from collections.abc import Sequence
from dataclasses import replace

from diffproof.git import listing, paths
from diffproof.git.filters import Filters
from diffproof.git.repository import Repository
from diffproof.git.tree import SUBMODULE, Entry, Tree


def with_submodules(repository: Repository, sides: Sequence[Tree]) -> list[Tree]:
    """The head comes first. A submodule whose commit is not at hand is marked as `unread`.

    If a side lacks a commit, all sides get the same files, so that no finding comes of the lack.
    """
    folders = {path for files in sides for path, entry in files.items() if entry.mode == SUBMODULE}
    if not folders:
        return list(sides)
    filled = [dict(files) for files in sides]
    for folder in sorted(folders):
        holders = [f for f in filled if folder in f and f[folder].mode == SUBMODULE]
        commits = [files[folder].id for files in holders]
        contents, clone = _contents(repository, folder, commits)
        is_whole = contents.keys() == set(commits)
        for files, commit in zip(holders, commits, strict=True):
            shown = contents.get(commit if is_whole else commits[0], {})
            files |= {f"{folder}/{path}": _as_context(entry) for path, entry in shown.items()}
            if commit not in contents:
                remedy = f"git -C {folder} fetch origin {commit}"
                if clone is None:
                    remedy = f"git submodule update --init {folder}"
                files[folder] = replace(files[folder], unread=remedy)
    return list(filled)


def _contents(
    repository: Repository, folder: str, commits: list[str]
) -> tuple[dict[str, Tree], Repository | None]:
    """The trees of those commits that are there, and the clone in the work tree."""
    if paths.escapes(folder):
        return {}, None
    clone = repository.submodule(folder)
    source = clone or repository.stored_submodule(folder)
    if source is None:
        return {}, None
    present = [commit for commit in dict.fromkeys(commits) if source.commit(commit)]
    filters = Filters(source)
    trees = [filters.applied(listing.commit_tree(source, commit)) for commit in present]
    return dict(zip(present, with_submodules(source, trees), strict=True)), clone


def _as_context(entry: Entry) -> Entry:
    return replace(entry, context=True)
