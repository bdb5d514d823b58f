"""The hard-coded secrets in a module."""

import ast
import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass

from diffproof import masking
from diffproof.key_formats import known_keys
from diffproof.masking import Span
from diffproof.semantic.module import Module, Position
from diffproof.semantic.scopes import defaults
from diffproof.semantic.syntax_tree import Definition, Located, is_filler, last_name
from diffproof.source.data_files import values_by_line
from diffproof.source.password_arguments import literal_text
from diffproof.source.secret_values import (
    Hint,
    hint_of,
    hint_within,
    keys_and_url_passwords,
    keyword_passwords,
    password_shaped,
    values_in,
)

_LOOKUPS = {"get", "getenv", "setdefault", "config", "env", "str", "putenv"}
_WRAPPERS = {"SecretStr", "SecretBytes", "Secret", "Field", "field"}
# A quote later on the line, or a bracket that opens at its end.
_STRING_AHEAD = re.compile(r"""[^\n"']{0,200}+(?:["']|(?<=[(\[{\\])\n)""")
# A user and a password, as HTTP clients take them.
_PAIR_NAME = re.compile(r"(?i)(?:^|_)(?:auth|creds|credentials|login)$")
_PAIR_AHEAD = re.compile(
    r"""(?:auth|AUTH|creds|CREDS|login|LOGIN)["'\]]*\s*(?::[^=\n]{1,80})?[=:]\s*\("""
)


@dataclass(frozen=True)
class Secret:
    start: Position
    end: Position
    value: str
    description: str
    certain: bool


def secrets_in(module: Module) -> list[Secret]:
    """Known key formats are found in the text, so also in a file that we cannot parse."""
    return module.fact(_search)


def _search(module: Module) -> list[Secret]:
    found: list[Secret] = []
    for key in known_keys(module.text):
        start, end = module.position_at(key.start), module.position_at(key.end)
        found.append(Secret(start, end, key.value, key.kind, True))
    lines = _telling_lines(module)
    if lines and module.tree:
        keys, taken = found.copy(), set[ast.expr]()
        for node, value, description, certain in _suspects(module.tree, lines):
            start, end = module.start(node), module.end(node)
            earlier = bisect.bisect_left(keys, end, key=lambda key: key.start)
            if node not in taken and not (earlier and start < keys[earlier - 1].end):
                taken.add(node)
                found.append(Secret(start, end, value, description, certain))
    return found


def hidden_values(module: Module) -> set[str]:
    """The values to hide wherever they turn up."""
    values = {*keys_and_url_passwords(module.text), *keyword_passwords(module.text)}
    values |= password_shaped(module.text)
    if lines := _lines_with_strings(module):
        if tree := module.or_a_copy().tree:
            values.update(value for _, value in _hidden(tree, lines))
        else:
            quoted = (module.text[s.start : s.end] for s in masking.secret_spans(module.text))
            values.update(value for text in quoted for value in values_in(text, Hint.PASSWORD))
    return values


def hidden_literals(module: Module) -> list[Span]:
    """The strings that are secrets. A search would miss those in pieces or with escapes."""
    places = [(secret.start, secret.end) for secret in secrets_in(module)]
    if (lines := _lines_with_strings(module)) and module.tree:
        whole = (node for node, value in _hidden(module.tree, lines) if value == literal_text(node))
        places += ((module.start(node), module.end(node)) for node in whole)
    return [Span(module.offset_of(start), module.offset_of(end)) for start, end in places]


def _telling_lines(module: Module) -> list[int]:
    # The pattern is slow, so it gets only the lines that the plain search picks.
    near = {module.position_at(end)[0] for _, end in masking.names_with_telling_words(module.text)}
    named = (line for line in near if masking.TELLING_WORD.search(module.line(line)))
    urls = masking.URL_PASSWORD.finditer(module.text)
    return sorted({*named, *(module.position_at(url.start())[0] for url in urls)})


def _lines_with_strings(module: Module) -> list[int]:
    """Those on which a telling name may be given a string. Few files have any, and need parsing."""
    text = module.text
    named = (end for name, end in masking.names_with_telling_words(text) if hint_of(name))
    places = [end for end in named if _STRING_AHEAD.match(text, end)]
    places += (found.start() for found in _PAIR_AHEAD.finditer(text))
    return sorted({module.position_at(place)[0] for place in places})


