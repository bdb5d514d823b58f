"""Inputs with which a condition of the old code and one of the new disagree."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from diffproof.checks.constraints.solver.guards import NEVER, Guard, Guards, OverBudgetError
from diffproof.checks.constraints.solver.witness import UndecidedError, witnesses
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.scopes import parameters
from diffproof_bot.evidence.behavior.conditions import Condition, Formulas, conditions_of
from diffproof_bot.evidence.behavior.literals import Literals
from diffproof_bot.evidence.behavior.versions import implementations

_MOST_SOLUTIONS, _MOST_CONDITIONS = 12, 8
_SECONDS = 1.0
"""For one function. Each question to Z3 has a limit of its own."""


def solutions_for(changes: Changes, old: Defined, new: Defined) -> list[dict[str, str]]:
    """Each gives the source of a value for some parts of the parameters that both sides have."""
    formulas, found = Formulas(), list[dict[str, str]]()
    names = ({p.arg for p in parameters(implementations(f)[-1].args)} for f in (old, new))
    inputs, deadline = set[str].intersection(*names), time.monotonic() + _SECONDS
    with suppress(OverBudgetError, RecursionError, ArithmeticError):
        before, after = (
            conditions_of(formulas, changes.once(Literals, side), function, inputs)
            for side, function in ((changes.base, old), (changes.head, new))
        )
        formulas.guards.allow_more()
        for question in dict.fromkeys(_questions(formulas.guards, before, after)):
            changes.runner.checkpoint()
            if len(found) >= _MOST_SOLUTIONS or time.monotonic() > deadline:
                break
            with suppress(UndecidedError):
                witness = next(witnesses(formulas.guards, question), None)
                if witness and (solution := formulas.solution(witness)) and solution not in found:
                    found.append(solution)
    return found


def _questions(guards: Guards, before: list[Condition], after: list[Condition]) -> Iterator[Guard]:
    """Where two conditions disagree, and then both outcomes of each that only one side has."""
    olds, news = _only_in(before, after), _only_in(after, before)
    pairs = [(old, new) for old, new in product(olds, news) if _are_related(guards, old, new)]
    for old, new in pairs:
        both = guards.both(old.reached, new.reached)
        for sign in (1, -1):
            yield guards.all_of([both, sign * old.holds, -sign * new.holds])
    for old, new in pairs:  # The new one may be the old one's negation, with its arms exchanged.
        for sign in (1, -1):
            yield guards.all_of([old.reached, new.reached, sign * old.holds, sign * new.holds])
    for condition, sign in product([*news, *olds], (1, -1)):
        yield guards.both(condition.reached, sign * condition.holds)
    for old, new in product(before, after):  # The same test, reached by other inputs.
        if abs(old.holds) == abs(new.holds) and old.reached != new.reached:
            only = (guards.both(a.reached, -b.reached) for a, b in ((old, new), (new, old)))
            yield from (guards.both(guard, old.holds) for guard in only if guard != NEVER)


def _only_in(these: list[Condition], those: list[Condition]) -> list[Condition]:
    known = {abs(condition.holds) for condition in those}
    return [condition for condition in these if abs(condition.holds) not in known][
        :_MOST_CONDITIONS
    ]


def _are_related(guards: Guards, old: Condition, new: Condition) -> bool:
    """Whether they ask about the same thing."""
    before, after = (
        {*guards.atoms(c.holds), *guards.symbols(guards.atoms(c.holds))} for c in (old, new)
    )
    return not before.isdisjoint(after)
