"""From a module to its outline. Where in doubt, a part holds too much."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from diffproof.semantic.module import Module
from diffproof.semantic.outline import flow
from diffproof.semantic.outline.drafts import Drafts, qualified
from diffproof.semantic.outline.functions import Functions, type_parameters
from diffproof.semantic.outline.imports import Imports
from diffproof.semantic.outline.model import (
    CONSTRUCTORS,
    FIELDS,
    FLOW,
    RESULT,
    UNREADABLE,
    ClassOutline,
    Outline,
)
from diffproof.semantic.outline.slices import is_inferred, starts_container, targets_of
from diffproof.semantic.outline.words import Source, attributes_in, names_in
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, header, last_name, statements
from diffproof.store import digest

# These set a type checker's options for the file, or have mypy pass over it.
_DIRECTIVE = re.compile(r"(?m)^\s*#\s*(?:mypy:|pyright:(?!\s*ignore)|type:\s*ignore).*")
_AS_A_SCRIPT = re.compile(r"if __name__ == .__main__.:[^\n]* # body\n")
_SOUNDS_FINAL = re.compile(r"(?i)exit|abort|fail|skip|raise|never|die")


def read_outline(module: Module) -> Outline:
    if module.tree is None:
        return UNREADABLE
    try:
        return _Reader(module, module.tree).outline()
    except RecursionError:
        return UNREADABLE


class _Reader:
    def __init__(self, module: Module, tree: ast.Module) -> None:
        self._module = module
        self._tree = tree
        self._statements = list(statements(tree))
        definitions = [one for one in self._statements if isinstance(one, Definition)]
        self._source = Source(module.lines, [tree, *definitions])
        self._definitions = definitions
        self._drafts = Drafts()
        self._importing = Imports(self._drafts)
        self._rebound = _bound_anywhere(self._statements)
        self._functions = Functions(self._source, self._drafts, self._rebound)
        self._stops = flow.Chain(self._drafts, "#")
        """The statements that may hide every later definition."""
        self._calls: dict[str, flow.Chain] = {}
        """By owner, those that may only change what later variables are inferred to be."""
        self._classes: dict[str, list[ast.ClassDef]] = defaultdict(list)
        self._variables: set[str] = {"__all__"}
        self._containers: set[str] = set()

    def outline(self) -> Outline:
        self._block(self._tree.body, "", "")
        for node in self._statements:
            if isinstance(node, ast.Import | ast.ImportFrom) and node not in self._importing.seen:
                self._importing.read(node, "", None)
        self._functions.add_attributes()
        self._importing.add_submodules(self._module.path)
        text = self._source.lines(1, len(self._module.lines))
        if directives := _DIRECTIVE.findall(text):
            self._drafts.add_reach(FLOW, 1, directives)
        classes = [one for one in self._definitions if isinstance(one, ast.ClassDef)]
        merging = (self._bases(one) for one in classes if len(one.bases) > 1)
        return Outline(
            parts=self._drafts.parts(),
            classes={name: self._class_outline(name) for name in self._classes},
            imports={name: list(found) for name, found in self._drafts.imports.items()},
            loads=list(self._importing.loads),
            stars=self._drafts.stars,
            starred=sorted(names_in(text)) if self._drafts.stars else (),
            merged=self._drafts.names_of_module("\n".join(merging)),
            attributes=sorted(attributes_in(text) | self._overrides(classes)),
        )

    def _block(self, block: Sequence[ast.stmt], owner: str, guards: str) -> None:
        for node in block:
            first, before = len(self._drafts.bound), self._stops.last
            if isinstance(node, Definition) and ":=" in (text := self._source.header(node)):
                for name in _captured(node):
                    self._drafts.bind(owner, name, node.lineno, guards, text, values=guards + text)
            if isinstance(node, Function):
                self._functions.read(node, owner, guards, before)
            elif isinstance(node, ast.ClassDef):
                self._class(node, owner, guards)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._importing.read(node, owner, guards)
            else:
                self._statement(node, owner, guards)
            # A later statement of the same branch or loop may undo a binding too.
            for name in self._drafts.bound[first:]:
                self._drafts.add_reach(name, node.lineno, after=[self._stops.last])

    def _add_flow(self, node: ast.stmt, owner: str, text: str, names: list[str]) -> None:
        calls = self._calls.setdefault(owner, flow.Chain(self._drafts, qualified(owner, "#call")))
        values = text
        if owner:  # A class body sees its own members.
            values += f"\n{owner} " + " ".join(f".{name}" for name in names_in(text))
        for name in sorted(names_in(text)) if self._containers else ():
            if qualified(owner, name) in self._containers:
                self._drafts.add_reach(qualified(owner, name), node.lineno, text, values=values)
        if starts_container(node, self._source):
            self._containers.update(qualified(owner, name) for name in names)
        may_call = flow.calls(node, self._rebound)
        if flow.jumps(node) or (may_call and isinstance(node, ast.Expr)):
            self._stops.extend(node.lineno, text, values=values)
            return
        for name in names if is_inferred(node) else ():
            self._drafts.add_reach(qualified(owner, name), node.lineno, after=[calls.last])
        if may_call or not all(isinstance(target, ast.Name) for target in targets_of(node)):
            calls.extend(node.lineno, text, values=values)

    def _statement(self, node: ast.stmt, owner: str, guards: str) -> None:
        own = self._source.header(node)
        text = guards + own
        if not owner and self._exports(node, guards):
            return
        names = self._bound_by(node, owner, own)
        self._add_flow(node, owner, text, names)
        for name in names:
            self._drafts.bind(owner, name, node.lineno, text, values=text)
            self._variables.add(qualified(owner, name))
            if isinstance(node, ast.AnnAssign):
                self._drafts.declared.add(qualified(owner, name))
                if not (guards or is_inferred(node)):
                    self._drafts.surely_declared.add(qualified(owner, name))
            if owner and _may_be_a_field(self._classes[owner][-1], node, name):
                self._drafts.add(owner, FIELDS, node.lineno, text, values=text)
            elif owner and self._classes[owner][-1].bases and not name.startswith("_"):
                self._drafts.add(owner, FIELDS, node.lineno, name)  # Some base may make it an enum.
        if _may_stop_the_module(node, guards) or (not owner and "__all__" in own):
            self._drafts.add("", FLOW, node.lineno, text, values=text)
        for name in ("body", "orelse", "finalbody"):
            if inner := getattr(node, name, None):
                self._block(inner, owner, f"{text} # {name}\n")
        for number, arm in enumerate([*getattr(node, "handlers", ()), *getattr(node, "cases", ())]):
            caught = self._source.header(arm) if isinstance(arm, ast.ExceptHandler) else number
            if isinstance(arm, ast.ExceptHandler) and arm.name:
                self._drafts.bind(owner, arm.name, arm.lineno, text, caught, values=str(caught))
            first = len(self._drafts.bound)
            self._block(arm.body, owner, f"{text}\n{caught}\n")
            if isinstance(node, ast.Try | ast.TryStar):  # Only a body that can raise leads here.
                tried = digest(*map(self._source.whole, node.body))
                for name in self._drafts.bound[first:]:
                    self._drafts.add_reach(name, arm.body[0].lineno, tried)

    def _bound_by(self, node: ast.stmt, owner: str, text: str) -> list[str]:
        changed = targets_of(node)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed = [node.value.func] if isinstance(node.value.func, ast.Attribute) else []
        names = [
            root
            for target in changed
            if (root := _root(target))
            if isinstance(target, ast.Name) or qualified(owner, root) in self._variables
        ]
        if ":=" in text or isinstance(node, ast.Match) or type(node).__name__ == "TypeAlias":
            names += _captured(node)
        return names

    def _exports(self, node: ast.stmt, guards: str) -> bool:
        """Being listed in `__all__` is a fact about that name, and about no other."""
        match node:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                names = [one.value for one in items if isinstance(one, ast.Constant)]
            case _:
                return False
        if len(names) < len(items):
            return False
        self._drafts.add("", FLOW, node.lineno, guards, "__all__")
        self._drafts.add("", "__all__", node.lineno, type(node.value).__name__, bool(names), names)
        for name in names:
            self._drafts.add("", str(name), node.lineno, guards, "exported")
        return True

    def _class(self, node: ast.ClassDef, owner: str, guards: str) -> None:
        name, text = qualified(owner, node.name), self._source.header(node)
        others = [*node.decorator_list, *(one.value for one in node.keywords)]
        others += [one for one in node.bases if isinstance(one, ast.Call)]
        values = guards + "\n".join(map(self._source.of, others))
        self._drafts.bind(owner, node.name, node.lineno, guards, text, values=values, types=text)
        self._classes[name].append(node)
        self._block(node.body, name, "")

    def _bases(self, node: ast.ClassDef) -> str:
        return "\n".join(map(self._source.of, node.bases))

    def _class_outline(self, name: str) -> ClassOutline:
        bases = "\n".join(map(self._bases, self._classes[name]))
        members = [one for one in self._drafts.members[name] if not one.endswith(RESULT)]
        # Where variance is inferred, every member has a say in it.
        is_inferred = "infer_variance" in self._module.text and "[" in bases
        is_inferred = is_inferred or any(map(type_parameters, self._classes[name]))
        is_protocol = re.search(r"\bProtocol\b", self._drafts.unaliased(bases))
        demanded = members if is_protocol or is_inferred else self._functions.abstract[name]
        return ClassOutline(self._drafts.names_of_module(bases), members, demanded)

    def _overrides(self, classes: Iterable[ast.ClassDef]) -> set[str]:
        """The constructors of bases are reached through the bases' names."""
        found: set[str] = set()
        for node in (inner for one in classes for inner in statements(one)):
            if isinstance(node, Definition):
                found.add(node.name)
        for node in (inner for one in classes for inner in _outside_functions(one.body)):
            found.update(one.id for one in targets_of(node) if isinstance(one, ast.Name))
        return found.difference(CONSTRUCTORS)


