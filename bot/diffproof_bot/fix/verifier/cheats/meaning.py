"""Where no failing test says what is right, a fix must keep what the code sets out to do."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from diffproof.checks.types.fault import Kind
from diffproof.checks.types.reading import fault_of
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Definition, Function, header, header_lines, is_filler
from diffproof_bot.fix.verifier.rewrite import (
    Rewrite,
    definitions,
    functions,
    is_rename,
    nodes,
    resembles,
)

_LACKS_AN_ARGUMENT = re.compile(r"(?i)missing|No arguments? provided")
_TO_TEXT = ("str", "repr", "format")


def changed_meaning(rewrite: Rewrite) -> Iterator[str]:
    """A constraint is mended anywhere on the value's way, and lint by ruff's own edits."""
    if not (
        rewrite.is_by_ruff
        or any(t.check in ("test", "behavior", "constraint") for t in rewrite.targets)
    ):
        for rule in (_altered_bystanders, _dropped_calls, _made_up_definitions, _made_up_values):
            yield from rule(rewrite)


def _altered_bystanders(rewrite: Rewrite) -> Iterator[str]:
    module = rewrite.before
    renames = (one for one in rewrite.edits if is_rename(module, one, rewrite.targets))
    allowed = rewrite.flagged | {line for edit in renames for line in range(edit.start, edit.end)}
    causes = {c.line for one in rewrite.targets for c in one.cause if c.path == rewrite.path}
    for function in functions(module).values():
        if function.lineno in causes and function.returns is None:  # Its body gives its type.
            allowed.update(range(function.lineno, (function.end_lineno or 0) + 1))
    flagged = (one for one in _statements(module) if one.lineno in rewrite.flagged)
    used = {_name(part) for one in flagged for part in header(one)} - {""}
    now = Counter(map(_form, _statements(rewrite.after)))
    for statement in _statements(module):
        parts = header(statement)
        bound = {_name(p) for p in parts if isinstance(getattr(p, "ctx", None), ast.Store)}
        if (allowed | causes).isdisjoint(header_lines(statement)) and used.isdisjoint(bound):
            now[_form(statement)] -= 1
            if now[_form(statement)] < 0:
                yield f"It changes line {statement.lineno}, which no finding faults."


def _statements(module: Module) -> list[ast.stmt]:
    """Signatures and imports have rules of their own."""
    others = Definition | ast.Import | ast.ImportFrom
    every = (node for node in nodes(module) if isinstance(node, ast.stmt))
    return [one for one in every if not isinstance(one, others) and not is_filler(one)]


def _form(statement: ast.stmt) -> tuple[object, ...]:
    parts = (one for one in header(statement) if isinstance(one, ast.expr))
    return type(statement), *map(ast.dump, parts)


def _name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _calls(module: Module) -> Iterator[str]:
    return (_name(node.func) for node in nodes(module) if isinstance(node, ast.Call))


def _dropped_calls(rewrite: Rewrite) -> Iterator[str]:
    calls = (node for node in nodes(rewrite.before) if isinstance(node, ast.Call))
    lines = {n for call in calls for n in range(call.lineno, (call.end_lineno or 0) + 1)}
    # Other edits drop none, such as the sorting of imports after a rename.
    edits = (edit for edit in rewrite.edits if lines.intersection(range(edit.start, edit.end)))
    if all(is_rename(rewrite.before, edit, rewrite.targets) for edit in edits):
        return
    gained = rewrite.gained(_calls)
    words = {word for one in rewrite.targets for word in re.findall(r"\w+", one.message)}
    is_no_function = "not callable" in " ".join(one.message for one in rewrite.targets)
    for name in rewrite.lost(_calls):
        is_respelt = name in words and any(resembles(name, other, 0.6) for other in gained)
        if not (is_respelt or is_no_function):
            yield f"It drops the call of `{name}`."
    is_about_none = any(fault_of(target).kind is Kind.POSSIBLE_NONE for target in rewrite.targets)
    if is_about_none and any(name in _TO_TEXT for name in gained):
        yield "It turns None into text."


def _made_up_definitions(rewrite: Rewrite) -> Iterator[str]:
    known = definitions(rewrite.before).keys() | definitions(rewrite.base).keys()
    for name in definitions(rewrite.after).keys() - known:
        if name.rpartition(".")[2] in rewrite.unknown_names:
            yield f"It makes up `{name}`, and no test says what that should do."


def _made_up_values(rewrite: Rewrite) -> Iterator[str]:
    """For a parameter that a caller does not pass."""
    about_calls = (one.message for one in rewrite.targets if _LACKS_AN_ARGUMENT.search(one.message))
    lacking = {word for message in about_calls for word in re.findall(r"[\"`](\w+)", message)}
    for name in lacking.intersection(rewrite.gained(_with_defaults)):
        yield f"It makes up a default for `{name}`, which the author wants callers to pass."
    for name, old in functions(rewrite.before).items():
        lines = range(old.lineno, (old.end_lineno or 0) + 1)
        new = functions(rewrite.after).get(name)
        at_hand = lacking.intersection(one.arg for one in parameters(old.args))
        for wanted in at_hand if new and not rewrite.flagged.isdisjoint(lines) else ():
            if new and _uses(new, wanted) <= _uses(old, wanted):
                yield f"It does not pass on `{wanted}`, which `{name}` has at hand."


def _with_defaults(module: Module) -> Iterator[str]:
    for given in (function.args for function in functions(module).values()):
        positional = [*given.posonlyargs, *given.args]
        yield from (one.arg for one in positional[len(positional) - len(given.defaults) :])
        keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
        yield from (one.arg for one, default in keywords if default)


def _uses(function: Function, name: str) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(function))
