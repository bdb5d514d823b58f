"""The names that modules offer, and the ways in which a definition can be imported."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from diffproof.checks.integrity.api.dynamic_names import may_supply
from diffproof.git import paths
from diffproof.semantic.changes.definitions import CODE, Defined, aliases_by_name
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.imports import may_import_all
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import dotted_name, last_name

Name = tuple[str, str]
"""A module's path, and a name at its top level."""

_NEVER_MEANT = re.compile(r"(?i)logger|^(TypeVar|ParamSpec|TypeVarTuple)$")
_MAY_PASS_ON = re.compile(r"(?m)__all__|noqa(?!:)|F401|\b(\w+) as \1\b|^\w+ = [A-Za-z_][\w.]*$")


@dataclass
class Listing:
    """What `__all__` holds."""

    names: set[str] = field(default_factory=set[str])
    is_complete: bool = True


class Exports:
    def __init__(self, changes: Changes, side: Side) -> None:
        self._changes, self._side = changes, side
        self._under_way: set[object] = set()
        self.listing = cache(self._listing)
        self.offered = cache(self._offered)
        self._aliases, self._is_facade = cache(self._by_source), cache(self._only_passes_on)

    def members(self, path: str) -> dict[str, Defined]:
        module = self._changes.module(self._side, path)
        return module.members if module else {}

    def _offered(self, path: str) -> dict[str, bool]:
        """The public names, each with whether it is declared, as by `__all__` or a re-export."""
        if listing := self.listing(path):
            return dict.fromkeys(sorted(listing.names), True)
        if path in self._under_way:
            return {}
        self._under_way.add(path)
        found: dict[str, bool] = {}
        for source in filter(None, self._starred(path)) if self._is_facade(path) else ():
            found |= dict.fromkeys(self.offered(source), True)
        for name, member in self.members(path).items():
            if name.startswith("_") or name == CODE or not self._is_bound(member):
                continue
            if member.kind == "import":
                found |= {name: True} if self._is_passed_on(member) else {}
            elif member.kind != "variable" or _is_meant(member):
                found[name] = self._is_top(path)
        self._under_way.remove(path)
        return found

    def has(self, path: str, name: str) -> bool | None:
        """Whether the name can be imported from the module. None if that cannot be known."""
        module, members = self._side.index.module(path), self.members(path)
        if name in members and self._is_bound(members[name]):
            return True
        if module.tree is None or (path, name) in self._under_way:
            return None if module.tree is None else False
        self._under_way.add((path, name))
        verdicts = {self._is_starred(source, name) for source in self._starred(path)}
        self._under_way.remove((path, name))
        if True in verdicts:
            return True
        return None if None in verdicts or may_supply(module, members, name) else False

    def definition(self, path: str, name: str) -> Name:
        """Where imports and aliases lead. The name itself, if not to one place of ours."""
        index = self._side.index
        targets = index.resolve_in(path, index.scopes(path).module, name)
        found = {(t.path, t.binding.qualified_name) for t in targets if isinstance(t, Symbol)}
        is_plain = len(found) == 1 and all(
            isinstance(target, Symbol) and not target.binding.scope.parent for target in targets
        )
        return found.pop() if is_plain else (path, name)

    def spellings(self, definition: Name, known: Iterable[Name]) -> list[Name]:
        """It, and every name that passes it on."""
        found = list(dict.fromkeys([definition, *known]))
        for path, name in found:
            self._changes.runner.checkpoint()
            for other in dict.fromkeys(self._passing_on(path, name)):
                if other not in found and self.definition(*other) == definition:
                    found.append(other)
        return found

    def _by_source(self, path: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, member in self.members(path).items():
            for source in _sources(member):
                found.setdefault(source, []).append(name)
        return found

    def _passing_on(self, path: str, name: str) -> Iterator[Name]:
        search = self._side.search
        for module in filter(lambda m: m.fact(_may_pass_on), search.modules_with(name)):
            yield from ((module.path, alias) for alias in self._aliases(module.path).get(name, ()))
        for module in search.modules_with(paths.name(paths.stem(path))):
            if module.fact(may_import_all) and path in self._starred(module.path):
                yield module.path, name

    def _listing(self, path: str) -> Listing | None:
        members = self.members(path)
        if "__all__" not in members or ("__all__", path) in self._under_way:
            return None
        self._under_way.add(("__all__", path))
        listing = Listing()
        for node in (*members["__all__"].nodes, *members[CODE].nodes):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "remove"), [value])):
                    listing.names.discard(getattr(value, "value", ""))
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__")), [value])):
                    self._gather(path, value, listing)
                case ast.Assign() | ast.AugAssign() | ast.AnnAssign() if node.value:
                    if node in members["__all__"].nodes:
                        self._gather(path, node.value, listing)
                case _:
                    listing.is_complete &= node not in members["__all__"].nodes
        # A decorator may add to it.
        functions = (n for m in members.values() if m.kind == "function" for n in m.nodes)
        if "__all__." in self._side.index.module(path).text:
            listing.is_complete &= not any("__all__" in ast.dump(node) for node in functions)
        self._under_way.remove(("__all__", path))
        return listing

    def _gather(self, path: str, node: ast.expr, listing: Listing) -> None:
        match node:
            case ast.Constant(str(name)):
                listing.names.add(name)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                for part in parts:
                    self._gather(path, part, listing)
            case ast.BinOp(left, ast.Add(), right):
                self._gather(path, ast.List([left, right]), listing)
            case ast.Starred(inner) | ast.Call(ast.Name("list" | "tuple" | "sorted"), [inner]):
                self._gather(path, inner, listing)
            case _:
                target, *more = self._side.index.resolve(path, node)
                is_other = isinstance(target, Symbol) and target.binding.name == "__all__"
                other = isinstance(target, Symbol) and is_other and self.listing(target.path)
                listing.names |= other.names if other else set()
                listing.is_complete &= bool(other and other.is_complete and not more)

    def _starred(self, path: str) -> list[str | None]:
        """The files from which it imports all. None for one that is not ours."""
        index = self._side.index
        stars = index.star_imports(path) if index.module(path).fact(may_import_all) else []
        return [(found := index.locate(path, star)) and found.file for star in stars]

    def _is_starred(self, source: str | None, name: str) -> bool | None:
        if source is None:
            return None
        if (listing := self.listing(source)) and name not in listing.names:
            return False if listing.is_complete else None
        return self.has(source, name)

    def _is_bound(self, member: Defined) -> bool:
        """When the module is imported."""
        if member.path.endswith(".pyi"):
            return True
        if member.name in member.module.fact(_deleted):
            return False
        return any(
            not (isinstance(node, ast.AnnAssign) and node.value is None)
            and not any(map(_is_skipped, guards))
            for node, guards in zip(member.nodes, member.guards, strict=True)
        )

    def _only_passes_on(self, path: str) -> bool:
        """A package, or a module that holds nothing but imports."""
        kinds = {member.kind for member in self.members(path).values()}
        return paths.name(path).startswith("__init__.") or kinds <= {"import", "code"}

    def _is_passed_on(self, member: Defined) -> bool:
        """Whether an import is there for the module's users, and not for its own code."""
        node, module, path = member.nodes[0], member.module, member.path
        if not isinstance(node, ast.ImportFrom):
            return False
        alias = module.derived(aliases_by_name, node)[member.name][0]
        source = self._side.index.locate(path, Imported(node.module or "", node.level))
        if alias.asname == alias.name:
            return True
        if not source and (node.module or "").partition(".")[0] in sys.stdlib_module_names:
            return False
        is_used = member.name in module.fact(_names_read)
        if not (source and self._is_facade(path)):
            is_excused = any(module.has_noqa(n.lineno, ["F401"]) for n in (node, alias))
            return is_excused and not is_used and bool(source or self._is_facade(path))
        is_from_below = paths.is_within(source.file or "", paths.stem(path))
        return not is_used or (is_from_below and self._is_top(path))

    def _is_top(self, path: str) -> bool:
        """The `__init__.py` of a top-level package, where a name stands only to be found."""
        is_package = paths.name(path).startswith("__init__.")
        return is_package and "." not in self._side.import_path.module_name(path)


