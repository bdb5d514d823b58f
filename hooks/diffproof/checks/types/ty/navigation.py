"""Ty's language server on the user's own files."""

from pathlib import Path

from ty import find_ty_bin

from diffproof.checks.types.navigation import Launch, Navigation
from diffproof.checks.types.optional_checker import as_toml, variables
from diffproof.checks.types.ty.defaults import nearest_python


class TyNavigation(Navigation):
    def launch(self, home: Path) -> Launch:
        # As ty does by itself, prefer src/ to the folder above it.
        roots = (self.root / root for root in sorted(self.search_roots, key=lambda root: not root))
        found: dict[str, object] = {"root": [str(root) for root in roots if root.is_dir()]}
        if self.environment and self.environment.dedicated:
            found["python"] = str(self.environment.prefix)
            found["python-version"] = nearest_python(self.environment.version)
        # The project's own file could have it run uv, or leave files out of a rename.
        file = home / "ty.toml"
        settings = {"environment": found, "analysis": {"return-type-inference": "always"}}
        file.write_text(as_toml(settings), encoding="utf-8")
        options = {"configurationFile": str(file), "diagnosticMode": "off", "logLevel": "error"}
        return Launch([find_ty_bin(), "server"], variables(), options)
