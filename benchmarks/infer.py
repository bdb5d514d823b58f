"""Strip a package's signatures, run `diffproof infer --write`, and compare with what was there.

The checkout is only read. Its other files, its imports and its annotated variables stay in the
copy, and are evidence that code which never had types would not give. Each original annotation is:

  equal         the same but for quotes, aliases, `Optional`, `List` and the order of unions
  narrower      a subtype of the original; on a parameter, that refuses calls its authors allow
  wider         a supertype of the original; on a return, that promises less than they do
  contradicts   neither, as far as this script can tell
  not proposed

Classes are compared by their last name, and their arguments as if covariant. Subtypes follow the
package's own bases and protocols, and the standard library's; a relation that only a third party
knows counts as a contradiction. Type variables equal one another, and are otherwise like `Any`,
which is wider than everything. A subclass with no arguments, such as a bare `list`, is taken to fit
any `Iterable[X]`. `self`, `cls` and overloaded functions are not counted.
"""

import argparse
import ast
import builtins
import collections
import collections.abc
import io
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time
import tokenize
import typing
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import libcst

from diffproof.semantic.scopes import Scopes, parameters
from diffproof.semantic.syntax_tree import Function, last_name, statements

GRADES = ("equal", "narrower", "wider", "contradicts", "not proposed")
_STANDARD = {
    name: value
    for module in (typing, pathlib, io, collections, collections.abc, builtins)
    for name, value in vars(module).items()
    if isinstance(value, type)
}
_RENAMED = {
    **{name.title(): name for name in ("dict", "list", "set", "tuple", "type", "deque")},
    "AbstractSet": "Set",
    "DefaultDict": "defaultdict",
    "FrozenSet": "frozenset",
    "NoReturn": "Never",
    "Text": "str",
}
# What type checkers accept although no class inherits it.
_PROMOTIONS = {
    "int": ["float"],
    "float": ["complex"],
    "TypeGuard": ["bool"],
    "TypeIs": ["bool"],
    "LiteralString": ["str"],
    "TypedDict": ["dict"],
    "NamedTuple": ["tuple"],
    "Path": ["PathLike"],
    **{name: ["TextIO"] for name in ("StringIO", "TextIOWrapper")},
    **{name: ["BinaryIO"] for name in ("BytesIO", "BufferedReader", "BufferedWriter")},
}


@dataclass(frozen=True)
class Member:
    name: str
    arguments: "tuple[Type, ...]" = ()
    literal: str = ""


Type = frozenset[Member]
"""A union."""
ANY, VARIABLE, MORE = (frozenset([Member(name)]) for name in ("Any", "TypeVar", "..."))


@dataclass(frozen=True)
class Slot:
    path: str
    function: str
    occurrence: int
    """A property's getter and setter have one name."""
    parameter: str


@dataclass(frozen=True)
class Annotation:
    text: str
    type: Type


class _Strip(libcst.CSTTransformer):
    def leave_Param(self, original_node: libcst.Param, updated_node: libcst.Param) -> libcst.Param:
        if updated_node.annotation is None:
            return updated_node
        return updated_node.with_changes(annotation=None, equal=libcst.MaybeSentinel.DEFAULT)

    def leave_FunctionDef(
        self, original_node: libcst.FunctionDef, updated_node: libcst.FunctionDef
    ) -> libcst.FunctionDef | libcst.RemovalSentinel:
        if any(_is_overload(one.decorator) for one in updated_node.decorators):
            return libcst.RemoveFromParent()  # Nothing but annotations.
        return updated_node.with_changes(returns=None, type_parameters=None)


def _is_overload(decorator: libcst.BaseExpression) -> bool:
    name = decorator.attr if isinstance(decorator, libcst.Attribute) else decorator
    return isinstance(name, libcst.Name) and name.value == "overload"


def strip(source: bytes) -> bytes:
    return libcst.parse_module(source).visit(_Strip()).bytes


