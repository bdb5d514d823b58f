"""A tree in the form in which it travels into a sandbox."""

from collections.abc import Collection
from dataclasses import replace

from diffproof.git import tree
from diffproof.git.relevance import SUBMODULE
from diffproof.git.texts import texts
from diffproof.git.tree import Tree
from diffproof.key_formats import PlacedKey, placed_keys
from diffproof.source.data_files import holds_data


def portable(files: Tree, changed: Collection[str] | None = None) -> Tree:
    """With the content that the checks read, since there is no git inside.

    Any other file goes along only if it holds a key, and is among `changed` if those are given.
    """
    read = {p for p, e in files.items() if e.mode != SUBMODULE and tree.may_be_read(p, e.mode)}
    searched = (path for path in files if changed is None or path in changed)
    keys = {path: list(placed_keys(pieces)) for path, pieces in texts(files, searched)}
    data = (path for path, entry in files.items() if entry.mode != SUBMODULE and holds_data(path))
    contents = tree.read(files, {*read, *data, *(path for path in keys if keys[path])})
    for path in files.keys() - contents.keys():
        stand_in = _only_keys(keys.get(path, []))
        contents[path] = stand_in.ljust(tree.MAX_FILE_BYTES + 1) if path in read else stand_in
    return {path: replace(entry, store=contents[path]) for path, entry in files.items()}


def _only_keys(keys: list[PlacedKey]) -> bytes:
    """For a file that is too large to carry: blank, but for each key on its line."""
    pieces: list[str] = []
    line = 1
    for key in keys:
        is_first_on_line = key.line > line or not pieces
        indent = len(key.lead or "") if is_first_on_line else 1
        pieces.append("\n" * (key.line - line) + " " * indent + key.text)
        line = key.line + key.text.count("\n")
    return "".join(pieces).encode(errors="replace")