def _captured(node: ast.stmt) -> list[str]:
    """The names that its expressions and patterns bind."""
    names: list[str] = []
    for inner in header(node) if isinstance(node, Definition) else ast.walk(node):
        match inner:
            case ast.Name(name, ast.Store()) | ast.MatchAs(_, str(name)):
                names.append(name)
            case ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
                names.append(name)
            case _:
                pass
    return names


def _bound_anywhere(nodes: Iterable[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, Function):
            names.update(parameter.arg for parameter in parameters(node.args))
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(alias.asname or alias.name for alias in node.names)
        else:
            names.update(target.id for target in targets_of(node) if isinstance(target, ast.Name))
    return names


def _root(target: ast.expr) -> str | None:
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None


def _outside_functions(block: Sequence[ast.stmt]) -> list[ast.stmt]:
    plain = [one for one in block if not isinstance(one, Definition)]
    return [inner for one in plain for inner in (one, *statements(one))]


def _may_be_a_field(owner: ast.ClassDef, node: ast.stmt, name: str) -> bool:
    if owner.decorator_list:
        return True
    is_enum = any(re.search("Enum|Flag|Choices", last_name(base)) for base in owner.bases)
    is_derived = bool(owner.bases or owner.keywords)
    return is_enum or (is_derived and (isinstance(node, ast.AnnAssign) or name.isupper()))


def _may_stop_the_module(node: ast.stmt, guards: str) -> bool:
    match node:
        case ast.Expr(ast.Call(callee)):
            is_guarded = guards and not _AS_A_SCRIPT.match(guards)
            return bool(is_guarded or _SOUNDS_FINAL.search(last_name(callee)))
        case _:
            return isinstance(node, ast.Raise | ast.Assert | ast.While)
