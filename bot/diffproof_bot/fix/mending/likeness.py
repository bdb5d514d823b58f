"""Whether a new definition is an old one under another name, judged by what its body does."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from diffproof.source.scopes import parameters
from diffproof.source.syntax_tree import Definition, Function, dotted_name, statements
from diffproof_bot.fix.verifier.rewrite import is_filler

Names = Mapping[str, str]
"""The renames known so far, from old to new."""

_LEAST_SHARE_KEPT = 0.7
_LEAST_FIELDS = 3
_REMARK = re.compile(
    r"print|warnings\.warn|(.*\.)?_?log(ger|ging)?\.(debug|info|warning|error|exception)", re.I
)
# What a body may gain and still do the same job: nothing that acts, branches or negates.
_HARMLESS_WORDS = re.compile(
    r"Assign|BinOp|Add|Mult|Div|Call|keyword|arg|Name|Constant|Attribute|Tuple|List|Return"
    r"|[$=].*|\(\)(abs|float|int|len|list|max|min|round|sorted|str|tuple|strip|lower|upper)"
)
_NOT_WORDS = ("annotation", "returns", "type_comment", "ctx", "kind", "simple")


def is_same(old: ast.AST, new: ast.AST, names: Names) -> bool:
    """But for its docstring, its annotations, its own name and those of its variables."""
    if isinstance(old, ast.AnnAssign) and isinstance(new, ast.AnnAssign) and old.value is None:
        return _words(old.annotation, names) == _words(new.annotation, {}) and new.value is None
    return _words(old, names, numbered=True) == _words(new, {}, numbered=True)


def is_nearly_same(old: ast.AST, new: ast.AST, names: Names) -> bool:
    """All of the old body is there, in order, with little besides.

    A share of equal text would not do: `debit` and `credit` differ in one sign.
    """
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        return _keeps_members(old, new, names)
    if not (isinstance(old, Function) and isinstance(new, Function)):
        return False
    return any(
        _has_only_grown(
            _words(old, names, numbered=numbered, remarks=False),
            _words(new, {}, numbered=numbered, remarks=False),
        )
        for numbered in (True, False)
    )


def vocabulary(node: ast.AST, name: str, names: Names) -> frozenset[str]:
    """A successor's holds all of its forerunner's, which rules out most pairs at little cost."""
    words = _words(node, {**names, name: "0"}, numbered=True, remarks=False)
    return frozenset(word for word in words if not word.lstrip("$()").isdigit())


def is_telling(node: ast.AST) -> bool:
    """Whether an equal definition is unlikely to be chance. No variable's value is."""
    if isinstance(node, ast.ClassDef):
        members = [member for member in node.body if not is_filler(member)]
        methods = [member for member in members if isinstance(member, Function)]
        has_code = any(not _is_placeholder(part) for method in methods for part in method.body)
        return has_code or len(members) - len(methods) >= _LEAST_FIELDS
    return isinstance(node, Function) and not all(map(_is_trivial, node.body))


def is_respelt(old: str, new: str) -> bool:
    """The same name in another case, made public or private, or with one more letter at its end."""
    shorter, longer = sorted((name.replace("_", "").lower() for name in (old, new)), key=len)
    return longer == shorter or (longer[:-1] == shorter and longer[-1].isalpha())


def reading(
    nodes: Iterable[ast.AST], name: str, names: Names, variables: Names | None = None
) -> list[tuple[str, ...]]:
    """Those of the nodes that read a name, as words. `variables` renames no attribute."""
    readers = (node for node in nodes if name in names_read(node))
    return [tuple(_words(node, names, variables=variables)) for node in readers]


def names_read(root: ast.AST) -> set[str]:
    """Variables and attributes alike."""
    named = (node for node in ast.walk(root) if isinstance(node, ast.Name | ast.Attribute))
    loads = (node for node in named if isinstance(node.ctx, ast.Load))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in loads}


def _keeps_members(old: ast.ClassDef, new: ast.ClassDef, names: Names) -> bool:
    before, after = ([part for part in node.body if not is_filler(part)] for node in (old, new))
    headers = [[*node.bases, *node.keywords, *node.decorator_list] for node in (old, new)]
    if [_words(n, names) for n in headers[0]] != [_words(n, {}) for n in headers[1]]:
        return False

    def is_kept(member: ast.stmt) -> bool:
        name = getattr(member, "name", "")
        twins = (part for part in after if getattr(part, "name", "") == names.get(name, name))
        return any(is_same(member, t, names) or is_nearly_same(member, t, names) for t in twins)

    return len(before) >= _LEAST_SHARE_KEPT * len(after) and all(map(is_kept, before))


def _has_only_grown(old: list[str], new: list[str]) -> bool:
    if len(old) < _LEAST_SHARE_KEPT * len(new):
        return False
    waiting = old[::-1]
    for word in new:
        if waiting and word == waiting[-1]:
            waiting.pop()
        elif not _HARMLESS_WORDS.fullmatch(word):
            return False
    return not waiting


def _words(
    root: ast.AST,
    names: Names,
    *,
    variables: Names | None = None,
    numbered: bool = False,
    remarks: bool = True,
) -> list[str]:
    """In source order. `numbered` puts numbers for the names of a function's variables."""
    local = _variables(root) if numbered else set[str]()
    aliases = dict(variables or {})
    callees = {node.func for node in ast.walk(root) if isinstance(node, ast.Call)}
    words: list[str] = []
    pending = [root]
    while pending:
        node = pending.pop()
        if is_filler(node) or (not remarks and _is_remark(node)):
            continue
        kind = "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        words.append(kind + "Store" * (is_store and not isinstance(node, ast.Name)))
        if isinstance(node, ast.Constant):
            words.append(f"={hex(node.value) if type(node.value) is int else repr(node.value)}")
            continue
        parts = list(_parts(node))
        for name in (part for part in parts if isinstance(part, str)):
            is_variable = isinstance(node, ast.Name | ast.arg)
            if is_variable and name in local:
                aliases.setdefault(name, str(len(aliases)))
            word = aliases[name] if is_variable and name in aliases else names.get(name, name)
            words.append(("()" if node in callees else "$") + word)
        pending += [part for part in reversed(parts) if isinstance(part, ast.AST)]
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


def _is_remark(node: ast.AST) -> bool:
    """Logging, or a check of the input."""
    match node:
        case ast.Expr(ast.Call(callee)):
            return bool(_REMARK.fullmatch(dotted_name(callee) or ""))
        case ast.If(body=[ast.Raise()], orelse=[]) | ast.Assert():
            return True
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
