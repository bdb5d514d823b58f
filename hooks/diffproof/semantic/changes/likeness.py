"""Whether a new definition is an old one under another name, judged by what its code does."""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import cast

from diffproof.process import Runner
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name, statements

Names = Mapping[str, str]
"""The renames known so far, from old to new."""
Pair = tuple[Defined, Defined]
Clues = Mapping[Defined, Sequence[Hashable]]

_LEAST_FIELDS = 3
_MOST_RIVALS = 50
_LEAST_LEAD = 0.1
_NOT_WORDS = ("annotation", "returns", "type_comment", "ctx", "kind", "simple")
_OPERATORS = (ast.operator, ast.cmpop, ast.boolop, ast.unaryop)
_OPERATOR_WORDS = {kind.__name__ for family in _OPERATORS for kind in family.__subclasses__()}


def sole_pairs(
    olds: Clues, news: Clues, score: Callable[[Defined, Defined], float], runner: Runner
) -> list[Pair]:
    """Those that fit each other clearly better than any rival. A common clue leads to nobody."""
    holders: dict[Hashable, list[Defined]] = defaultdict(list)
    for new, clues in news.items():
        for clue in clues:
            holders[clue].append(new)
    scores: dict[Pair, float] = {}
    best: dict[Defined, list[float]] = defaultdict(lambda: [0, 0])
    for old, clues in olds.items():
        runner.checkpoint()
        groups = (group for clue in clues if len(group := holders[clue]) <= _MOST_RIVALS)
        for new, _ in Counter(new for group in groups for new in group).most_common(_MOST_RIVALS):
            scores[old, new] = found = score(old, new)
            best[old], best[new] = (sorted([*best[each], found])[1:] for each in (old, new))
    return [p for p, found in scores.items() if all(found > best[d][0] + _LEAST_LEAD for d in p)]


def main_node(defined: Defined) -> ast.AST:
    """The body of an overloaded function is in its last definition."""
    return next(filter(is_telling, defined.nodes), defined.nodes[0])


def essence(defined: Defined, names: Names, own_name: str = "") -> tuple[str, ...]:
    """Its code, without docstring, annotations, and the names of its variables and of itself."""
    node = main_node(defined)
    if isinstance(node, ast.AnnAssign) and node.value is None:
        return "AnnAssign", *words(node.annotation, names, own_name)
    return words(node, names, own_name, _variables(node))


def terms(defined: Defined, names: Names) -> set[str]:
    """The names, constants and operators in its code."""
    found = words(main_node(defined), names)
    told = (word for word in found if not word[0].isidentifier() or word in _OPERATOR_WORDS)
    return {word.lstrip("$()") for word in told} - {defined.name, "self", "cls"}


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
    shorter, longer = sorted(map(spelling, (old, new)), key=len)
    return longer == shorter or (longer[:-1] == shorter and longer[-1].isalpha())


def spelling(name: str) -> str:
    return name.replace("_", "").lower()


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


def words(
    root: ast.AST, names: Names, own_name: str = "", numbered: Collection[str] = ()
) -> tuple[str, ...]:
    """Code as words. `own_name` is left blank, and the `numbered` variables become numbers."""
    aliases: dict[str, str] = {}
    callees: set[ast.AST] = set()
    found: list[str] = []
    for node in code_in(root):
        kind = "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        found.append(kind + "Store" * (is_store and not isinstance(node, ast.Name)))
        if isinstance(node, ast.Constant):
            found.append(f"={hex(node.value) if type(node.value) is int else repr(node.value)}")
            continue
        if isinstance(node, ast.Call):
            callees.add(node.func)
        for name in (part for part in _parts(node) if isinstance(part, str)):
            word = "" if name == own_name else names.get(name, name)
            if isinstance(node, ast.Name | ast.arg) and name in numbered:
                word = aliases.setdefault(name, str(len(aliases)))
            found.append(("()" if node in callees else "$") + word)
    return tuple(found)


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
    nested = statements(root) if isinstance(root, Definition) else ()
    return found.difference(*(node.names for node in nested if isinstance(node, ast.Global)))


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