class Package:
    """The annotations in a folder, and what its names stand for."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Scopes] = {}
        self._values: dict[str, dict[str, ast.expr]] = collections.defaultdict(dict)
        self._bases: dict[str, list[str]] = collections.defaultdict(list)
        self._members: dict[str, set[str]] = collections.defaultdict(set)
        for file in sorted(folder.rglob("*.py")):
            with tokenize.open(file) as source:
                scopes = Scopes(ast.parse(source.read()))
            path = file.relative_to(folder).as_posix()
            self._files[path] = scopes
            for name, bindings in scopes.module.bindings.items():
                if bindings[0].value is not None:
                    self._values[name][path] = bindings[0].value
            for node, scope in scopes.opened_by.items():
                if isinstance(node, ast.ClassDef):
                    bases = (b.value if isinstance(b, ast.Subscript) else b for b in node.bases)
                    self._bases[node.name] += [self._name(path, base) for base in bases]
                    self._members[node.name] |= {*scope.bindings, *scope.instance_attributes}

    def annotations(self) -> Iterator[tuple[Slot, Annotation]]:
        for path, scopes in self._files.items():
            functions = [n for n in statements(scopes.module.node) if isinstance(n, Function)]
            names = {node: scopes.opened_by[node].qualified_name for node in functions}
            overloaded = {
                names[node]
                for node in functions
                if "overload" in map(last_name, node.decorator_list)
            }
            seen: Counter[str] = Counter()
            for node in (node for node in functions if names[node] not in overloaded):
                seen[names[node]] += 1
                owner = names[node].split(".")[-2:][0]
                given = {one.arg: one.annotation for one in parameters(node.args)}
                for name, value in {**given, "return": node.returns}.items():
                    if value is not None and name not in ("self", "cls"):
                        found = Annotation(ast.unparse(value), self._type(path, value, owner))
                        yield Slot(path, names[node], seen[names[node]], name), found

    def grade(self, original: Type, proposed: Type) -> str:
        if original == proposed:
            return "equal"
        if self._fits(proposed, original):
            return "narrower"
        return "wider" if self._fits(original, proposed) else "contradicts"

    def _name(self, path: str, node: ast.expr) -> str:
        name = last_name(node)
        bindings = self._files[path].module.bindings.get(name, [])
        if isinstance(node, ast.Name) and bindings and bindings[0].imported:
            name = bindings[0].imported.member or name
            if bindings[0].imported.module == "collections.abc":
                return name
            if bindings[0].imported.module == "typing":
                return _RENAMED.get(name, name)
        return name if name in self._members else _RENAMED.get(name, name)

    def _type(self, path: str, node: ast.expr, owner: str, aliases: tuple[str, ...] = ()) -> Type:
        def inner(part: ast.expr) -> Type:
            return self._type(path, part, owner, aliases)

        match node:
            case ast.Constant(str(text)):
                return inner(ast.parse(f"({text})", mode="eval").body)
            case ast.Constant(value):
                return MORE if value is ... else frozenset([Member(str(value))])
            case ast.BinOp(left, ast.BitOr(), right):
                return inner(left) | inner(right)
            case ast.Subscript(origin, index):
                parts = index.elts if isinstance(index, ast.Tuple) else [index]
                name = self._name(path, origin)
                if name == "Literal":
                    return frozenset(map(_literal, parts))
                if name in ("Annotated", "Final"):
                    return inner(parts[0])
                arguments = tuple(map(inner, parts))
                if name in ("Optional", "Union"):
                    none = [Member("None")] if name == "Optional" else []
                    return frozenset(none).union(*arguments)
                is_bare = all(one in (ANY, MORE) for one in arguments)
                return frozenset([Member(name, () if is_bare else arguments)])
            case ast.List(parts):
                return frozenset([Member("[]", tuple(map(inner, parts)))])
            case _:
                return self._named(path, self._name(path, node), owner, aliases)

    def _named(self, path: str, name: str, owner: str, aliases: tuple[str, ...]) -> Type:
        values = self._values.get(name, {})
        if values and name not in aliases and (path in values or name not in self._members):
            home = path if path in values else next(iter(values))
            value = values[home]
            if isinstance(value, ast.Call):
                if last_name(value.func) == "TypeVar":
                    return VARIABLE
            elif not isinstance(value, ast.Constant) or isinstance(value.value, str):
                return self._type(home, value, owner, (*aliases, name))
        return frozenset([Member(owner if name == "Self" else name)])

    def _fits(self, narrow: Type, wide: Type) -> bool:
        return all(any(self._member_fits(one, other) for other in wide) for one in narrow)

    def _member_fits(self, narrow: Member, wide: Member) -> bool:
        if wide.name in ("Any", "TypeVar", "object") or narrow.name == "Never" or narrow == wide:
            return True
        if wide.literal or not self._inherits(narrow.name, wide.name):
            return False
        if not wide.arguments:
            return True
        element = {"str": "str", "bytes": "int"}.get(narrow.name)
        given = (frozenset([Member(element)]),) if element else narrow.arguments
        wanted = wide.arguments
        if not given:
            return narrow.name != wide.name
        if narrow.name == "tuple" and (wide.name != "tuple" or MORE in wanted):
            return all(self._fits(one, wanted[0]) for one in given if one != MORE)
        if narrow.name == wide.name == "tuple" and len(given) != len(wanted):
            return False
        return all(self._fits(one, other) for one, other in zip(given, wanted, strict=False))

    def _inherits(self, name: str, base: str) -> bool:
        lineage = [name]
        for one in lineage:
            parents = [*self._bases.get(one, []), *_PROMOTIONS.get(one, [])]
            if one in _STANDARD and one not in self._members:
                parents += [above.__name__ for above in _STANDARD[one].__mro__]
            lineage += [parent for parent in dict.fromkeys(parents) if parent not in lineage]
        members = {member for one in lineage for member in self._members.get(one, ())}
        if "Protocol" in self._bases.get(base, []):
            return self._members[base] <= members
        if base in lineage or base in self._members or not hasattr(collections.abc, base):
            return base in lineage
        standard = [_STANDARD[n] for n in lineage if n in _STANDARD and n not in self._members]
        look_alike = type(name, (), dict.fromkeys(filter(_is_method_of_abc, members), print))
        return any(issubclass(one, _STANDARD[base]) for one in [*standard, look_alike])


def _is_method_of_abc(name: str) -> bool:
    return name.strip("_") in ("aiter", "anext", "await", "call", "contains", "iter", "len", "next")


def _literal(node: ast.expr) -> Member:
    if not isinstance(node, ast.Constant):
        owner = last_name(node.value) if isinstance(node, ast.Attribute) else "int"
        return Member(owner, literal=ast.unparse(node))
    if node.value is None:
        return Member("None")
    return Member(type(node.value).__name__, literal=repr(node.value))


def infer_stripped(checkout: Path, package: str, python: Path | None) -> dict[Slot, Annotation]:
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary, checkout.name)
        skipped = shutil.ignore_patterns(".git", ".venv", "venv", ".tox", "__pycache__")
        shutil.copytree(checkout, copy, symlinks=True, ignore=skipped)
        for file in (copy / package).rglob("*.py"):
            if not file.is_symlink():
                file.write_bytes(strip(file.read_bytes()))
        command = [sys.executable, "-m", "diffproof", "infer", "--write", package]
        command += [f"--python={python}"] if python else []
        variables = os.environ | {"DIFFPROOF_CACHE_DIR": str(Path(temporary, ".cache"))}
        started = time.monotonic()
        if subprocess.run(command, cwd=copy, env=variables, check=False).returncode:
            sys.exit("diffproof infer failed.")
        print(f"diffproof infer took {time.monotonic() - started:.0f} s.")
        return dict(Package(copy / package).annotations())


def report(original: Package, proposed: dict[Slot, Annotation], *, show: bool) -> None:
    rows: dict[str, Counter[str]] = {
        name: Counter() for name in ("all", "parameters", "returns of None", "other returns")
    }
    for slot, old in original.annotations():
        new = proposed.get(slot)
        grade = original.grade(old.type, new.type) if new else "not proposed"
        returns = "returns of None" if old.text == "None" else "other returns"
        for row in ("all", returns if slot.parameter == "return" else "parameters"):
            rows[row][grade] += 1
        if show and new and grade == "contradicts":
            print(f"{slot.path} {slot.function} {slot.parameter}: {new.text}, was {old.text}")
    print(f"{'':16}{'count':>6}" + "".join(f"{grade:>14}" for grade in GRADES))
    for name, counts in rows.items():
        shares = "".join(f"{counts[grade] / (counts.total() or 1):14.1%}" for grade in GRADES)
        print(f"{name:16}{counts.total():6}{shares}")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("checkout", metavar="CHECKOUT", type=Path)
    parser.add_argument("package", metavar="PACKAGE", help="a folder in it, such as src/flask")
    parser.add_argument("--python", type=Path, help="by default the checkout's .venv")
    parser.add_argument("--show", action="store_true", help="list the contradictions")
    arguments = parser.parse_args()
    checkout: Path = arguments.checkout.resolve()
    folder = (checkout / arguments.package).resolve()
    if not folder.is_dir() or not folder.is_relative_to(checkout):
        parser.error(f"{arguments.package} is not a folder in {checkout}")
    python: Path | None = arguments.python or next(checkout.glob(".venv"), None)
    package = str(folder.relative_to(checkout))
    proposed = infer_stripped(checkout, package, python and python.absolute())
    report(Package(folder), proposed, show=arguments.show)


if __name__ == "__main__":
    main()
