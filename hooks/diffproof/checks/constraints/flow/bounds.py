"""Values held against the bounds that are declared for them."""

from diffproof.checks.constraints.flow import natives, numbers, sequences
from diffproof.checks.constraints.flow.failure import Problem
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.values import Collection, Run, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver.guards import NEVER, Guard
from diffproof.checks.constraints.solver.terms import Limits, Numeric, Term, combine, is_integer

_BREACHES = {
    "ge": "below",
    "gt": "not above",
    "le": "above",
    "lt": "not below",
    "multiple_of": "against",
}
LENGTH_NAMES = {"ge": "min_length", "le": "max_length"}


def check(walk: Walk, callee: str, name: str, declared: Declared, value: Value) -> None:
    if not declared.holds_bounds:
        return
    options = [one for one in declared.alternatives if one.cls is not type(None)]
    if len(options) != 1 or options[0].vetted:
        return
    bounded = options[0]

    def within(measure: Value, culprit: Value, limits: Limits, *, is_length: bool) -> None:
        if (term := numbers.term_of(measure)) is None:
            return
        text = f"`{callee}()` is given a value out of bounds"
        label = f"len({name})" if is_length else name
        for relation, limit in limits.stated():
            outcome = f"{label}={{}}, {breach(relation, limit, is_length=is_length)}"
            problem = Problem("bound", ValueError, text, culprit, (term,), outcome)
            walk.fail(problem, _broken(walk, term, relation, limit), certain=False)

    def examine(one: Value) -> None:
        if bounded.cls in (int, float):
            within(one, one, bounded.limits, is_length=False)
        elif isinstance(one, Collection) and bounded.cls is one.cls:
            length = sequences.length(walk, one)
            walk.each(length, lambda size: within(size, one, bounded.lengths, is_length=True))
            _check_elements(walk, callee, name, bounded.argument(0), one)
        elif class_of(one) is bounded.cls and (size := natives.size_of_text(walk, one)) is not None:
            within(numbers.of_term(walk, size), one, bounded.lengths, is_length=True)

    walk.each(value, examine)


def breach(relation: str, limit: Numeric, *, is_length: bool) -> str:
    return f"{_BREACHES[relation]} {LENGTH_NAMES[relation] if is_length else relation}={limit}"


def _check_elements(
    walk: Walk, callee: str, name: str, declared: Declared, value: Collection
) -> None:
    for guard, item in sequences.items_of(walk, value) if declared.is_bounded else ():
        element = item.element(0) if isinstance(item, Run) else item
        absent = walk.restrict(sequences.any_present(walk, [(guard, item)]))
        if walk.path != NEVER:
            check(walk, callee, f"{name}[i]", declared, element)
        walk.rejoin(absent)


def _broken(walk: Walk, term: Term, relation: str, limit: Numeric) -> Guard:
    guards = walk.guards
    if relation == "multiple_of":
        is_exact = limit and isinstance(limit, int) and is_integer(term)
        return -guards.equal(combine("%", term, limit), 0) if is_exact else NEVER
    if relation in ("ge", "lt"):
        return guards.less(term, limit) if relation == "ge" else -guards.less(term, limit)
    return guards.less(limit, term) if relation == "le" else -guards.less(limit, term)