def _may_pass_on(module: Module) -> bool:
    is_package = paths.name(module.path).startswith("__init__.")
    defines = re.search(r"(?m)^(def|class|async) ", module.text)
    is_candidate = is_package or not defines or bool(_MAY_PASS_ON.search(module.text))
    return is_candidate and not paths.is_test(module.path)


def _deleted(module: Module) -> set[str]:
    listed = ",".join(re.findall(r"(?m)^del ([^#\n]*)", module.text))
    return {name.strip(" ()") for name in listed.split(",")}


def _names_read(module: Module) -> set[str]:
    """In quoted annotations too."""
    nodes = list(module.scopes.around)
    quoted = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
    return {node.id for node in nodes if isinstance(node, ast.Name)}.union(quoted)


def _sources(member: Defined) -> Iterator[str]:
    """The names that an import or an alias takes its value from."""
    for node in member.nodes:
        if isinstance(node, ast.ImportFrom) and member.name != CODE:
            aliases = member.module.derived(aliases_by_name, node).get(member.name, ())
            yield from (alias.name for alias in aliases)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            yield last_name(node.value)


def _is_skipped(guard: tuple[ast.AST, str]) -> bool:
    node, block = guard
    if not (isinstance(node, ast.If) and block == "body"):
        return False
    is_main = isinstance(node.test, ast.Compare) and dotted_name(node.test.left) == "__name__"
    return is_main or last_name(node.test) == "TYPE_CHECKING"


def _is_meant(variable: Defined) -> bool:
    """Not a logger, a type variable or what a loop leaves behind."""
    node, guards = variable.nodes[0], variable.guards[0]
    if not isinstance(node, ast.Assign | ast.AnnAssign) and type(node).__name__ != "TypeAlias":
        return False
    value = getattr(node, "value", None)
    called = last_name(value.func) if isinstance(value, ast.Call) else ""
    is_passing = any(isinstance(around, ast.For | ast.While | ast.With) for around, _ in guards)
    return not (is_passing or _NEVER_MEANT.search(called))
