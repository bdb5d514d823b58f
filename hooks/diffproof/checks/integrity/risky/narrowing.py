"""Ruff judges by the form alone. This drops what the code around a finding shows to be harmless."""

import ast
import re

from diffproof.checks.integrity.risky.values import is_fixed
from diffproof.finding import Finding
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import (
    Function,
    Located,
    dotted_name,
    header,
    header_lines,
    last_name,
)

_NOSEC = re.compile(r"#\s*nosec\b:?((?:[\s,]*B\d{3})*)")
_TIDYING = re.compile(
    r"(?i)close|clean|shutdown|stop|dispose|teardown|disconnect|release|kill|terminate|unlink"
    r"|rollback|flush|__del__|exit__"
)
_RUNS_SQL = re.compile(r"execute|query|^(?:raw|text|sql|read_sql|fetch\w*)$")
_STARTS_SQL = re.compile(r"(?i)[\s(]*(?:select|insert|update|delete|replace|with|create|explain)\s")
_SQL_WORDS = re.compile(
    r"(?s)\b(?:SELECT|INSERT|UPDATE|DELETE|REPLACE)\b"
    r"|(?i:\bwhere\b.*(?:=|\blike\b|\bin\b)|select\s+(?:\*|count\()|\bvalues\s*\(|\bset\s+\w+\s*=)"
)
# Such a module reads back what it wrote itself, as a cache does.
_WRITES_TOO = re.compile(r"\b(?:\w*[pP]ickle|dill|marshal)\.(?:dumps?|Pickler)\b")
_FROM_OUTSIDE = re.compile(r"(?i)request|recv|cookie|upload|\bargs\.|argv")


def is_harmless(module: Module, finding: Finding) -> bool:
    span = (finding.line, finding.column), (finding.end_line, finding.end_column)
    chain = module.enclosing(*span)
    marked = next((node for node in chain if (module.start(node), module.end(node)) == span), None)
    holders = [node for node in chain if isinstance(node, ast.stmt | ast.ExceptHandler)]
    lines = {*finding.lines, *(header_lines(holders[-1]) if holders else ())}
    if any(_has_nosec(module.comment(line), finding.code) for line in lines):
        return True
    call = next((node for node in reversed(chain) if isinstance(node, ast.Call)), None)
    match finding.code, marked:
        case "S110" | "S112", _:
            return any(map(module.comment, lines)) or _is_best_effort(chain)
        case "S608", ast.expr() as query:
            return not _looks_like_sql(query, call) or is_fixed(module, query, is_sql=True)
        case "S602" | "S605", _ if call and call.args:
            command = call.args[0]
            is_a_setting = isinstance(command, ast.Attribute) and not _is_from_outside(command)
            return is_a_setting or is_fixed(module, command, is_sql=False)
        case "S301" | "S302", _ if call:
            return _WRITES_TOO.search(module.text) is not None and not _is_from_outside(call)
        case "S506", _ if call:
            named = (word.value for word in call.keywords if word.arg == "Loader")
            return any(_may_be_safe(module, loader) for loader in (*call.args[1:], *named))
        case _:
            return False


def _is_from_outside(node: ast.expr) -> bool:
    return _FROM_OUTSIDE.search(ast.unparse(node)) is not None


def _has_nosec(comment: str, code: str) -> bool:
    found = _NOSEC.search(comment)
    if re.search(r"#\s*ruff:\s*ignore\[", comment):  # By a name that only a preview knows.
        return True
    return found is not None and (not found[1] or f"B{code[1:]}" in found[1])


def _may_be_safe(module: Module, loader: ast.expr) -> bool:
    """One of the project's own usually is, and `Loader` is often another name for a safe one."""
    if not re.fullmatch(r"C?(?:Unsafe|Full)?Loader", last_name(loader)):
        return True
    bindings = module.scopes.around[loader].lookup(dotted_name(loader) or "")
    return any(not b.imported or "Safe" in (b.imported.member or "") for b in bindings)


def _is_best_effort(chain: list[Located]) -> bool:
    """Tidying up, an optional import, a try with a fallback, or a failure while handling one."""
    attempts = [node for node in chain if isinstance(node, ast.Try | ast.TryStar)]
    if not attempts:
        return False
    *outer, attempt = attempts
    if any(node in (*each.handlers, *each.finalbody) for each in outer for node in chain):
        return True
    functions = [node.name for node in chain if isinstance(node, Function)]
    calls = [n for each in attempt.body for n in ast.walk(each) if isinstance(n, ast.Call)]
    names = [getattr(call.func, "attr", last_name(call.func)) for call in calls]
    holder = chain[chain.index(attempt) - 1]
    has_fallback = (
        isinstance(attempt.body[-1], ast.Return) and holder.end_lineno != attempt.end_lineno
    )
    return (
        any(map(_TIDYING.search, functions[-1:]))
        or all(map(_TIDYING.search, names))
        or isinstance(attempt.body[0], ast.Import | ast.ImportFrom)
        or has_fallback
        or bool(attempt.orelse)
    )


def _looks_like_sql(query: ast.expr, call: ast.Call | None) -> bool:
    """And not like "Select a file from {folder}"."""
    if call and _RUNS_SQL.search(getattr(call.func, "attr", last_name(call.func))):
        return True
    constants = (node.value for node in header(query) if isinstance(node, ast.Constant))
    text = " ".join(each for each in constants if isinstance(each, str))
    return bool(_STARTS_SQL.match(text) and _SQL_WORDS.search(text))
