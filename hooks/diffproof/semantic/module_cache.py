"""Modules by content, so that all sides of a change, and later runs, read each only once."""

from diffproof.git.snapshot import Snapshot
from diffproof.semantic.module import Module
from diffproof.semantic.search import Concordance

# A tree with its scopes takes about 70 bytes for each character.
_MOST_PARSED_CHARACTERS = 3_000_000


class ModuleCache:
    def __init__(self) -> None:
        self._modules: dict[tuple[str, str], Module] = {}
        self.concordance = Concordance()

    def module(self, snapshot: Snapshot, path: str) -> Module:
        if (entry := snapshot.tree.get(path)) is None:
            return Module(path, "")
        key = path, entry.id
        return self._modules.get(key) or self._modules.setdefault(
            key, Module(path, snapshot.text(path))
        )

    def tidy(self, *snapshots: Snapshot) -> None:
        """Between runs: keep what these snapshots hold, and the trees that were used last."""
        held = {(path, entry.id) for one in snapshots for path, entry in one.tree.items()}
        self.concordance.remove([self._modules.pop(key) for key in self._modules.keys() - held])
        room = _MOST_PARSED_CHARACTERS
        parsed = (module for module in self._modules.values() if module.last_used)
        for module in sorted(parsed, key=lambda module: -module.last_used):
            room -= len(module.text)
            if room < 0:
                module.forget_tree()

    def close(self) -> None:
        self._modules, self.concordance = {}, Concordance()
