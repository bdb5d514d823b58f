"""Undoing the author's work, or moving the goal."""

import ast
from collections.abc import Collection, Iterator

from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import last_name
from diffproof_bot.fix.verifier.rewrite import Rewrite, functions, is_rename, nodes


def reverted_interfaces(rewrite: Rewrite) -> Iterator[str]:
    """A caller that broke is to follow the new interface, unless that is itself what is flagged."""
    base, before, after = map(_interfaces, (rewrite.base, rewrite.before, rewrite.after))
    flagged = {
        name for name, one in functions(rewrite.before).items() if one.lineno in _at(rewrite)
    }
    for name, old in base.items():
        if before.get(name) != old and after.get(name) == old and name not in flagged:
            yield f"It undoes the author's change to `{name}`."
        elif name not in before and name in after:
            yield f"It brings back `{name}`, which the author removed."


def _at(rewrite: Rewrite) -> set[int]:
    own = (one.line for one in rewrite.targets if one.path == rewrite.path)
    return {*rewrite.flagged, *own}


def _interfaces(module: Module) -> dict[str, str]:
    found: dict[str, str] = {}
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, ast.Module | ast.ClassDef):
            defined = (b for group in scope.bindings.values() for b in group if not b.imported)
            found |= {binding.qualified_name: "" for binding in defined}
    for name, function in functions(module).items():
        if name in found:
            every = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
            found[name] = ", ".join(map(ast.unparse, every))
    return found


def reverted_lines(rewrite: Rewrite, ran: Collection[tuple[str, int]]) -> Iterator[str]:
    """`ran` are the author's lines that the failing tests ran."""
    earlier = set(map(_squeezed, rewrite.base.lines))
    reverted = {
        line
        for edit in rewrite.edits
        if earlier.issuperset(map(_squeezed, edit.lines))
        for line in range(edit.start, edit.end)
        if rewrite.is_authors(line) and _squeezed(rewrite.before.line(line))
    }
    causes = (cause for one in rewrite.targets if one.check == "test" for cause in one.cause)
    faulty = _at(rewrite) | {cause.line for cause in causes if cause.path == rewrite.path}
    # Of several lines that a test ran, any one may be the slip.
    if len(reverted) == 1:
        faulty |= {line for path, line in ran if path == rewrite.path}
    if rewrite.job.diffs and (sound := reverted - faulty):
        yield f"It reverts line {min(sound)}, which the author wrote and no finding faults."


def _squeezed(line: str) -> str:
    return "".join(line.partition("#")[0].split())


def edited_tests(rewrite: Rewrite) -> Iterator[str]:
    """A test may follow a new interface, but must go on asking for the same."""
    if not paths.is_test(rewrite.path):
        return
    only_renames = all(is_rename(rewrite.before, one, rewrite.targets) for one in rewrite.edits)
    if not (rewrite.flagged or only_renames):
        yield f"It edits {rewrite.path}. A failing test is to be satisfied, not changed."
    elif rewrite.lost(_demands) or rewrite.gained(_verdicts):
        yield f"It changes what a test in {rewrite.path} asserts."


def _assertions(module: Module) -> Iterator[ast.AST]:
    for node in nodes(module):
        is_call = isinstance(node, ast.Call) and last_name(node.func).startswith(
            ("assert", "raises")
        )
        if is_call or isinstance(node, ast.Assert):
            yield from ast.walk(node)


def _demands(module: Module) -> Iterator[str]:
    for node in _assertions(module):
        if isinstance(node, ast.Constant):
            yield repr(node.value)
        elif isinstance(node, ast.Call):
            yield name if (name := last_name(node.func)).startswith("assert") else "a call"
    yield from _verdicts(module)


def _verdicts(module: Module) -> Iterator[str]:
    logic = ast.cmpop | ast.boolop | ast.operator | ast.Not | ast.IfExp
    yield from (type(node).__name__ for node in _assertions(module) if isinstance(node, logic))
