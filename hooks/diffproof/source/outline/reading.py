"""From a module to its outline. Where in doubt, a part holds too much."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from diffproof.git import paths
from diffproof.source.module import Module
from diffproof.source.outline.model import (
    CONSTRUCTORS,
    FIELDS,
    FLOW,
    RESULT,
    UNREADABLE,
    ClassOutline,
    Outline,
    Part,
    Routine,
)
from diffproof.source.outline.slices import Slicer, sounds_final, targets_of
from diffproof.source.outline.words import Source, attributes_in, names_in
from diffproof.source.scopes import defaults, parameters
from diffproof.source.syntax_tree import Definition, Function, header, last_name, statements
from diffproof.store import digest

_CLASS_OBJECTS = re.compile(r"[Tt]ype\[([^\]]*)")
_NEEDS_ITS_VALUE = re.compile(r"Final|ClassVar")


@dataclass
class _Draft:
    line: int
    pieces: list[object] = field(default_factory=list[object])
    values: str = ""
    types: str = ""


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
        self._drafts: dict[str, _Draft] = {}
        self._members: dict[str, dict[str, None]] = defaultdict(dict)
        self._classes: dict[str, list[ast.ClassDef]] = defaultdict(list)
        self._demanded: dict[str, list[str]] = defaultdict(list)
        self._functions: dict[str, list[tuple[Function, Slicer]]] = defaultdict(list)
        self._times_bound: Counter[str] = Counter()
        self._variables: set[str] = {"__all__"}
        self._declared: set[str] = set()
        self._seen_imports: set[ast.stmt] = set()
        self._rest: list[str] = []
        self._imports: dict[str, dict[tuple[str, int, str | None], None]] = defaultdict(dict)
        self._loads: dict[tuple[str, int], None] = {}
        self._stars: list[tuple[str, int]] = []

    def outline(self) -> Outline:
        self._block(self._tree.body, "", "")
        for node in self._statements:
            if isinstance(node, ast.Import | ast.ImportFrom) and node not in self._seen_imports:
                self._import(node, "", None)
        for name, functions in self._functions.items():
            for function, slicer in functions:
                self._stores(name.rpartition(".")[0], function, slicer)
        self._submodules()
        text = self._source.lines(1, len(self._module.lines))
        classes = [one for one in self._definitions if isinstance(one, ast.ClassDef)]
        merging = (self._bases(one) for one in classes if len(one.bases) > 1)
        routines = {name: self._routine(found) for name, found in self._functions.items()}
        rest = "\n".join(self._rest)
        routines[""] = Routine(
            digest(rest), "", 0, False, (), self._global(rest), (), sorted(attributes_in(rest))
        )
        return Outline(
            parts={name: self._part(name, draft) for name, draft in self._drafts.items()},
            classes={name: self._class_outline(name) for name in self._classes},
            routines=routines,
            imports={name: list(found) for name, found in self._imports.items()},
            loads=list(self._loads),
            stars=self._stars,
            starred=sorted(names_in(text)) if self._stars else (),
            merged=self._global("\n".join(merging)),
            attributes=sorted(attributes_in(text) | self._overrides(classes)),
        )

    def _add(
        self, owner: str, name: str, line: int, *pieces: object, values: str = "", types: str = ""
    ) -> None:
        self._members[owner][name] = None
        draft = self._drafts.setdefault(_qualified(owner, name), _Draft(line))
        draft.pieces += pieces
        draft.values += f"\n{values}"
        draft.types += f"\n{types}"

    def _bind(
        self, owner: str, name: str, line: int, *pieces: object, values: str = "", types: str = ""
    ) -> None:
        # What a name means in a statement depends on how many of its bindings came before.
        order = [
            self._times_bound[one] + self._times_bound[f"{owner}.{one}"]
            for one in sorted(names_in(values))
            if one not in self._imports or self._times_bound[one] > 1
        ]
        self._add(owner, name, line, *pieces, order, values=values, types=types)
        self._times_bound[_qualified(owner, name)] += 1

    def _block(self, block: Sequence[ast.stmt], owner: str, guards: str) -> None:
        for node in block:
            if isinstance(node, Function):
                self._function(node, owner, guards)
            elif isinstance(node, ast.ClassDef):
                self._class(node, owner, guards)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node, owner, guards)
            else:
                self._statement(node, owner, guards)

    def _statement(self, node: ast.stmt, owner: str, guards: str) -> None:
        own = self._source.header(node)
        self._rest.append(own)
        text = guards + own
        if not owner and self._exports(node, guards):
            return
        for name in self._bound_by(node, owner, own):
            self._bind(owner, name, node.lineno, text, values=text)
            self._variables.add(_qualified(owner, name))
            if isinstance(node, ast.AnnAssign):
                self._declared.add(_qualified(owner, name))
            if owner and _may_be_a_field(self._classes[owner][-1], node, name):
                self._add(owner, FIELDS, node.lineno, text, values=text)
            elif owner and self._classes[owner][-1].bases and not name.startswith("_"):
                self._add(owner, FIELDS, node.lineno, name)  # Some base may make it an enum.
        if _may_stop_the_module(node, guards) or (not owner and "__all__" in own):
            self._add("", FLOW, node.lineno, text, values=text)
        for name in ("body", "orelse", "finalbody"):
            if inner := getattr(node, name, None):
                self._block(inner, owner, f"{text} # {name}\n")
        for number, arm in enumerate([*getattr(node, "handlers", ()), *getattr(node, "cases", ())]):
            caught = self._source.header(arm) if isinstance(arm, ast.ExceptHandler) else number
            self._block(arm.body, owner, f"{text}\n{caught}\n")

    def _bound_by(self, node: ast.stmt, owner: str, text: str) -> list[str]:
        changed = targets_of(node)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed = [node.value.func] if isinstance(node.value.func, ast.Attribute) else []
        names = [
            root
            for target in changed
            if (root := _root(target))
            if isinstance(target, ast.Name) or _qualified(owner, root) in self._variables
        ]
        if ":=" in text or isinstance(node, ast.Match) or type(node).__name__ == "TypeAlias":
            for inner in ast.walk(node):
                match inner:
                    case ast.Name(name, ast.Store()) | ast.MatchAs(_, str(name)):
                        names.append(name)
                    case ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
                        names.append(name)
                    case _:
                        pass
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
        self._add("", FLOW, node.lineno, guards, "__all__")
        self._add("", "__all__", node.lineno, type(node.value).__name__, bool(names), names)
        for name in names:
            self._add("", str(name), node.lineno, guards, "exported")
        return True

    def _import(self, node: ast.Import | ast.ImportFrom, owner: str, guards: str | None) -> None:
        """`guards` is None inside a function."""
        self._seen_imports.add(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                load = alias.name, 0
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                name, target = alias.asname or bound, (bound, 0, None)
            else:
                load = node.module or "", node.level
                name, target = alias.asname or alias.name, (*load, alias.name)
            self._loads[load] = None
            if name == "*" or load[0] == "__future__":
                self._stars += [load] if name == "*" else []
                replaced = sorted(+self._times_bound) if name == "*" else ()
                self._add("", FLOW, node.lineno, guards, target, replaced, values=guards or "")
                continue
            is_repeated = guards is None and target in self._imports[name]
            self._imports[name][target] = None
            if not is_repeated:
                piece = (owner, guards, load, target, alias.asname)
                self._add("", name, node.lineno, piece, values=guards or "")
                self._times_bound[name] += guards is not None
            if owner:
                self._add(owner, name, node.lineno, guards, load, target, values=name)

    def _submodules(self) -> None:
        """Importing a submodule makes it an attribute of its package."""
        if paths.name(self._module.path).startswith("__init__."):
            package = paths.name(paths.parent(self._module.path))
            for module, level in self._loads:
                names = ([package] * level + module.split("."))[:-1], module.split(".")
                for above, name in zip(names[0][::-1], names[1][::-1], strict=False):
                    if above == package and name:
                        self._add("", name, 1, "submodule")

    def _class(self, node: ast.ClassDef, owner: str, guards: str) -> None:
        name, text = _qualified(owner, node.name), self._source.header(node)
        others = [*node.decorator_list, *(one.value for one in node.keywords)]
        others += [one for one in node.bases if isinstance(one, ast.Call)]
        values = guards + "\n".join(map(self._source.of, others))
        self._bind(owner, node.name, node.lineno, guards, text, values=values, types=text)
        self._classes[name].append(node)
        self._rest.append(values + self._bases(node))
        self._block(node.body, name, "")

    def _unaliased(self, text: str) -> str:
        """With the names under which its words were imported."""
        targets = (one for name in names_in(text) for one in self._imports.get(name, ()))
        return " ".join([text, *(member or "" for _, _, member in targets)])

    def _bases(self, node: ast.ClassDef) -> str:
        return "\n".join(map(self._source.of, node.bases))

    def _class_outline(self, name: str) -> ClassOutline:
        bases = "\n".join(map(self._bases, self._classes[name]))
        members = [one for one in self._members[name] if not one.endswith(RESULT)]
        # Where variance is inferred, every member has a say in it.
        is_inferred = "infer_variance" in self._module.text and "[" in bases
        is_inferred = is_inferred or any(map(_type_parameters, self._classes[name]))
        is_protocol = re.search(r"\bProtocol\b", self._unaliased(bases))
        demanded = members if is_protocol or is_inferred else self._demanded[name]
        return ClassOutline(self._global(bases), members, demanded)

    def _function(self, node: Function, owner: str, guards: str) -> None:
        text = self._source.header(node)
        slicer = Slicer(self._source, node, is_method=bool(owner))
        self._functions[_qualified(owner, node.name)].append((node, slicer))
        decorators = "\n".join(map(self._source.of, node.decorator_list))
        self._rest.append(decorators)
        given = defaults(node.args)
        inferred = [given.get(one.arg) for one in parameters(node.args) if not one.annotation]
        values = [guards, decorators, *_CLASS_OBJECTS.findall(text)]
        values += map(self._source.of, filter(None, inferred))
        # A method with no real body counts as abstract, and `yield` changes what `async` means.
        is_hollow = len(node.body) < 3 and all(map(_is_filler, node.body))
        hollow = [type(one).__name__ for one in node.body[-1:] if is_hollow]
        traits = hollow, isinstance(node, ast.AsyncFunctionDef) and slicer.yields
        joined, types = "\n".join(values), self._annotations(node)
        self._bind(owner, node.name, node.lineno, guards, text, traits, values=joined, types=types)
        if decorators and "abstract" in self._unaliased(decorators):
            self._demanded[owner].append(node.name)
        if node.returns is None and node.name != "__init__" and (result := slicer.result()):
            self._add(owner, node.name + RESULT, node.lineno, result, values=result)
        if "global" in (whole := self._source.whole(node)):
            for inner in statements(node):
                for name in inner.names if isinstance(inner, ast.Global) else ():
                    self._add("", name, inner.lineno, whole, values=whole)

    def _annotations(self, node: Function) -> str:
        if "# type:" in (text := self._source.header(node)):
            return text
        taken = [*(one.annotation for one in parameters(node.args)), *_type_parameters(node)]
        # A class that a function takes is not one that it hands out.
        text = "\n".join(map(self._source.of, filter(None, taken))).replace("ype[", "ype [")
        return f"{text}\n{self._source.of(node.returns) if node.returns else ''}"

    def _stores(self, owner: str, function: Function, slicer: Slicer) -> None:
        stores = list(slicer.stores())
        for name, node, _ in stores:
            if isinstance(node, ast.AnnAssign):
                self._declared.add(f"{owner}.{name}")
        is_bare = any(not one.annotation for one in parameters(function.args)[1:])
        for name, node, number in stores:
            annotation = self._source.of(node.annotation) if isinstance(node, ast.AnnAssign) else ""
            if annotation and not _NEEDS_ITS_VALUE.search(annotation):
                objects = " ".join(_CLASS_OBJECTS.findall(annotation))
                self._add(owner, name, node.lineno, annotation, values=objects, types=annotation)
            elif f"{owner}.{name}" in self._declared and not annotation:
                if "assigned" not in self._drafts.get(f"{owner}.{name}", _Draft(0)).pieces:
                    self._add(owner, name, node.lineno, "assigned")
            else:
                text, taken = slicer.stored_value(name, node, number)
                values = text + " ".join(_CLASS_OBJECTS.findall(taken))
                if taken and is_bare:  # Such parameters get their types from the overridden method.
                    inherited = owner if function.name == "__init__" else f".{function.name}"
                    values += f"\n{taken}\n{inherited}"
                self._add(owner, name, node.lineno, text, taken, values=values, types=taken)

    def _overrides(self, classes: Iterable[ast.ClassDef]) -> set[str]:
        """The constructors of bases are reached through the bases' names."""
        found: set[str] = set()
        for node in (inner for one in classes for inner in statements(one)):
            if isinstance(node, Definition):
                found.add(node.name)
        for node in (inner for one in classes for inner in _outside_functions(one.body)):
            found.update(one.id for one in targets_of(node) if isinstance(one, ast.Name))
        return found.difference(CONSTRUCTORS)

    def _part(self, name: str, draft: _Draft) -> Part:
        text, owner = draft.values + draft.types, name.rpartition(".")[0]
        attributes = attributes_in(text)
        if owner and not name.endswith(RESULT):  # A class body sees its own members.
            named = names_in(text).difference(CONSTRUCTORS, [name.rpartition(".")[2]])
            attributes.update(one for one in named if self._times_bound[f"{owner}.{one}"])
        return Part(
            digest(draft.pieces),
            draft.line,
            self._global(draft.values),
            self._global(draft.types),
            sorted(attributes),
        )

    def _routine(self, found: Sequence[tuple[Function, Slicer]]) -> Routine:
        whole = "\n".join(self._source.whole(node) for node, _ in found)
        headers = "\n".join(self._source.header(node) for node, _ in found)
        values = [*_CLASS_OBJECTS.findall(headers)]
        for node, _ in found:
            values += map(self._source.of, (*node.decorator_list, *defaults(node.args).values()))
            values.append(self._source.lines(node.body[0].lineno, node.end_lineno or 0))
        shapes = [
            (slicer.yields, isinstance(n.body[-1], ast.Return | ast.Assign), _filler_at_end(n))
            for n, slicer in found
        ]
        return Routine(
            digest(whole),
            digest(headers, shapes),
            min(slicer.length for _, slicer in found),
            all(_is_annotated(node) for node, _ in found),
            [_decorator_name(one) for node, _ in found for one in node.decorator_list],
            self._global("\n".join(values)),
            self._global("\n".join(self._annotations(node) for node, _ in found)),
            sorted(attributes_in(whole)),
        )

    def _global(self, text: str) -> list[str]:
        names = names_in(text)
        return sorted(names if self._stars else names & self._members[""].keys())


def _qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


def _type_parameters(node: Definition) -> list[ast.expr]:
    return getattr(node, "type_params", [])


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
            return sounds_final(last_name(callee)) or bool(guards and "__main__" not in guards)
        case _:
            return isinstance(node, ast.Raise | ast.Assert)


def _is_filler(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise():
            return any(last_name(one) == "NotImplementedError" for one in header(node))
        case _:
            return False


def _filler_at_end(node: Function) -> str:
    last = node.body[-1]
    return type(last).__name__ if len(node.body) < 3 and _is_filler(last) else ""


def _is_annotated(node: Function) -> bool:
    named = (one.annotation or one.arg in ("self", "cls") for one in parameters(node.args))
    return node.returns is not None and all(named)


def _decorator_name(node: ast.expr) -> str:
    return last_name(node.func if isinstance(node, ast.Call) else node)
