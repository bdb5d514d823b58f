"""Builtins that give iterators."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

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


@models("range", least=1, most=3)
def _range(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def build(values: list[Value]) -> Value:
        for value in values:
            is_exact = value.exact or class_of(value) is not float
            if is_exact and walk.misfits(value, signatures.parse("Index")):
                return walk.reject(value, f"`range()` cannot take {describe(value)}")
        limits = [_whole(walk, value) for value in values]
        start, stop, step = (0, limits[0], 1) if len(limits) == 1 else (*limits, 1)[:3]

        def element(at: Term) -> Value:
            if isinstance(step, int) and step != 0:
                return numbers.of_term(walk, combine("+", start, combine("*", at, step)))
            return numbers.of_term(walk, start) if at == 0 else inputs.number(walk, int, OPAQUE)

        if len(limits) == 3:
            numbers.check_step(walk, values[2], step)
        if not isinstance(step, int) or step == 0:
            run = Run(inputs.count(walk, walk.source_of(*values).hidden()), element)
            return sequences.of_items(walk, range, [(ALWAYS, run)])
        span = combine("-", stop, start) if step > 0 else combine("-", start, stop)
        stride = abs(step)
        size = span if stride == 1 else combine("//", combine("+", span, stride - 1), stride)
        size = size if terms.extent(size)[0] >= 0 else combine("max", size, 0)
        if isinstance(size, int) and size <= 3:
            return sequences.of_values(walk, range, map(element, range(size)))
        return sequences.of_items(walk, range, [(ALWAYS, Run(size, element, counted=True))])

    values = [numbers.as_number(walk, one) for one in arguments.positional]
    return natives.combinations(walk, values, build)


def _whole(walk: Walk, value: Value) -> Term:
    term = numbers.term_of(value)
    if term is not None and terms.is_integer(term):
        return term
    source = walk.source_of(value)
    is_untouched = isinstance(value, Unknown) and value.number is None and value.size is None
    return inputs.number(walk, int, source if is_untouched else source.hidden()).term


def _generator(
    walk: Walk,
    arguments: Arguments,
    items: Callable[[], Items],
    cls: type,
    sources: Sequence[Value] = (),
) -> Value:
    """Its elements have an order if those of the `sources` do."""
    ordered = all(iteration.is_ordered(walk, source) for source in sources)

    def run() -> Value:
        return sequences.of_items(walk, list, items(), ordered=ordered)

    return walk.made(Lazy(cls, run, arguments.values))


@models("enumerate", least=1)
def _enumerate(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    source, given = arguments.positional[0], arguments.get(1, "start")
    start = _whole(walk, walk.single(given) or Unknown()) if given else 0

    def pair(position: Term, item: Value) -> Value:
        return sequences.pair(walk, numbers.of_term(walk, position), item)

    def pairs(at: Term, run: Run) -> Run:
        return Run(run.size, lambda n: pair(combine("+", at, n), run.element(n)), counted=True)

    def items() -> Items:
        numbered: Items = []
        position = start
        is_ordered = iteration.is_ordered(walk, source)
        found = iteration.elements(walk, source, partly=bool(walk.exceptions.muted))
        for guard, item in found:
            at = position if is_ordered or len(found) == 1 else inputs.count(walk)
            numbered.append((guard, pairs(at, item) if isinstance(item, Run) else pair(at, item)))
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
        sizes = [sequences.size_of(walk, one) for one in lists]
        counts = (inputs.count(walk) if one is None else one for one in sizes)

        def row(at: Term) -> Value:
            values = [sequences.element_at(walk, one, at) for one in lists]
            return sequences.of_values(walk, tuple, values)

        return [(ALWAYS, Run(reduce(partial(combine, "min"), counts), row))]

    return _generator(walk, arguments, items, zip)


@models("map", "filter", least=2, most=2)
def _map(walk: Walk, name: str, arguments: Arguments) -> Value | None:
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

    return _generator(walk, arguments, items, map if name == "map" else filter, [source])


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
    return _generator(walk, arguments, lambda: found, classes.Generator, [source])


@models("itertools.chain", "itertools.chain.from_iterable", least=1)
def _chain(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def items() -> Items:
        result = sequences.of_values(walk, list, [])
        parts: Items = [(ALWAYS, one) for one in arguments.positional]
        parts = iteration.elements(walk, arguments.positional[0]) if "from" in name else parts
        Turns(walk).over(
            parts, lambda part: sequences.extend(walk, result, iteration.elements(walk, part))
        )
        return result.items

    return _generator(walk, arguments, items, classes.Generator, arguments.positional)


@models("itertools.pairwise", "itertools.islice", least=1)
def _some(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def items() -> Items:
        found = iteration.elements(walk, arguments.positional[0], partly=name.endswith("islice"))

        def element(_: Term) -> Value:
            if name.endswith("islice"):
                return sequences.any_of(walk, found)
            return sequences.of_values(walk, tuple, [sequences.any_of(walk, found) for _ in "ab"])

        return [(ALWAYS, Run(inputs.count(walk), element))]

    return _generator(walk, arguments, items, classes.Generator)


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
