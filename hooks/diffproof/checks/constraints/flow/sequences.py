"""Lists, tuples and sets: the elements that the writes on each path have left in them."""

from collections.abc import Iterable

from diffproof.checks.constraints.flow import inputs, numbers
from diffproof.checks.constraints.flow.sources import AMBIENT
from diffproof.checks.constraints.flow.values import (
    Collection,
    Constant,
    Items,
    Mutable,
    Options,
    Run,
    Unknown,
    Value,
    outside_runs,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import Term, combine

MOST_ITEMS = 24
_MOST_LENGTHS = 8


def of_values(walk: Walk, cls: type, values: Iterable[Value]) -> Collection:
    return of_items(walk, cls, [(ALWAYS, value) for value in values])


def pair(walk: Walk, first: Value, second: Value) -> Collection:
    return of_values(walk, tuple, (first, second))


def of_items(walk: Walk, cls: type, items: Items, *, ordered: bool = True) -> Collection:
    collection = walk.made(Collection(cls, list(items)))
    collection.ordered = ordered and cls not in classes.SETS
    if len(items) > MOST_ITEMS:
        walk.escape(*outside_runs(items))
        collection.items = [(ALWAYS, inputs.unknown_run(walk))]
    return collection


def copy(walk: Walk, original: Collection) -> Collection:
    copied = of_items(walk, original.cls, items_of(walk, original), ordered=original.ordered)
    copied.size = original.size
    return copied


def items_of(walk: Walk, collection: Collection) -> Items:
    if collection.shared and collection.epoch != walk.memory.epoch:
        collection.source = collection.source.hidden()
        collection.items = [(ALWAYS, inputs.unknown_run(walk, collection.source))]
        collection.size = collection.parts = collection.facts = None
        collection.epoch = walk.memory.epoch
    items: Items = []
    began = walk.guards.steps
    for guard, item in collection.items:
        if items and walk.is_intricate(began) and collection.cls not in (tuple, frozenset, range):
            give_up(walk, collection)
            return items_of(walk, collection)
        if walk.guards.both(walk.path, guard) != NEVER:
            items.append((guard, item))
    return items


def give_up(walk: Walk, container: Mutable) -> None:
    """Its contents have become too many, or too intricate, to keep track of."""
    walk.escape(container)
    container.epoch = -1


def listed(walk: Walk, items: Items) -> list[Value] | None:
    """The elements, if they are the same on all current paths."""
    values = outside_runs(items)
    is_certain = all(walk.guards.implies(walk.path, guard) for guard, _ in items)
    return values if is_certain and len(values) == len(items) else None


def in_order(walk: Walk, value: Value | None) -> list[Value] | None:
    if isinstance(value, Collection) and value.ordered:
        return listed(walk, items_of(walk, value))
    return None


def any_present(walk: Walk, items: Items) -> Guard:
    found = NEVER
    began = walk.guards.steps
    for guard, item in items:
        if walk.is_intricate(began):
            return walk.guards.either(found, walk.fact(AMBIENT))
        present = walk.guards.less(0, item.size) if isinstance(item, Run) else ALWAYS
        found = walk.guards.either(found, walk.guards.both(guard, walk.asked(present)))
    return found


def counted(walk: Walk, items: Items) -> Value:
    totals: dict[Term, Guard] = {0: walk.path}
    began = walk.guards.steps
    for guard, item in items:
        amount = item.size if isinstance(item, Run) else 1
        before, totals = totals, dict[Term, Guard]()
        for total, paths in before.items():
            for term, condition in ((combine("+", total, amount), guard), (total, -guard)):
                if (share := walk.guards.both(paths, condition)) != NEVER:
                    totals[term] = walk.guards.either(totals.get(term, NEVER), share)
        if len(totals) > _MOST_LENGTHS or walk.is_intricate(began):
            return numbers.of_term(walk, inputs.count(walk, AMBIENT))
    return walk.choice([(paths, numbers.of_term(walk, total)) for total, paths in totals.items()])


def length(walk: Walk, collection: Collection) -> Value:
    items = items_of(walk, collection)
    if collection.size is not None:
        return numbers.of_term(walk, collection.size)
    if collection.cls not in classes.SETS or len(items) < 2:
        return counted(walk, items)
    values = listed(walk, items) or [Unknown()]
    constants = [value.value for value in values if isinstance(value, Constant)]
    known = len(constants) == len(values)
    return numbers.of_term(walk, len(set(constants)) if known else inputs.count(walk))


def size_of(walk: Walk, collection: Collection) -> Term | None:
    """Its length, if one term gives it on all current paths."""
    return numbers.term_of(walk.single(length(walk, collection)))


def changing(walk: Walk, container: Mutable, *, adding: bool = False) -> None:
    walk.memory.written.append((container, adding))
    container.size = container.facts = None
    if container.shared:  # Some other shared value may be this very object.
        walk.memory.epoch += 1
        container.epoch = walk.memory.epoch


def extend(walk: Walk, collection: Collection, items: Items) -> None:
    items_of(walk, collection)
    changing(walk, collection, adding=True)
    for guard, item in items:
        collection.items.append((walk.guards.both(walk.path, guard), item))
        if not isinstance(item, Run):
            walk.moved(item, f"is added to a {collection.cls.__name__}")
            if collection.shared:
                walk.escape(item)
    if len(collection.items) > 2 * MOST_ITEMS:
        give_up(walk, collection)


def replace(walk: Walk, collection: Collection, values: list[Value] | None) -> None:
    """New contents on the current paths. None means that they are no longer known."""
    old = items_of(walk, collection)
    changing(walk, collection)
    elsewhere = ((walk.guards.both(guard, -walk.path), item) for guard, item in collection.items)
    collection.items = [(guard, item) for guard, item in elsewhere if guard != NEVER]
    if values is None:
        collection.items.append((walk.path, inputs.unknown_run(walk)))
    collection.items += [(walk.path, value) for value in values or ()]
    lost = outside_runs(old) if values is None else []
    walk.escape(*(values if values and collection.shared else lost))


def shuffled(walk: Walk, items: Items, *, fewer: bool = False) -> Items:
    """The same elements in an order that is not known, perhaps without their repetitions."""

    def anywhere(run: Run) -> Run:
        elsewhere = inputs.count(walk)
        size = combine("min", run.size, combine("+", inputs.count(walk), 1)) if fewer else run.size
        # Any of the elements may be the only one, and so come first.
        first = elsewhere if run.counted else 0
        return Run(size, lambda position: run.element(first if position == 0 else elsewhere))

    return [(guard, anywhere(item) if isinstance(item, Run) else item) for guard, item in items]


def at_end(walk: Walk, items: Items, *, last: bool = False) -> Options:
    """The first or last element, on the paths that have one."""
    found: Options = []
    rest = walk.path
    for guard, item in reversed(items) if last else items:
        share = walk.guards.both(rest, any_present(walk, [(guard, item)]))
        if share != NEVER:
            value = item.element(-1 if last else 0) if isinstance(item, Run) else item
            found.append((share, value))
            rest = walk.guards.both(rest, -share)
    return found


def element_at(walk: Walk, collection: Collection, index: Term) -> Value:
    """The index is within range."""
    items = items_of(walk, collection)
    values = listed(walk, items)
    if not collection.ordered and len(items) > 1:
        return any_of(walk, items)
    if values is not None and isinstance(index, int):
        return values[index] if -len(values) <= index < len(values) else Unknown()
    if values is not None and len(values) <= _MOST_LENGTHS:
        positions = range(-len(values), len(values))
        options = [(walk.guards.equal(index, at), values[at]) for at in positions]
        return walk.choice(options)
    match items:
        case [(_, Run() as run)] if not run.counted or (isinstance(index, int) and index >= 0):
            return run.element(index)
        case _ if index in (0, -1) and not any(isinstance(i, Run) and i.counted for _, i in items):
            found = at_end(walk, items, last=index == -1)
            return walk.choice([*found, (-any_present(walk, items), Unknown())])
        case _:
            return any_of(walk, items)


def any_of(walk: Walk, items: Items) -> Value:
    """One of the elements. An operation fails for it only if it fails for all that are there."""
    options: Options = []
    rest = ALWAYS
    for position, (guard, item) in enumerate(items[:_MOST_LENGTHS]):
        is_last = -any_present(walk, items[position + 1 :])
        picked = is_last if is_last == ALWAYS else walk.guards.either(is_last, walk.fact())
        if len(items) > 1:
            picked = walk.guards.both(picked, any_present(walk, [(guard, item)]))
        value = item.element(inputs.count(walk)) if isinstance(item, Run) else item
        options.append((walk.guards.both(rest, picked), value))
        rest = walk.guards.both(rest, -picked)
    walk.escape(*outside_runs(items[_MOST_LENGTHS:]))
    if len(items) > _MOST_LENGTHS or not options:
        return walk.choice([*options, (rest, Unknown())])
    return walk.choice([*options[:-1], (walk.guards.either(options[-1][0], rest), options[-1][1])])
