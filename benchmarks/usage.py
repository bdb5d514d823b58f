"""What a checkout defines, and which files mention each definition.

It goes by names alone and shares no code with diffproof, so that it cannot share a blind spot.
"""

import ast
import subprocess
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, eq=False)
class Module:
    path: str
    source: bytes
    tree: ast.Module

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.source.splitlines(keepends=True):
            starts.append(starts[-1] + len(line))
        return starts

    def start(self, node: ast.stmt | ast.expr | ast.arg) -> int:
        """An offset in bytes, which is what `ast` counts columns in."""
        return self._line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: ast.stmt | ast.expr | ast.arg) -> int:
        return self._line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)


@dataclass(frozen=True, eq=False)
class Definition:
    module: Module
    name: str
    node: ast.stmt
    owner: ast.ClassDef | None

    @property
    def label(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name

    @property
    def spelling(self) -> str:
        """The name by which other code reaches it."""
        return self.owner.name if self.owner and self.name == "__init__" else self.name


class Usage:
    def __init__(self, checkout: Path) -> None:
        self.definitions: list[Definition] = []
        self.calls: dict[str, list[tuple[str, ast.Call]]] = defaultdict(list)
        # By the last part of a module's name, and the name taken from it.
        self._importers: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._name_importers: dict[str, set[str]] = defaultdict(set)
        self._attribute_readers: dict[str, set[str]] = defaultdict(set)
        self._name_readers: dict[str, set[str]] = defaultdict(set)
        for module in _modules(checkout):
            self._define(module, module.tree.body, None)
            self._note_mentions(module)
        self._namesakes = Counter(
            one.spelling
            for one in self.definitions
            if one.name != "__init__" and not isinstance(one.node, ast.ImportFrom)
        )

    def users(self, definition: Definition) -> set[str]:
        """The other files that seem to use it."""
        name, path = definition.spelling, definition.module.path
        if definition.owner and definition.name != "__init__":
            return self.attribute_readers(name) - {path}
        home = Path(path).parent.name if path.endswith("__init__.py") else Path(path).stem
        starred = self._importers[home, "*"] & self._name_readers[name]
        if isinstance(definition.node, ast.ImportFrom):
            return (self._importers[home, name] | starred) - {path}
        return (self._name_importers[name] | self._attribute_readers[name] | starred) - {path}

    def attribute_readers(self, name: str) -> set[str]:
        return self._attribute_readers[name]

    def used_at_home(self, definition: Definition) -> bool:
        return any(path == definition.module.path for path, _ in self.calls[definition.spelling])

    def namesakes(self, definition: Definition) -> int:
        return max(1, self._namesakes[definition.spelling])

    def _define(self, module: Module, body: list[ast.stmt], owner: ast.ClassDef | None) -> None:
        for node in body:
            names: list[str] = []
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    names = [node.name]
                case ast.ClassDef():
                    names = [node.name]
                    self._define(module, node.body, node)
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(ast.Name(id=name)):
                    names = [name]
                case ast.ImportFrom() if node.module != "__future__":
                    names = [alias.asname or alias.name for alias in node.names]
                case ast.If() | ast.Try():
                    self._define(module, node.body + node.orelse, owner)
                case _:
                    pass
            self.definitions += [Definition(module, name, node, owner) for name in names]

    def _note_mentions(self, module: Module) -> None:
        for node in ast.walk(module.tree):
            match node:
                case ast.ImportFrom():
                    source = (node.module or "").rpartition(".")[2] or Path(module.path).parent.name
                    for alias in node.names:
                        self._importers[source, alias.name].add(module.path)
                        self._name_importers[alias.name].add(module.path)
                case ast.Attribute(attr=name):
                    self._attribute_readers[name].add(module.path)
                    if isinstance(node.value, ast.Name):
                        self._importers[node.value.id, name].add(module.path)
                case ast.Name(id=name):
                    self._name_readers[name].add(module.path)
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                    self.calls[name].append((module.path, node))
                case _:
                    pass


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.decode())
    except (SyntaxError, ValueError):
        return None


def _modules(checkout: Path) -> list[Module]:
    command = ["git", "ls-files", "-z", "*.py"]
    listing = subprocess.run(command, cwd=checkout, check=True, capture_output=True, text=True)
    paths = [path for path in listing.stdout.split("\0") if path]
    sources = {p: (checkout / p).read_bytes() for p in paths if not (checkout / p).is_symlink()}
    return [Module(p, source, tree) for p, source in sources.items() if (tree := parse(source))]
