"""Whether a new definition is an old one under another name, judged by what its body does."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name, statements

Names = Mapping[str, str]
"""The renames known so far, from old to new."""

_LEAST_FIELDS = 3
_NOT_WORDS = ("annotation", "returns", "type_comment", "ctx", "kind", "simple")


def is_same(old: ast.AST, new: ast.AST, names: Names) -> bool:
    """But for its docstring, its annotations, its own name and those of its variables."""
    if isinstance(old, ast.AnnAssign) and isinstance(new, ast.AnnAssign) and old.value is None:
        return _words(old.annotation, names) == _words(new.annotation, {}) and new.value is None
    return _words(old, names, numbered=True) == _words(new, {}, numbered=True)


def vocabulary(node: ast.AST, name: str, names: Names) -> frozenset[str]:
    """Equal for a definition and its successor, which rules out most pairs at little cost."""
    words = _words(node, {**names, name: "0"}, numbered=True)
    return frozenset(word for word in words if not word.lstrip("$()").isdigit())


def is_telling(node: ast.AST) -> bool:
    """Whether an equal definition is unlikely to be chance. No variable's value is."""
    if isinstance(node, ast.ClassDef):
        if any(last_name(base).endswith(("Error", "Exception", "Warning")) for base in node.bases):
            return False  # What it means is in its name.
        members = [member for member in node.body if not is_filler(member)]
        methods = [member for member in members if isinstance(member, Function)]
        parts = (part for method in methods for part in method.body)
        has_code = not all(_is_placeholder(part) or _only_stores(part) for part in parts)
        return has_code or len(members) - len(methods) >= _LEAST_FIELDS
    return isinstance(node, Function) and not all(map(_is_trivial, node.body))


def is_respelt(old: str, new: str) -> bool:
    """The same name in another case, made public or private, or with one more letter at its end."""
    shorter, longer = sorted((name.replace("_", "").lower() for name in (old, new)), key=len)
    return longer == shorter or (longer[:-1] == shorter and longer[-1].isalpha())


def reading(nodes: Iterable[ast.AST], names: Names) -> set[tuple[str, ...]]:
    """Each of the nodes as words."""
    return {tuple(_words(node, names)) for node in nodes}


def names_read(root: ast.AST) -> set[str]:
    """Variables and attributes alike."""
    named = (node for node in ast.walk(root) if isinstance(node, ast.Name | ast.Attribute))
    loads = (node for node in named if isinstance(node.ctx, ast.Load))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in loads}


def code_in(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes that say what it does, in source order."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not is_filler(node):
            yield node
            pending += [part for part in _parts(node) if isinstance(part, ast.AST)][::-1]


def _words(root: ast.AST, names: Names, *, numbered: bool = False) -> list[str]:
    """`numbered` puts numbers for the names of a function's variables."""
    local = _variables(root) if numbered else set[str]()
    aliases: dict[str, str] = {}
    callees = {node.func for node in ast.walk(root) if isinstance(node, ast.Call)}
    words: list[str] = []
    for node in code_in(root):
        kind = "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        words.append(kind + "Store" * (is_store and not isinstance(node, ast.Name)))
        if isinstance(node, ast.Constant):
            words.append(f"={hex(node.value) if type(node.value) is int else repr(node.value)}")
            continue
        for name in (part for part in _parts(node) if isinstance(part, str)):
            is_variable = isinstance(node, ast.Name | ast.arg)
            if is_variable and name in local:
                aliases.setdefault(name, str(len(aliases)))
            word = aliases[name] if is_variable and name in aliases else names.get(name, name)
            words.append(("()" if node in callees else "$") + word)
    return words


def _parts(node: ast.AST) -> Iterator[object]:
    for field, value in ast.iter_fields(node):
        if isinstance(value, list):
            yield from cast(list[object], value)
            if value and field in ("body", "orelse"):
                yield _EndOfBlock()
        elif field not in _NOT_WORDS:
            yield value


class _EndOfBlock(ast.AST):
    """So that a statement which moves out of a loop or a branch makes a difference."""


def _variables(root: ast.AST) -> set[str]:
    found: set[str] = set()
    for function in (node for node in ast.walk(root) if isinstance(node, Function)):
        found.update(parameter.arg for parameter in parameters(function.args))
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
        found.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return found.difference(*_globals(root))


def _globals(root: ast.AST) -> Iterator[list[str]]:
    nested = statements(root) if isinstance(root, Definition) else ()
    return (statement.names for statement in nested if isinstance(statement, ast.Global))


def _only_stores(statement: ast.stmt) -> bool:
    """As any constructor may: it keeps an argument, or hands its arguments to the base."""
    match statement:
        case ast.Assign(value=ast.Name()) | ast.AnnAssign(value=ast.Name()):
            return True
        case ast.Expr(ast.Call(ast.Attribute(attr="__init__"), arguments)):
            return all(isinstance(argument, ast.Name | ast.Starred) for argument in arguments)
        case _:
            return False


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Return(None | ast.Constant(None)) | ast.Raise():
            return True
        case _:
            return is_filler(statement)


def _is_trivial(statement: ast.stmt) -> bool:
    """A placeholder, or the return of a constant or of a name."""
    plain = ast.Constant | ast.Name | ast.List | ast.Tuple | ast.Dict | ast.UnaryOp
    if isinstance(statement, ast.Return):
        parts = (node for node in ast.walk(statement) if isinstance(node, ast.expr))
        return all(isinstance(part, plain) for part in parts)
    return _is_placeholder(statement)
