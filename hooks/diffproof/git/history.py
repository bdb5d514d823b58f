"""The commits of a push that hold a key which its last commit no longer shows."""

from collections.abc import Iterator

from diffproof.git.relevance import EXECUTABLE, FILE
from diffproof.git.repository import Repository
from diffproof.git.texts import texts
from diffproof.git.tree import Entry
from diffproof.key_formats import placed_keys


def commits_with_removed_keys(repository: Repository, base: str | None, head: str) -> list[str]:
    """Oldest first. A key that was committed and then deleted is still published by the push."""
    writes = list(_writes(repository, base, head))
    latest = {path: blob for _, path, blob in writes}
    overwritten = [
        (commit, path, blob) for commit, path, blob in writes if blob not in (None, latest[path])
    ]
    if not overwritten:
        return []
    blobs = {blob for _, path, old in overwritten for blob in (old, latest[path]) if blob}
    keys: dict[str | None, set[str]] = {None: set()}
    for blob, pieces in texts(
        {blob: Entry(blob, FILE, repository) for blob in blobs}, sorted(blobs)
    ):
        repository.runner.checkpoint()
        keys[blob] = {key.value for key in placed_keys(pieces)}
    commits: dict[str, str] = {}
    for commit, path, blob in overwritten:
        for key in keys.get(blob, set()) - keys.get(latest[path], set()):
            commits.setdefault(key, commit)
    return list(dict.fromkeys(commits.values()))


def _writes(
    repository: Repository, base: str | None, head: str
) -> Iterator[tuple[str, str, str | None]]:
    """Each commit with each path that it changes, and the file's new blob if it has one."""
    commits = repository.git(
        "rev-list", "--reverse", "--topo-order", head, *[f"^{base}"] * bool(base), "--"
    )
    listing = ("diff-tree", "--stdin", "-r", "-z", "--root", "--raw", "--no-renames", "--no-abbrev")
    records = iter(repository.git(*listing, stdin=commits.stdout).text.split("\0"))
    commit = ""
    for record in records:
        if record.startswith(":"):
            _, mode, _, blob, _ = record.split()
            yield commit, next(records), blob if mode in (FILE, EXECUTABLE) else None
        else:
            commit = record
