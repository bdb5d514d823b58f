"""Which few of a change's possible mutants to try. The same change always gets the same."""

import ast
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from diffproof.semantic.syntax_tree import Atoms, atoms, header, own_children
from diffproof.store import digest
from diffproof_bot.evidence.coverage.mutations import Kind, Mutant, mutants_of
from diffproof_bot.evidence.coverage.statements import Statement

# More would only make a large change slow to choose from.
_CANDIDATES_PER_MUTANT = 30


def choose_mutants(
    reached: Iterable[Statement], unrun: Collection[Statement], most: int
) -> list[Mutant]:
    """Spread over the files and functions, with at most one for a statement or a line."""
    # That a condition is never met has been said already, of the statements under it.
    explained = {statement.around[-1] for statement in unrun if statement.around}
    statements = [statement for statement in reached if statement.node not in explained]
    statements.sort(key=_lot)
    candidates: list[Mutant] = []
    for statement in statements:
        if len(candidates) < most * _CANDIDATES_PER_MUTANT:
            candidates += _best_of(statement)
    chosen: list[Mutant] = []
    used: Counter[object] = Counter()
    while candidates and len(chosen) < most:
        best = min(candidates, key=lambda mutant: _rank(mutant, used))
        chosen.append(best)
        statement = best.statement
        used.update([statement.function, statement.path, best.kind])
        line = statement.path, best.old.lineno
        candidates = [m for m in candidates if (m.statement.path, m.old.lineno) != line]
    return sorted(chosen, key=lambda mutant: (mutant.statement.path, mutant.old.lineno))


def _rank(mutant: Mutant, used: Counter[object]) -> tuple[int, int, int]:
    statement, is_blunt = mutant.statement, mutant.kind >= Kind.OPPOSITE
    return (
        used[statement.function] + is_blunt,
        used[statement.path],
        mutant.kind + used[mutant.kind],
    )


def _lot(statement: Statement) -> str:
    """An order that does not favour the top of a file, and that edits elsewhere do not disturb."""
    return digest(statement.path, statement.owner, atoms(statement.node))


def _best_of(statement: Statement) -> Iterator[Mutant]:
    """A fault in the part that the change brought, if there is one."""
    written = set(statement.written)
    mutants = [
        mutant
        for mutant in mutants_of(statement)
        if written.intersection(range(mutant.old.lineno, (mutant.old.end_lineno or 0) + 1))
    ]
    if mutants:
        module = statement.module
        earlier = [module.derived(_expressions, node) for node in statement.earlier]
        yield min(mutants, key=lambda m: (any(atoms(_lost(m)) in old for old in earlier), m.kind))


def _expressions(node: ast.stmt) -> set[Atoms]:
    return {atoms(part) for part in header(node) if isinstance(part, ast.expr)}


def _lost(mutant: Mutant) -> ast.AST:
    """The part of the statement that the mutant does away with."""
    if mutant.kind != Kind.OPERAND:
        return mutant.old
    kept = {mutant.new, *own_children(mutant.new)}
    return next(value for value in vars(mutant.old)["values"] if value not in kept)
