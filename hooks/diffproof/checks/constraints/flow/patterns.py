"""The patterns of `match`."""

import ast
from collections.abc import Iterable
from itertools import repeat

from diffproof.checks.constraints.flow import mappings, questions, sequences, variables
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.values import Constant, Instance, Mapping, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard


def matches(walk: Walk, pattern: ast.pattern, subject: Value) -> Guard:
    """Which of the current paths match. The pattern's names are bound on those."""
    match pattern:
        case ast.MatchValue(value):
            return questions.equal(walk, subject, walk.evaluate(value))
        case ast.MatchSingleton(value):
            return questions.same(walk, subject, Constant(value))
        case ast.MatchAs(inner, name):
            guard = matches(walk, inner, subject) if inner else ALWAYS
            if name:
                variables.bind(walk, name, subject)
            return guard
        case ast.MatchOr(patterns):
            found = NEVER
            for one in patterns:
                found = walk.guards.either(found, _within(walk, -found, one, subject))
            return found
        case _:
            return questions.where(walk, subject, lambda one: _structure(walk, pattern, one))


def _within(walk: Walk, guard: Guard, pattern: ast.pattern, subject: Value) -> Guard:
    def attempt() -> Value:
        return questions.as_value(walk, matches(walk, pattern, subject))

    return questions.truth(walk, walk.branch(guard, attempt, lambda: Constant(False)))


def _structure(walk: Walk, pattern: ast.pattern, subject: Value) -> Guard:
    cls = class_of(subject)
    match pattern:
        case ast.MatchClass():
            return _of_class(walk, pattern, subject)
        case ast.MatchSequence(patterns) if cls and cls not in (*classes.SEQUENCES, range):
            return NEVER
        case ast.MatchSequence(patterns) if not any(isinstance(p, ast.MatchStar) for p in patterns):
            if (values := sequences.in_order(walk, subject)) is not None:
                fits = questions.certainly(len(values) == len(patterns))
                return _all(walk, fits, patterns, values)
        case ast.MatchMapping() if cls and not isinstance(subject, Mapping):
            return NEVER
        case ast.MatchMapping(keys, patterns, None) if isinstance(subject, Mapping):
            found = [mappings.lookup(walk, subject, walk.evaluate(key)) for key in keys]
            present = walk.guards.all_of(-absent for _, absent in found)
            return _all(walk, present, patterns, [walk.choice(options) for options, _ in found])
        case _:
            pass
    return _blindly(walk, pattern, subject)


def _of_class(walk: Walk, pattern: ast.MatchClass, subject: Value) -> Guard:
    cls = questions.named_classes(walk, walk.evaluate(pattern.cls))[0]
    guard = questions.is_instance(walk, subject, cls)
    if cls in classes.MODELLED and not pattern.kwd_attrs:
        return _all(walk, guard, pattern.patterns, repeat(subject))
    if not isinstance(subject, Instance) or subject.cls.flavour == "plain":
        is_bare = not (pattern.patterns or pattern.kwd_attrs)
        return guard if is_bare else walk.guards.both(guard, _blindly(walk, pattern, subject))
    names = [*list(walk.program.fields(subject.cls))[: len(pattern.patterns)], *pattern.kwd_attrs]
    with walk.quietly():
        parts = [
            walk.branch(guard, lambda n=name: walk.attribute(subject, n), Unknown) for name in names
        ]
    return _all(walk, guard, [*pattern.patterns, *pattern.kwd_patterns], parts)


def _all(walk: Walk, guard: Guard, patterns: list[ast.pattern], values: Iterable[Value]) -> Guard:
    for pattern, value in zip(patterns, values, strict=False):
        guard = _within(walk, guard, pattern, value)
    return guard


def _blindly(walk: Walk, pattern: ast.pattern, subject: Value) -> Guard:
    for node in ast.walk(pattern):
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            variables.bind(walk, name, Unknown())
    walk.escape(subject)
    return walk.fact(walk.source_of(subject).hidden())
