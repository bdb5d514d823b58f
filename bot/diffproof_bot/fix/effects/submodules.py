"""Who may read a submodule from its package, on which any file's import of it binds it."""

import ast
import re
from collections.abc import Iterator

from diffproof.git import paths
from diffproof.semantic.imports import imports_of
from diffproof.semantic.index import External, Target
from diffproof.semantic.module import Module
from diffproof.semantic.resolver import Location
from diffproof.semantic.side import Side
from diffproof_bot.fix.effects.loading import stems_of
from diffproof_bot.fix.effects.readers import looks_at_its_names
from diffproof_bot.fix.effects.statements import is_standard

_SOURCE_OF_NAMES = re.compile(r"\bfrom +[\w.]+ +import +(?!\*)")
_FETCHES_A_MODULE = re.compile(r"\b(sys\.modules|import_module|__import__)\b")


def dotted_path(path: str) -> str:
    """A name for a module of the repository that is the same from whichever root it is imported."""
    return "." + paths.stem(path).replace("/", ".")


class Submodules:
    def __init__(self, side: Side) -> None:
        self._side = side

    def readers(self, dotted: str, edited: Module) -> Iterator[str]:
        """A file that imports only `xml` can use `xml.dom`, once another has loaded that."""
        package, _, name = dotted.rpartition(".")
        if not package or dotted == "os.path":
            return
        side, word, shown = self._side, package.rpartition(".")[2], dotted.removeprefix(".")
        own = f"{package[1:].replace('.', '/')}/__init__.py"
        if own in side.snapshot.python_files and looks_at_its_names(side.index.module(own)):
            yield f"{own} may look up `{name}`"
        for other in side.search.modules_with(word):
            if is_standard(package) and name not in other.text:
                continue
            is_named = re.search(rf"\b{re.escape(word)}\b", _SOURCE_OF_NAMES.sub("", other.text))
            if not is_named or self._imports(
                edited if other.path == edited.path else other, dotted
            ):
                continue
            if self._may_read(other, package, name):
                yield f"{other.path} may use `{shown}` without importing it"

    def _may_read(self, module: Module, package: str, name: str) -> bool:
        """By its name, or by handing the package to anything, as to `getattr`."""
        nodes, dotted = module.scopes.around, f"{package}.{name}"
        owners = {n.value for n in nodes if isinstance(n, ast.Attribute) and n.attr != "__dict__"}
        fetches = not is_standard(package) and _FETCHES_A_MODULE.search(module.text)
        for node in nodes:
            match node:
                case ast.Constant(str(text)) if fetches and (text := text.strip(".")):
                    if any(f".{each}".endswith(f".{text}") for each in (package, dotted)):
                        return True
                case ast.Name(last) | ast.Attribute(attr=last) if (
                    last == name or node not in owners
                ):
                    is_imported = isinstance(node, ast.Name) and nodes[node].lookup(last)
                    meant = _dotted(self._side.index.resolve(module.path, node))
                    is_handed = node not in owners and not is_standard(package)
                    if (dotted in meant and not is_imported) or (package in meant and is_handed):
                        return True
                case _:
                    pass
        return False

    def _imports(self, module: Module, dotted: str) -> bool:
        for imported in (found.imported for found in imports_of(module) if not found.typing_only):
            source = self._side.index.finder.find(module.path, imported)
            names = _dotted([source or External(imported.module)])
            if any(f"{name}.{imported.member}.".startswith(f"{dotted}.") for name in names):
                return True
        return False


def _dotted(targets: list[Target]) -> set[str]:
    own = (stem for t in targets if isinstance(t, Location) for stem in stems_of(t))
    return {*map(dotted_path, own), *(t.name for t in targets if isinstance(t, External))}
