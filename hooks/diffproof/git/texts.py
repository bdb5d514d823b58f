"""The text of a tree's files, whatever their kind and size, and wherever they are stored."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from diffproof.errors import DiffproofError
from diffproof.git.relevance import EXECUTABLE, FILE
from diffproof.git.repository import Repository
from diffproof.git.streams import CAT_FILE, PIECE_BYTES, blob_texts, decoded
from diffproof.git.tree import Tree

T = TypeVar("T")


def texts(files: Tree, wanted: Iterable[str]) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's pieces must be read before the next file. A binary file has none."""
    in_git: dict[Path, tuple[Repository, list[str]]] = {}
    for path in wanted:
        if files[path].mode not in (FILE, EXECUTABLE):
            continue
        match store := files[path].store:
            case bytes():
                yield path, decoded([store])
            case Path():
                yield path, decoded(_pieces_on_disk(store))
            case Repository():
                in_git.setdefault(store.root, (store, []))[1].append(path)
    for repository, stored in in_git.values():
        blobs = _blobs(repository, [files[path].id for path in stored])
        yield from zip(stored, blobs, strict=True)


def _pieces_on_disk(file: Path) -> Iterator[bytes]:
    try:
        with file.open("rb") as stream:
            yield from iter(partial(stream.read, PIECE_BYTES), b"")
    except OSError as error:
        raise DiffproofError(
            f"Cannot read {file}: {error.strerror}", "Make it readable, or have git ignore it."
        ) from error


def _blobs(repository: Repository, ids: list[str]) -> Iterator[Iterator[str]]:
    runner = repository.runner

    def watched(items: Iterator[T]) -> Iterator[T]:
        try:
            for item in items:
                runner.checkpoint()
                yield item
        except EOFError as error:
            runner.checkpoint()
            cause = f"git object {error} is missing"
            raise DiffproofError(cause, "Run `git fetch`, then `git fsck`.") from error

    start = partial(runner.started, CAT_FILE, cwd=repository.root, env=repository.env, name="git")
    return map(watched, watched(blob_texts(ids, start)))
