"""Code in which a name that leads nowhere does no harm."""

import ast
import re

from diffproof.checks.integrity.references.calls import full_name
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import last_name

_EXPECTS_ERROR = re.compile(r"raises|assertRaises\w*|suppress")
_OF_A_LOOKUP = {"ImportError", "ModuleNotFoundError", "AttributeError", "LookupError", "Exception"}
_NOT_RUN = re.compile(r".*\bmark\.(skip|xfail)|unittest\.(skip|expectedFailure)")


def is_not_run(module: Module, decorator: ast.expr) -> bool:
    """Whether it marks a test that is skipped in any case, or that is meant to fail."""
    function = decorator.func if isinstance(decorator, ast.Call) else decorator
    return _NOT_RUN.fullmatch(full_name(module, function)) is not None


def expects_an_error(statement: ast.With) -> list[ast.Call]:
    """The calls that say so."""
    calls = (item.context_expr for item in statement.items)
    return [
        c for c in calls if isinstance(c, ast.Call) and _EXPECTS_ERROR.fullmatch(last_name(c.func))
    ]


def tolerates_absence(statement: ast.Try | ast.With) -> bool:
    """Whether the code expects a lookup to fail, or copes if it does."""
    if isinstance(statement, ast.With):
        caught = [each for call in expects_an_error(statement) for each in call.args[:1]]
    else:
        coping = (each for each in statement.handlers if not isinstance(each.body[-1], ast.Raise))
        caught = [each.type or ast.Name("Exception") for each in coping]
    return any(last_name(node) in _OF_A_LOOKUP for each in caught for node in ast.walk(each))
