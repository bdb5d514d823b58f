"""The names that a module's imports bind."""

import ast

from diffproof.git import paths
from diffproof.semantic.outline.drafts import Drafts, qualified
from diffproof.semantic.outline.model import FLOW


class Imports:
    def __init__(self, drafts: Drafts) -> None:
        self._drafts = drafts
        self.seen: set[ast.stmt] = set()
        self.loads: dict[tuple[str, int], None] = {}

    def read(self, node: ast.Import | ast.ImportFrom, owner: str, guards: str | None) -> None:
        """`guards` is None inside a function."""
        self.seen.add(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                load = alias.name, 0
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                name, target = alias.asname or bound, (bound, 0, None)
            else:
                load = node.module or "", node.level
                name, target = alias.asname or alias.name, (*load, alias.name)
            self.loads[load] = None
            if guards is not None:
                self._drafts.bound.append(FLOW if name == "*" else qualified(owner, name))
            if name == "*" or load[0] == "__future__":
                self._drafts.stars += [load] if name == "*" else []
                replaced = sorted(+self._drafts.times_bound) if name == "*" else ()
                self._drafts.add(
                    "", FLOW, node.lineno, guards, target, replaced, values=guards or ""
                )
                continue
            is_repeated = guards is None and target in self._drafts.imports[name]
            self._drafts.imports[name][target] = None
            if not is_repeated:
                piece = (owner, guards, load, target, alias.asname)
                self._drafts.add("", name, node.lineno, piece, values=guards or "")
                self._drafts.times_bound[name] += guards is not None
            if owner:
                self._drafts.add(owner, name, node.lineno, guards, load, target, values=name)

    def add_submodules(self, path: str) -> None:
        """Importing a submodule makes it an attribute of its package."""
        if paths.name(path).startswith("__init__."):
            package = paths.name(paths.parent(path))
            for module, level in self.loads:
                names = ([package] * level + module.split("."))[:-1], module.split(".")
                for above, name in zip(names[0][::-1], names[1][::-1], strict=False):
                    if above == package and name:
                        self._drafts.add("", name, 1, "submodule")
