"""Whether users were told that something would go: by a decorator, a warning or a docstring."""

import ast
import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from diffproof.checks.integrity.api.inheritance import decorators_of
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, is_filler, last_name, statements

_NOTICE = re.compile(
    r"(?i)(?<!the )(?<!of )(?<!non-)deprecat|FutureWarning|RemovedIn|be removed in\b"
    r"|private API|internal (API|use)|not (a )?(part of (the|our) )?public|:meta private:"
)
_PREDICATE = re.compile(r"\b(?:is|has been)\W+(?:(?:an?|now) )?deprecated")
_LONGEST_SUBJECT = 200
_REPLACEMENT = re.compile(
    r"(?is)\b(use|implement|see|in favou?r of|replaced (by|with)|(renamed|moved) to)\b.*?(\.\s|$)"
)
_HISTORY = (".. versionchanged", ".. versionadded")
_WARNS = re.compile(r"(?i)^(?!filter).*(warn|deprecat)")
_ALL = "*"
_MEMBERS = WeakKeyDictionary[Defined, set[str]]()
_STRING = re.compile(r"""(?s)(["']).*?\1""")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__init_subclass__")
# Before a blank line, a directive, or an entry in a list of parameters.
_PARAGRAPH_END = re.compile(r"\n\s*\n(?!\s+\.\. deprecated)|\n(?=\s*(?::\w|\w+(?: \(.*\))?: ))")


def is_deprecated(defined: Defined) -> bool:
    """It, or the class or module around it."""
    if not defined.module.fact(_has_notices):
        return False
    if _is_as_a_whole(defined):
        return True
    return defined.owner is not None and not {defined.name, _ALL}.isdisjoint(_among(defined.owner))


def _has_notices(module: Module) -> bool:
    return bool(_NOTICE.search(module.text))


def _is_as_a_whole(defined: Defined) -> bool:
    """A notice that names a member or a parameter is about that alone."""
    parts = _parts(defined)
    for notice in _notices(defined):
        is_general = not (notice.startswith(_HISTORY) or parts & _subjects(notice))
        if is_general or _names(notice, defined):
            return True
    hooks = filter(None, map(defined.members.get, _CONSTRUCTORS))
    nodes = (n for each in (defined, *hooks) for n in each.nodes if isinstance(n, Function))
    return any(_names(text, defined) for n in nodes for text in _warnings(defined, statements(n)))


def _among(owner: Defined) -> set[str]:
    """The members of a class or module that it calls deprecated. Each of them asks."""
    if owner not in _MEMBERS:
        named = set[str]().union(*map(_subjects, _notices_within(owner)))
        _MEMBERS[owner] = {_ALL} if is_deprecated(owner) else named
    return _MEMBERS[owner]


def is_deprecated_parameter(function: Defined, name: str) -> bool:
    """A constructor's parameters may be described with its class."""
    places = [function, *([function.owner] if function.name in _CONSTRUCTORS else [])]
    notices = [notice for place in places if place for notice in _notices(place)]
    for node in function.nodes:
        notices += _warnings(function, statements(node))
        notices += filter(_NOTICE.search, map(ast.unparse, getattr(node, "decorator_list", ())))
        for parameter in parameters(node.args) if isinstance(node, Function) else ():
            notices += filter(_NOTICE.search, [function.module.line(parameter.lineno)])
    return any(name in _subjects(notice) for notice in notices)


def announced(module: Module) -> set[str]:
    """The names that its text says are deprecated, as in "the `LIMIT` setting is deprecated"."""
    found: set[str] = set()
    for predicate in _PREDICATE.finditer(module.text) if "deprecated" in module.text else ():
        before = module.text[max(0, predicate.start() - _LONGEST_SUBJECT) : predicate.start()]
        for parts in (name.split(".") for name in re.findall(r"[\w.]+", before)[-2:]):
            found.update(".".join(parts[start:]) for start in range(len(parts)))
    return found


