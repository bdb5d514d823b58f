"""A tree in the form in which it travels into a sandbox."""

from dataclasses import replace

from diffproof.git import tree
from diffproof.git.relevance import SUBMODULE
from diffproof.git.tree import Tree


def portable(files: Tree) -> Tree:
    """With the content that the checks read, since there is no git inside."""
    read = [
        p
        for p, one in files.items()
        if one.mode != SUBMODULE
        and (tree.may_be_read(p, one.mode) or p.endswith((".json", ".jsonc", ".json5")))
    ]
    contents = tree.read(files, read)
    too_large = dict.fromkeys(set(read) - contents.keys(), bytes(tree.MAX_FILE_BYTES + 1))
    contents |= too_large
    return {path: replace(one, store=contents.get(path, b"")) for path, one in files.items()}
