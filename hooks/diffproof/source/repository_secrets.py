"""The secret values that a repository holds, in its code and in its data files."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from diffproof.git import paths
from diffproof.git.limits import MAX_FILE_BYTES
from diffproof.git.texts import texts
from diffproof.known_secrets import KnownSecrets
from diffproof.masking import is_random_word
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.source import data_files
from diffproof.source.password_arguments import (
    PasswordArguments,
    password_parameters,
)
from diffproof.source.secret_values import Hint, values_in
from diffproof.source.secrets import hidden_values
from diffproof.store import digest

_STORED = "secret values"
_ANY_VALUE = re.compile(r"""(?m)"([^"\n]+)"(?!:)|'([^'\n]+)'(?!:)|[=:][ \t]*([^\s"'(\[{]\S*)$""")
_PLAIN_NAME = re.compile(r"[A-Za-z]+(?:[_-][A-Za-z]+)*")
_STRING_OR_COMMENT = re.compile(r"""#.*|("{3}|'{3})(?s:\\.|.)*?\1|(["'])(?:\\(?s:.)|[^\\\n])*?\2""")


def secrets_of(sides: Sequence[Side]) -> KnownSecrets:
    """Of every side, since a value that the change removes may still be in use."""
    seen: set[tuple[str, str]] = set()
    values = {value for side in sides for value in _values(side, seen)}
    values.update(_from_code(sides, "hidden values", hidden_values))
    parameters = _from_code(sides, "password parameters", password_parameters)
    arguments = PasswordArguments((name, position) for name, position in parameters)
    known = digest(arguments.parameters)
    values.update(_from_code(sides, f"password arguments {known}", arguments.values_in))
    return KnownSecrets(values, _Vocabulary(sides[0]).holds)


def random_looking_names(sides: Sequence[Side]) -> set[str]:
    """The words in identifiers that look generated, such as `getUserById2FA`."""
    return set(_from_code(sides, "random-looking names", _random_looking_names))


def _from_code(
    sides: Sequence[Side], kind: str, read: Callable[[Module], Iterable[Any]]
) -> Iterator[Any]:
    """What `read` finds in each version of each Python file. The answers are stored."""
    versions = {
        (path, side.snapshot.tree[path].id): side
        for side in reversed(sides)
        for path in side.snapshot.python_files
    }
    for (path, _), side in versions.items():
        yield from side.stored_fact(path, kind, lambda module: sorted(read(module)), list[Any])


def _random_looking_names(module: Module) -> set[str]:
    """None of a file that does not parse, where a string may have lost its quotes."""
    words = set(filter(is_random_word, re.findall(r"[A-Za-z0-9]{12,}", module.text)))
    if not words or not (tree := module.or_a_copy().tree):
        return set()
    fields = (
        value
        for node in ast.walk(tree)
        if not isinstance(node, ast.Constant)
        for field in ("id", "attr", "name", "asname", "arg", "module")
        if isinstance(value := getattr(node, field, None), str)
    )
    return words.intersection(re.split(r"[\W_]", " ".join(fields)))


def _values(side: Side, seen: set[tuple[str, str]]) -> Iterator[str]:
    """Those in data files, and in any file that git encrypts."""
    snapshot, unread = side.snapshot, list[str]()
    for path, entry in snapshot.tree.items():
        is_code = path in snapshot.python_files
        is_wanted = entry.encrypted or (not is_code and data_files.holds_data(path))
        if (path, entry.id) in seen or not is_wanted:
            continue
        seen.add((path, entry.id))
        if entry.encrypted:  # That says more than any name could.
            found = _ANY_VALUE.finditer(snapshot.text(path))
            yield from (v for m in found for v in values_in(m[1] or m[2] or m[3], Hint.PASSWORD))
        if (stored := side.store.get(_STORED, path, entry.id)) is not None:
            yield from stored
        elif not is_code:
            unread.append(path)
    for path, pieces in texts(snapshot.tree, unread):
        values = set[str]().union(*(data_files.secret_values(path, p) for p in _parts(pieces)))
        side.store.put(_STORED, path, snapshot.tree[path].id, answer=sorted(values))
        yield from values


def _parts(pieces: Iterator[str]) -> Iterator[str]:
    """A file as a whole, or in runs of lines if it is too large for that."""
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > MAX_FILE_BYTES:
            cut = text.rfind("\n") + 1 or len(text)
            yield text[:cut]
            text = text[cut:]
    yield text.replace("\r\n", "\n")


class _Vocabulary:
    """The words that name the project's files and code.

    Where the password is the project's name, to hide it would hide half of every message.
    """

    def __init__(self, side: Side) -> None:
        self._side = side
        self._answers: dict[str, bool] = {}

    def holds(self, value: str) -> bool:
        if value not in self._answers:
            self._answers[value] = bool(_PLAIN_NAME.fullmatch(value)) and (
                value.lower() in self._path_words or self._is_identifier(value)
            )
        return self._answers[value]

    @cached_property
    def _path_words(self) -> set[str]:
        files = self._side.snapshot.tree
        names = {*map(paths.name, files), *map(paths.name, self._side.snapshot.folders)}
        stems = {name.lower().partition(".")[0] for name in names}
        return stems | {word for stem in stems for word in re.split("[_-]", stem)}

    def _is_identifier(self, value: str) -> bool:
        modules = map(self._side.index.module, self._side.snapshot.sources)
        return any(value in module.text and value in module.fact(_names) for module in modules)


def _names(module: Module) -> frozenset[str]:
    """Identifiers, and the words in them."""
    names = set(re.findall(r"\w+", _STRING_OR_COMMENT.sub(" ", module.text)))
    return frozenset(names.union(*(name.split("_") for name in names)))
