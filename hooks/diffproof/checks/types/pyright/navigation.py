"""Pyright's language server on the user's own files."""

from pathlib import Path

from diffproof.checks.types.navigation import Launch, Navigation
from diffproof.checks.types.pyright.checker import command, variables
from diffproof.checks.types.pyright.node import find_node
from diffproof.checks.types.pyright.server import LISTED


class PyrightNavigation(Navigation):
    ready_message = LISTED

    def launch(self, home: Path) -> Launch:
        assert self.environment and self.environments  # Or it would not have been chosen.
        node = find_node(self.environment, self.environments)
        python = self.environment.program("python") or self.environment.program("python3")
        analysis = {"extraPaths": [str(self.root / root) for root in self.search_roots]}
        chosen = {"analysis": analysis} | ({"pythonPath": str(python)} if python else {})
        return Launch(
            [*command(node, "langserver.index.js"), "--stdio"],
            variables() | {"PYRIGHT_TMPDIR": str(home)},
            settings={"python": chosen},
        )
