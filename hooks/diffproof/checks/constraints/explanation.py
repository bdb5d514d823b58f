"""Putting a failure into words: the steps of a value, or a counterexample."""

import ast
from collections.abc import Iterator

from diffproof.checks.constraints.alarm import Alarm
from diffproof.checks.constraints.flow import numbers
from diffproof.checks.constraints.flow.failure import Failure, Nature
from diffproof.checks.constraints.flow.kinds import class_of, describe
from diffproof.checks.constraints.flow.values import (
    Collection,
    Constant,
    Frame,
    Origin,
    Value,
    options_of,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.solver.guards import NEVER
from diffproof.checks.constraints.solver.terms import Numeric, Symbol, evaluate, symbols
from diffproof.checks.constraints.verdict import Verdict
from diffproof.finding import Counterexample, Step

_CODES: dict[Nature, str] = {
    "type": "CON001",
    "bound": "CON004",
    "guard": "CON005",
    "division": "CON006",
    "index": "CON007",
}
_MOST_MOVES = 6


class _Values(dict[Symbol, Numeric]):
    """A symbol that the failure does not depend on takes any value that it may have."""

    def __missing__(self, symbol: Symbol) -> Numeric:
        self[symbol] = symbol.limits.example(symbol.integer) or 0
        return self[symbol]


def explain(walk: Walk, failure: Failure, verdict: Verdict) -> Alarm:
    problem, stack = failure.problem, failure.frame.stack()
    culprit = problem.culprit
    origin = culprit.origin if culprit else None
    path, node = failure.path, failure.node
    if problem.nature == "guard":
        path, node = failure.frame.called_from, failure.frame.call or node
    if problem.nature == "type":
        message, counterexample = f"{_capitalised(problem.text)} ({problem.error})", None
        if culprit and origin and (maker := _maker(origin)) != failure.frame.name:
            where = f"`{maker}()`" if maker else "the module"
            message += f"; {_definite(describe(culprit))} comes from {where}"
        identity = getattr(class_of(culprit) if culprit else None, "__name__", "object")
    else:
        message, counterexample = _with_counterexample(walk, failure, verdict)
        identity = problem.text.partition("`")[0] or problem.error
    is_below = len(stack) > 1 and (path != stack[0].path or stack[1].call is not node)
    if is_below and stack[0].name and f"`{stack[0].name}()`" not in message:
        message += f", when called from `{stack[0].name}()`"
    return Alarm(
        _CODES[problem.nature],
        path,
        node,
        message,
        tuple(_steps(walk, failure)),
        counterexample,
        identity,
        site=failure.node,
        source=origin.node if origin and problem.nature == "type" else None,
        calls=tuple((frame.path, frame.node) for frame in stack[1:]),
        inevitable=verdict.inevitable,
    )


def _capitalised(text: str) -> str:
    return text if text.startswith("bytes") else text[0].upper() + text[1:]


def _definite(words: str) -> str:
    return words if words.startswith("the ") else f"the {words.split()[-1]}"


def _maker(origin: Origin) -> str:
    return next(filter(None, (frame.name for frame in reversed(origin.frame.stack()))), "")


def _with_counterexample(
    walk: Walk, failure: Failure, verdict: Verdict
) -> tuple[str, Counterexample]:
    problem, witness = failure.problem, verdict.witness
    values = _Values(witness.values)
    try:
        outcome = problem.outcome.format(*(evaluate(term, values) for term in problem.terms))
        outcome = outcome or _refused(walk, failure, verdict, values)
    except ArithmeticError:
        outcome = problem.error
    involved = {*symbols(*problem.terms), *walk.guards.symbols(witness.path)}
    involved |= values.keys() - witness.values.keys()
    named = sorted((one for one in involved if one.name), key=lambda one: one.name)
    inputs = {one.name: values[one] if one.integer else float(values[one]) for one in named}
    for atom, holds in sorted(witness.path.items()):
        if (fact := walk.conditions.facts.get(atom)) and fact.kind == "flag":
            inputs[fact.source.name] = holds
    given = ", ".join(f"{name}={value}" for name, value in inputs.items())
    entry = failure.frame.stack()[0]
    name = walk.program.scope_of(entry.path, entry.node).qualified_name
    message = f"{problem.text}: {given} gives {outcome}" if given else f"{problem.text}: {outcome}"
    return message, Counterexample(entry.path, name, tuple(inputs.items()), problem.error)


def _refused(walk: Walk, failure: Failure, verdict: Verdict, values: _Values) -> str:
    """The numbers that the guard looks at, and the guard."""
    test = failure.problem.guard_test or ast.Constant(None)
    given: list[str] = []
    for name, value in failure.frame.arguments.items():
        for guard, one in options_of(value) if name in shapes.names_used(test) else ():
            is_meant = walk.guards.follow(guard, values, verdict.witness.path) is not None
            if is_meant and isinstance(one, Constant) and not isinstance(one.value, str | bytes):
                given.append(f"{name}={one.value}")
            elif is_meant and (term := numbers.term_of(one)) is not None:
                given.append(f"{name}={evaluate(term, values)}")
    words = ast.unparse(test)
    refusal = f"refused by the test `{words}`" if len(words) < 80 else "refused by its guard"
    return f"{', '.join(given)}, {refusal}" if given else f"arguments {refusal}"


def _steps(walk: Walk, failure: Failure) -> Iterator[Step]:
    culprit = _traveller(failure)
    origin = culprit.origin if culprit else None
    timed: list[tuple[float, Step]] = []
    for frame in failure.frame.stack()[1:]:
        text = _calling(frame, culprit)
        timed.append((frame.began + 0.5, Step(frame.called_from, _line(frame.call), text)))
    if culprit and origin:
        start = Step(origin.path, _line(origin.node), _making(culprit, origin))
        timed.append((origin.clock - 0.25, start))
        earlier = (move for move in origin.moves or () if move.clock <= failure.clock)
        moves = [move for move in earlier if walk.guards.both(move.guard, failure.guard) != NEVER]
        for move in moves[-_MOST_MOVES:]:
            timed.append((move.clock, Step(move.path, _line(move.node), f"it {move.text}")))
    if timed:
        yield from dict.fromkeys(step for _, step in sorted(timed, key=lambda pair: pair[0]))
        yield Step(failure.path, _line(failure.node), f"{failure.problem.error} is raised")


def _traveller(failure: Failure) -> Value | None:
    """The value whose way is worth showing. A computed number has its counterexample instead."""
    culprit = failure.problem.culprit
    if failure.problem.nature == "type":
        return culprit
    origin = culprit.origin if isinstance(culprit, Constant | Collection) else None
    return culprit if origin and _line(origin.node) != _line(failure.node) else None


def _calling(frame: Frame, culprit: Value | None) -> str:
    for name, value in frame.arguments.items():
        if any(option is culprit for _, option in options_of(value)):
            return f"it is passed to `{frame.name}()` as `{name}`"
    return f"`{frame.name}()` is called"


def _making(value: Value, origin: Origin) -> str:
    match origin.node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if describe(value) == "None":
            return f"`{name}()` ends without a `return`, and so gives None"
        case _ if origin.is_default:
            return f"{describe(value)} is the default"
        case ast.arg(name):
            return f"`{name}` is declared to hold {describe(value)}"
        case _:
            return f"{describe(value)} starts here"


def _line(node: ast.AST | None) -> int:
    return getattr(node, "lineno", 1)