def _hidden(tree: ast.Module, lines: list[int]) -> Iterator[tuple[ast.expr, str]]:
    for node in _nodes_on(tree, lines):
        for name, value in (*_named_values(node), *_compared(node)):
            if hint := hint_of(name):
                yield from _hidden_under(name, hint, value)
            if _PAIR_NAME.search(name) and isinstance(value, ast.Tuple) and len(value.elts) == 2:
                yield from _hidden_under("", Hint.PASSWORD, value.elts[1])
        if isinstance(node, ast.Constant) and (text := literal_text(node)):
            inner = values_by_line(text) if re.match(r"\s*\{\s*\"", text) else values_in(text)
            yield from ((node, value) for value in inner)


def _hidden_under(name: str, hint: Hint, value: ast.expr) -> Iterator[tuple[ast.expr, str]]:
    match value:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            for item in items:
                inner = hint if isinstance(item, ast.Constant) else Hint.NEARBY
                yield from _hidden_under("", inner, item)
        case ast.Dict(keys, values):
            for key, item in zip(keys, values, strict=True):
                label = literal_text(key)
                yield from _hidden_under(label, hint_within(hint, name, label), item)
        case ast.BoolOp(values=options):
            yield from (found for option in options for found in _hidden_under(name, hint, option))
        case ast.Call(func=ast.Attribute(value=ast.Constant() as text, attr="encode" | "strip")):
            yield from _hidden_under(name, hint, text)
        case _:
            for literal in _literals(value):
                yield from ((literal, text) for text in values_in(literal_text(literal), hint))


def _compared(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant() as value]):
            yield from _assigned(left, value)
        case _:
            pass


def _nodes_on(tree: ast.Module, lines: list[int]) -> Iterator[ast.AST]:
    """The nodes that reach over any of these lines, parents first. Docstrings are only prose."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Located) and not isinstance(node, Definition):
            nearest = bisect.bisect_left(lines, node.lineno)
            if nearest == len(lines) or lines[nearest] > (node.end_lineno or node.lineno):
                continue
        if not is_filler(node):
            yield node
            pending.extend(ast.iter_child_nodes(node))


def _suspects(tree: ast.Module, lines: list[int]) -> Iterator[tuple[ast.expr, str, str, bool]]:
    """Each with its value, a description, and whether it is certain."""
    for node in _nodes_on(tree, lines):
        for name, value in _named_values(node):
            if masking.is_telling_name(name):
                for literal in _literals(value):
                    text = literal_text(literal)
                    if keys := known_keys(text):
                        yield literal, keys[0].value, keys[0].kind, True  # Written in pieces.
                    elif masking.is_plausible_secret(text.strip()):
                        yield literal, text, f"the value of `{name}`", False
        if isinstance(node, ast.Constant) and (value := _url_secret(node)):
            yield node, value, "a credential in a URL", False


def _named_values(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                yield from _assigned(target, value)
        case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target, value):
            yield from _assigned(target, value)
        case ast.keyword(str(name), value):
            yield name, value
        case ast.arguments():
            yield from defaults(node).items()
        case ast.Dict(keys, values):
            yield from ((literal_text(key), value) for key, value in zip(keys, values, strict=True))
        case ast.Call(func, [key, value]) if last_name(func) in _LOOKUPS:
            yield literal_text(key), value
        case _:
            pass


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    match target, value:
        case (ast.Name(id=name) | ast.Attribute(attr=name), _):
            yield name, value
        case (ast.Subscript(slice=key), _):
            yield literal_text(key), value
        case (ast.Tuple(elts=targets), ast.Tuple(elts=values)):
            for inner_target, inner_value in zip(targets, values, strict=False):
                yield from _assigned(inner_target, inner_value)
        case _:
            pass


def _literals(value: ast.expr) -> Iterator[ast.expr]:
    """The strings that an expression may give as they are."""
    match value:
        case ast.Constant():
            yield value
        case ast.BoolOp(values=options):
            yield from (option for option in options if isinstance(option, ast.Constant))
        case ast.IfExp(body=first, orelse=second):
            yield from (option for option in (first, second) if isinstance(option, ast.Constant))
        case ast.Call(func, arguments, keywords):
            name = last_name(func)
            given = arguments[:1] if name in _WRAPPERS else arguments[1:2] * (name in _LOOKUPS)
            for option in (*given, *(word.value for word in keywords if word.arg == "default")):
                yield from _literals(option)
        case _:
            pass


def _url_secret(node: ast.Constant) -> str | None:
    text = literal_text(node)
    if "://" not in text:
        return None
    for found in masking.URL_PASSWORD.finditer(text):
        password = found["value"]
        is_made_up = masking.is_placeholder(password) or password == found["user"]
        if len(password) >= 6 and not is_made_up:
            return password
    for found in masking.URL_PARAMETER.finditer(text):
        if masking.is_telling_name(found["name"]) and masking.is_plausible_secret(found["value"]):
            return found["value"]
    return None
