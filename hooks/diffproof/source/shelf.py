"""Modules by content, so that all sides of a change, and later runs, read each only once."""

from diffproof.git.snapshot import Snapshot
from diffproof.source.module import Module

# A tree with its scopes takes about 70 bytes for each character.
_MOST_PARSED_CHARACTERS = 3_000_000


class Shelf:
    def __init__(self) -> None:
        self._modules: dict[tuple[str, str], Module] = {}

    def module(self, snapshot: Snapshot, path: str) -> Module:
        if path not in snapshot:
            return Module(path, "")
        key = path, snapshot.tree[path].id
        return self._modules.get(key) or self._modules.setdefault(
            key, Module(path, snapshot.text(path))
        )

    def tidy(self, *snapshots: Snapshot) -> None:
        """Between runs: keep what these snapshots hold, and the trees that were used last."""
        self._modules = {
            (path, blob): module
            for (path, blob), module in self._modules.items()
            if any(path in one.tree and one.tree[path].id == blob for one in snapshots)
        }
        room = _MOST_PARSED_CHARACTERS
        parsed = (module for module in self._modules.values() if module.last_used)
        for module in sorted(parsed, key=lambda module: -module.last_used):
            room -= len(module.text)
            if room < 0:
                module.forget_tree()

    def close(self) -> None:
        self._modules = {}
