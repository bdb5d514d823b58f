"""Code that a good test need not pin down: logs, messages, caches, waits and the like.

A mutant there would survive and teach nothing. It is told by its names alone.
"""

import ast
import re

from diffproof.semantic.syntax_tree import Function, header, is_filler, last_name
from diffproof_bot.evidence.coverage.exclusions import asks_about_the_system

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_REPORTING = (
    "log|logs|logger|logging|debug|verbose|warn|warnings?|deprecated|deprecation|trace|tracer"
    "|metrics?|statsd|telemetry|sentry|progress|tqdm|print|pprint|msg|message|messages|hint|help"
)
_TUNING = (
    "cache|cached|caches|memo|timeout|sleep|delay|backoff|jitter|deadline|elapsed|monotonic"
    "|chunk|bufsize|stacklevel|gc|flush|close|aclose|lock"
)
_INCIDENTAL = re.compile(f"{_REPORTING}|{_TUNING}")
_TEXT_MAKERS = ("_", "gettext", "ngettext", "gettext_lazy", "format", "cast")
_CACHES = ("cache", "lru_cache")
_FOR_PEOPLE = ("__repr__", "__rich_repr__", "__del__", "__hash__")


def is_incidental_function(function: Function) -> bool:
    """Or one whose results are kept, so that a test may use them without running it."""
    decorators = (vars(node).get("func", node) for node in function.decorator_list)
    return function.name in _FOR_PEOPLE or any(last_name(d) in _CACHES for d in decorators)


def is_incidental(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(func) | ast.Await(ast.Call(func))):
            return _names_incidental(func)
        case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target):
            return _names_incidental(target)
        case ast.If(test, body, orelse) | ast.For(_, test, body, orelse):
            return _names_incidental(test) or all(map(is_incidental, [*body, *orelse]))
        case ast.Return(ast.expr() as value):
            return _names_incidental(value) and not isinstance(value, ast.Call)
        case _:
            return is_filler(statement) or isinstance(statement, ast.Assert)


def is_incidental_part(node: ast.AST) -> bool:
    """Whether all that is inside this part of a statement is to be left alone."""
    match node:
        case ast.Call(func):
            is_error = last_name(func).endswith(("Error", "Exception", "Warning"))
            return is_error or last_name(func) in _TEXT_MAKERS or _names_incidental(func)
        case ast.BoolOp() | ast.Compare():
            return _names_incidental(node)
        case ast.keyword(str(name)):
            return _is_incidental_name(name)
        case ast.BinOp(ast.Constant(str() | bytes()), ast.Mod()):
            return True
        case _:
            return isinstance(node, ast.JoinedStr | ast.Raise | ast.arguments)


def _names_incidental(node: ast.expr) -> bool:
    names = (vars(part).get("id") or vars(part).get("attr") or "" for part in header(node))
    return any(map(_is_incidental_name, names)) or asks_about_the_system(node)


def _is_incidental_name(name: str) -> bool:
    return any(_INCIDENTAL.fullmatch(word.lower()) for word in _WORD.findall(name))
