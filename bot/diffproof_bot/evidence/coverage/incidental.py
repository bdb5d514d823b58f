"""Code that a good test need not pin down: logs, messages, caches, waits and the like.

A mutant there would survive and teach nothing. It is told by its names alone.
"""

import ast
import re

from diffproof.semantic.syntax_tree import Function, dotted_name, header, is_filler, last_name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_REPORTING = (
    "log|logs|logger|logging|debug|verbose|warn|warnings?|deprecated|deprecation|trace|tracer"
    "|metrics?|statsd|telemetry|sentry|progress|tqdm|print|pprint|msg|message|messages|hint|help"
)
_TUNING = (
    "cache|cached|caches|memo|timeout|sleep|delay|backoff|jitter|deadline|elapsed|monotonic"
    "|chunk|bufsize|stacklevel|gc|flush|close|aclose|lock|platform|win|windows"
)
_INCIDENTAL = re.compile(f"{_REPORTING}|{_TUNING}")
_TEXT_MAKERS = ("_", "gettext", "ngettext", "gettext_lazy", "format", "cast")
_ABOUT_THE_SYSTEM = ("sys.version_info", "os.name")
_FOR_PEOPLE = ("__repr__", "__rich_repr__", "__del__", "__hash__")


def is_incidental_function(function: Function) -> bool:
    return function.name in _FOR_PEOPLE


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
        case ast.keyword(str(name)):
            return _is_incidental_name(name)
        case ast.BinOp(ast.Constant(str() | bytes()), ast.Mod()):
            return True
        case _:
            return isinstance(node, ast.JoinedStr | ast.Raise | ast.arguments)


def _names_incidental(node: ast.expr) -> bool:
    for part in header(node):
        name = vars(part).get("id") or vars(part).get("attr") or ""
        if _is_incidental_name(name) or dotted_name(part) in _ABOUT_THE_SYSTEM:
            return True
    return False


def _is_incidental_name(name: str) -> bool:
    return any(_INCIDENTAL.fullmatch(word.lower()) for word in _WORD.findall(name))
