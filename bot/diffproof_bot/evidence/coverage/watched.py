"""Which lines to watch in the first run of the tests."""

import ast
import re
from collections import defaultdict

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, last_name, statements
from diffproof_bot.evidence.behavior.targets import targets_of
from diffproof_bot.evidence.tests.nearness import changed_lines

_COMPILER = re.compile(r"n?jit|jitclass|(gu)?vectorize|cfunc|stencil|db_session")


def lines_to_watch(job: Job) -> dict[str, list[int]]:
    """The changed lines, and the first line of each statement that `behavior` will observe."""
    if not job.diffs:
        return {}
    lines = defaultdict(set[int], {p: set(n) for p, n in changed_lines(job.diffs[0]).items()})
    for function in filter(None, (target.new for target in targets_of(job.changes[0]))):
        lines[function.path] |= {s.lineno for node in function.nodes for s in statements(node)}
    return {
        path: sorted(numbers - compiled_lines(job.head.index.module(path)))
        for path, numbers in lines.items()
        if path.endswith(".py") and not paths.is_test(path)
    }


def compiled_lines(module: Module) -> set[int]:
    """The bodies of functions whose bytecode a library such as Numba reads. A probe breaks them."""
    return {
        line
        for node in (statements(module.tree) if module.tree else ())
        if isinstance(node, Definition) and any(map(_is_compiler, node.decorator_list))
        for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)
    }


def _is_compiler(decorator: ast.expr) -> bool:
    name = last_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return bool(_COMPILER.fullmatch(name))
