"""A tree in the form in which it travels into a sandbox."""

from collections.abc import Collection
from dataclasses import replace

from diffproof.git import paths, tree
from diffproof.git.relevance import SUBMODULE
from diffproof.git.texts import texts
from diffproof.git.tree import Tree
from diffproof.key_formats import PlacedKey, placed_keys
from diffproof.source.data_files import holds_data, secret_values

_JSON = (".json", ".jsonc", ".json5")


def portable(files: Tree, changed: Collection[str] | None = None) -> Tree:
    """With the content that the checks read, since there is no git inside.

    Any other file goes along only if it holds a value to mask, or a key. Keys are looked for in
    the `changed` files, or else in all.
    """
    read = {p for p, e in files.items() if e.mode != SUBMODULE and tree.may_be_read(p, e.mode)}
    # Pyright's settings may extend these.
    extended = {p for p, e in files.items() if e.mode != SUBMODULE and p.endswith(_JSON)}
    # The manual tells which names are public.
    extended |= {p for p, e in files.items() if e.mode != SUBMODULE and paths.is_documentation(p)}
    data = texts(files, filter(holds_data, sorted(files.keys() - read - extended)))
    telling = {path for path, pieces in data if any(secret_values(path, text) for text in pieces)}
    searched = (path for path in files if changed is None or path in changed)
    keys = {path: list(placed_keys(pieces)) for path, pieces in texts(files, searched)}
    contents = tree.read(files, {*read, *extended, *telling, *filter(keys.get, keys)})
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
