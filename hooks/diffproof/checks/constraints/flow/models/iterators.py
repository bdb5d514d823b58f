"""Builtins that give iterators."""

from collections.abc import Callable

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    natives,
    numbers,
    questions,
    sequences,
)
from diffproof.checks.constraints.flow.kinds import class_of, describe
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.models.registry import Models, raises
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Instance,
    Items,
    Lazy,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.solver import terms
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import Term, combine

models = Models()


@models("range")
def _range(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def build(values: list[Value]) -> Value:
        for value in values:
            is_exact = value.exact or class_of(value) is not float
            if is_exact and walk.misfits(value, signatures.parse("Index")):
                return walk.reject(value, f"`range()` cannot take {describe(value)}")
        limits = [_whole(walk, value) for value in values]
        start, stop, step = (0, limits[0], 1) if len(limits) == 1 else (*limits, 1)[:3]
        if len(limits) == 3:
            numbers.check_step(walk, values[2], step)
        if not isinstance(step, int) or step == 0:
            first = Run(
                inputs.count(walk, walk.source_of(*values).hidden()),
                lambda at: (
                    numbers.of_term(walk, start) if at == 0 else inputs.number(walk, int, OPAQUE)
                ),
            )
            return sequences.of_items(walk, range, [(ALWAYS, first)])
        span = combine("-", stop, start) if step > 0 else combine("-", start, stop)
        size = (
            span if abs(step) == 1 else combine("//", combine("+", span, abs(step) - 1), abs(step))
        )
        size = size if terms.extent(size)[0] >= 0 else combine("max", size, 0)
        run = Run(
            size,
            lambda at: numbers.of_term(walk, combine("+", start, combine("*", at, step))),
            counted=True,
        )
        if isinstance(size, int) and size <= 3:
            return sequences.of_values(walk, range, map(run.element, range(size)))
        return sequences.of_items(walk, range, [(ALWAYS, run)])

    values = [numbers.as_number(walk, one) for one in arguments.positional]
    return natives.combinations(walk, values, build) if 1 <= len(values) <= 3 else None


def _whole(walk: Walk, value: Value) -> Term:
    term = numbers.term_of(value)
    if term is not None and terms.is_integer(term):
        return term
    source = walk.source_of(value)
    is_untouched = isinstance(value, Unknown) and value.number is None and value.size is None
    return inputs.number(walk, int, source if is_untouched else source.hidden()).term


def _generator(
    walk: Walk, arguments: Arguments, items: Callable[[], Items], cls: type, *, ordered: bool = True
) -> Value:
    def run() -> Value:
        result = sequences.of_items(walk, list, items())
        result.ordered = ordered
        return result

    return iteration.lazily(walk, run, arguments.values, cls)


@models("enumerate")
def _enumerate(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    source, given = arguments.get(0), arguments.get(1, "start")
    if source is None:
        return None
    start = _whole(walk, walk.single(given) or Unknown()) if given else 0

    def pair(position: Term, item: Value) -> Value:
        return sequences.of_values(walk, tuple, (numbers.of_term(walk, position), item))

    def items() -> Items:
        numbered: Items = []
        position = start
        is_ordered = iteration.is_ordered(walk, source)
        found = iteration.elements(walk, source, partly=bool(walk.exceptions.muted))
        for guard, item in found:
            at = position if is_ordered or len(found) == 1 else inputs.count(walk)
            if isinstance(item, Run):
                run = Run(
                    item.size,
                    lambda n, at=at, item=item: pair(combine("+", at, n), item.element(n)),
                    counted=True,
                )
                numbered.append((guard, run))
            else:
                numbered.append((guard, pair(at, item)))
            is_certain = not isinstance(item, Run) and walk.guards.implies(walk.path, guard)
            position = combine("+", position, 1 if is_certain else inputs.count(walk))
        return numbered

    return _generator(walk, arguments, items, enumerate)


@models("zip")
def _zip(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def items() -> Items:
        columns = [iteration.elements(walk, one, partly=True) for one in arguments.positional]
        rows = [sequences.listed(walk, column) for column in columns]
        if all(row is not None for row in rows):
            pairs = zip(*(row or [] for row in rows), strict=False)
            return [(ALWAYS, sequences.of_values(walk, tuple, pair)) for pair in pairs]
        lists = [sequences.of_items(walk, list, column) for column in columns]
        sizes = [numbers.term_of(walk.single(sequences.length(walk, one))) for one in lists]
        size = None
        for one in sizes:
            one = inputs.count(walk) if one is None else one
            size = one if size is None else combine("min", size, one)

        def row(at: Term) -> Value:
            return sequences.of_values(
                walk, tuple, [sequences.element_at(walk, one, at) for one in lists]
            )

        return [(ALWAYS, Run(size or 0, row))]

    return _generator(walk, arguments, items, zip)


@models("map", "filter")
def _map(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    if len(arguments.positional) != 2:
        return None
    function, source = arguments.positional
    site = walk.node

    def items() -> Items:
        result = sequences.of_values(walk, list, [])

        def visit(item: Value) -> None:
            walk.node = site
            is_plain = class_of(function) is classes.NoneType and name == "filter"
            value = item if is_plain else walk.call(function, Arguments([item]))
            kept = questions.truth(walk, value) if name == "filter" else ALWAYS
            sequences.extend(walk, result, [(kept, item if name == "filter" else value)])

        Turns(walk).over(iteration.elements(walk, source), visit)
        return result.items

    return _generator(
        walk,
        arguments,
        items,
        map if name == "map" else filter,
        ordered=iteration.is_ordered(walk, source),
    )


@models("iter", "reversed")
def _iter(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    source = walk.single(arguments.get(0))
    ways = "__reversed__", "__getitem__"
    if source and name == "reversed" and source.exact and walk.lacks(source, *ways):
        return walk.reject(source, f"`reversed()` cannot take {describe(source)}")
    if source is None or len(arguments.values) > 1 or isinstance(source, Lazy | Instance):
        return None
    found = iteration.elements(walk, source)
    if name == "reversed":
        found = sequences.shuffled(walk, found[::-1])
    return _generator(
        walk,
        arguments,
        lambda: found,
        classes.Generator,
        ordered=iteration.is_ordered(walk, source),
    )


@models("itertools.chain", "itertools.chain.from_iterable")
def _chain(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def items() -> Items:
        result = sequences.of_values(walk, list, [])
        parts: Items = [(ALWAYS, one) for one in arguments.positional]
        parts = iteration.elements(walk, arguments.positional[0]) if "from" in name else parts
        Turns(walk).over(
            parts, lambda part: sequences.extend(walk, result, iteration.elements(walk, part))
        )
        return result.items

    is_ordered = all(iteration.is_ordered(walk, one) for one in arguments.positional)
    return (
        _generator(walk, arguments, items, classes.Generator, ordered=is_ordered)
        if arguments.positional
        else None
    )


@models("itertools.pairwise", "itertools.islice")
def _some(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def items() -> Items:
        found = iteration.elements(walk, arguments.positional[0], partly=name.endswith("islice"))

        def element(_: Term) -> Value:
            if name.endswith("islice"):
                return sequences.any_of(walk, found)
            return sequences.of_values(walk, tuple, [sequences.any_of(walk, found) for _ in "ab"])

        return [(ALWAYS, Run(inputs.count(walk), element))]

    return _generator(walk, arguments, items, classes.Generator) if arguments.positional else None


@models("next")
def _next(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    source, default = walk.single(arguments.get(0)), arguments.get(1)
    if source and walk.lacks(source, "__next__"):
        return walk.reject(source, f"`next()` cannot take {describe(source)}")
    if not isinstance(source, Lazy):
        return None
    items = iteration.elements(walk, source, partly=True)
    return walk.branch(
        sequences.any_present(walk, items),
        lambda: walk.choice(sequences.at_end(walk, items)),
        lambda: default or raises(walk, StopIteration),
    )
