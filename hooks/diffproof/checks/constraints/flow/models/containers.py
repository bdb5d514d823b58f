"""Builtins that gather the elements of an iterable, or fold them into one value."""

import ast
import collections

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    mappings,
    memory,
    methods,
    natives,
    numbers,
    operators,
    questions,
    sequences,
    subscripts,
)
from diffproof.checks.constraints.flow.kinds import class_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.models.registry import Models, lost, raises
from diffproof.checks.constraints.flow.sources import OPAQUE
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Cell,
    Collection,
    Constant,
    Mapping,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.guards import NEVER
from diffproof.checks.constraints.solver.terms import combine

models = Models()


@models("min", "max", least=1)
def _extreme(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    key, default = arguments.named.get("key"), arguments.named.get("default")

    def of_two(values: list[Value]) -> Value:
        a, b = map(numbers.term_of, values)
        if a is not None and b is not None:
            is_exact = all(one.exact and class_of(one) is class_of(values[0]) for one in values)
            term = combine("min" if name == "min" else "max", a, b)
            return numbers.of_term(walk, term, exact=is_exact)
        operators.ordered(walk, *values)
        are_known = all(map(class_of, values))
        return inputs.one_of(walk, values, OPAQUE) if are_known else lost(walk, values)

    first, *others = arguments.positional
    if others and not key:
        for other in others:
            first = natives.combinations(walk, [first, other], of_two)
        return first
    source = sequences.of_values(walk, tuple, arguments.positional) if others else first
    items = iteration.elements(walk, source)
    methods.keyed(walk, items, key)
    present = sequences.any_present(walk, items)
    return walk.branch(
        present, lambda: sequences.any_of(walk, items), lambda: default or raises(walk, ValueError)
    )


@models("sum", "functools.reduce")
def _fold(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    is_sum = name == "sum"
    source = arguments.get(0 if is_sum else 1)
    start = arguments.get(1, "start") or numbers.of_term(walk, 0) if is_sum else arguments.get(2)
    if source is None or start is None:
        return None
    totals = dict[str, Cell]()
    items = iteration.elements(walk, source)
    cell = memory.write(walk, totals, name, start, walk.clock)

    def add(item: Value) -> None:
        total = memory.read(walk, cell, Unknown)
        if is_sum:
            total = operators.binary(walk, ast.Add(), total, item)
        else:
            total = walk.call(arguments.positional[0], Arguments([total, item]))
        walk.memory.written.append((memory.write(walk, totals, name, total, walk.clock), False))

    Turns(walk).over(items, add)
    return memory.read(walk, cell, Unknown)


@models("list", "tuple", "set", "frozenset", "sorted", "collections.deque")
def _collect(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    cls = classes.BY_NAME.get(name.rpartition(".")[2], list)
    source = arguments.get(0)
    if cls is collections.deque and (most := arguments.get(1, "maxlen")):
        limit = numbers.term_of(most)
        if source or not isinstance(limit, int) or limit < sequences.MOST_ITEMS:
            return None  # It drops elements.
    items = iteration.elements(walk, source) if source else []
    if name == "sorted":
        methods.keyed(walk, items, arguments.named.get("key"))
    elif cls in classes.SETS:
        Turns(walk).over(items, lambda item: mappings.check_hashable(walk, item))
    is_ordered = source is None or iteration.is_ordered(walk, source)
    if name == "sorted" or cls in classes.SETS:
        items, is_ordered = sequences.shuffled(walk, items, fewer=cls in classes.SETS), False
    result = sequences.of_items(walk, cls, items, ordered=is_ordered)
    if isinstance(source, Collection) and source.cls in classes.SETS and len(items) > 1:
        result.size = sequences.size_of(walk, source) or inputs.count(walk)
    elif isinstance(source, Collection) and cls not in classes.SETS:
        result.size = source.size
    return result


@models("dict", "collections.OrderedDict", "collections.defaultdict", "collections.Counter")
def _dict(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    mapping = mappings.empty(walk, classes.BY_NAME[name.rpartition(".")[2]])
    if mapping.cls is collections.Counter and arguments.values:
        counted = arguments.get(0)
        is_listed = counted is not None and class_of(counted) not in (None, *classes.MAPPINGS)
        if counted and is_listed and not arguments.named:
            items = iteration.elements(walk, counted)
            Turns(walk).over(items, lambda key: _count(walk, mapping, key))
        else:
            memory.hand_over(walk, *arguments.values)
            mappings.blur(walk, mapping)
        return mapping
    if mapping.cls is collections.defaultdict and arguments.positional:
        factory = arguments.positional.pop(0)
        mapping.factory = None if class_of(factory) else factory
    methods.fill(walk, mapping, arguments)
    return mapping


def _count(walk: Walk, counter: Mapping, key: Value) -> None:
    mappings.check_hashable(walk, key)
    mappings.put(walk, counter, key, numbers.of_term(walk, combine("+", inputs.count(walk), 1)))


@models("any", "all", least=1)
def _any(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    decisive = NEVER
    for guard, item in iteration.elements(walk, arguments.positional[0], partly=True):
        if isinstance(item, Run):
            holds = walk.guards.both(walk.guards.less(0, item.size), walk.fact())
        else:
            holds = questions.truth(walk, item) if name == "any" else -questions.truth(walk, item)
        decisive = walk.guards.either(decisive, walk.guards.both(guard, holds))
    return questions.as_value(walk, decisive if name == "any" else -decisive)


@models("random.shuffle")
def _shuffle(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    for value in arguments.positional:
        subscripts.set_item(walk, value, None, Unknown())
    return walk.made(Constant(None))