def _notices(defined: Defined) -> Iterator[str]:
    """Those that any user of it comes across."""
    for node in defined.nodes:
        if isinstance(node, ast.Module | Definition):
            paragraphs = _PARAGRAPH_END.split(ast.get_docstring(node) or "")
            yield from filter(_NOTICE.search, paragraphs)
            # A warning that is always given is about the whole, whatever its text names.
            always = (s for s in node.body if isinstance(s, ast.Expr) and not is_filler(s))
            yield from (_STRING.sub("", text) for text in _warnings(defined, always))
        if isinstance(node, Definition):
            for name, decorator in zip(decorators_of(node), node.decorator_list, strict=True):
                if _NOTICE.search(name):
                    yield ast.unparse(decorator) if re.search("(?i)arg|param|key", name) else name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from filter(_NOTICE.search, [_comments(defined, node)])
            called = last_name(node.value.func) if isinstance(node.value, ast.Call) else ""
            yield from filter(_NOTICE.search, [called])
        elif isinstance(node, ast.ImportFrom):
            aliases = (a for a in node.names if defined.name == (a.asname or a.name))
            yield from filter(_NOTICE.search, (_comments(defined, alias) for alias in aliases))
    if defined.kind == "class":
        for method in filter(None, map(defined.members.get, _CONSTRUCTORS)):
            yield from _notices(method)


def _notices_within(owner: Defined) -> Iterator[str]:
    """Those of a class or module that may be about one of its members."""
    yield from _notices(owner)
    for hook in filter(None, map(owner.members.get, ("__getattr__", *_CONSTRUCTORS))):
        yield from (text for node in hook.nodes for text in _warnings(hook, statements(node)))
    tables = (
        m for name, m in owner.members.items() if m.kind == "variable" and _NOTICE.search(name)
    )
    yield from (ast.unparse(node) for table in tables for node in table.nodes)


def _warnings(defined: Defined, among: Iterator[ast.stmt]) -> Iterator[str]:
    """The statements that warn of a deprecation, each with the conditions around it."""
    for statement in among:
        match statement:
            case ast.If(test, body) if any(_warnings(defined, iter(body))):
                yield ast.unparse(test)
            case ast.Expr(ast.Call(func)) if _WARNS.search(last_name(func)):
                lines = defined.module.lines[statement.lineno - 1 : statement.end_lineno]
                yield from filter(_NOTICE.search, ["\n".join(lines)])
            case ast.Assign(value=ast.Constant() | ast.JoinedStr() as message):
                yield from filter(_NOTICE.search, [ast.unparse(message)])  # For a later warning.
            case _:
                pass


def _comments(defined: Defined, node: ast.stmt | ast.alias) -> str:
    """Those on its line and right above it, and a docstring below it."""
    module, first = defined.module, node.lineno
    while module.line(first - 1).lstrip().startswith("#"):
        first -= 1
    below = module.line((node.end_lineno or node.lineno) + 1).strip()
    docstring = [below] if below.startswith('"""') else []
    return "\n".join([*map(module.comment, range(first, node.lineno + 1)), *docstring])


def _parts(defined: Defined) -> set[str]:
    functions = [defined, *filter(None, map(defined.members.get, _CONSTRUCTORS))]
    nodes = (node for each in functions for node in each.nodes if isinstance(node, Function))
    names = {parameter.arg for node in nodes for parameter in parameters(node.args)}
    return (names | {member.name for member in defined.own_members()}) - {"self", "cls"}


def _names(notice: str, defined: Defined) -> bool:
    """Whether the notice opens with the deprecation, or has the whole for its subject."""
    whole = rf"(?:{defined.name or 'module'}|[Tt]his (?:class|function|method)|[Mm]odule \S+)"
    subject = rf"{whole}\W*(?:\w+ )?(?:is|has been) (?:now )?deprecated"
    is_of_a_part = re.search(r"(?i)\b(parameter|argument|keyword|kwarg|passing)|^\s*:", notice)
    opens = re.match(r"(?i)\W*deprecated\b", notice)
    return not is_of_a_part and bool(opens or re.search(subject, notice))


def _subjects(notice: str) -> set[str]:
    """Its words, less those about what to use instead, or about other changes of that version."""
    if notice.startswith(_HISTORY):
        notice = ". ".join(filter(_NOTICE.search, re.split(r"\.\s", notice)))
    return set(re.findall(r"\w+", _REPLACEMENT.sub("", notice)))
