"""Builtins and standard functions that look into their arguments."""

import ast
import collections
import io
from collections.abc import Callable

from diffproof.checks.constraints.flow import (
    attributes,
    construction,
    container_methods,
    inputs,
    iteration,
    mappings,
    memory,
    natives,
    numbers,
    operators,
    questions,
    sequences,
    subscripts,
)
from diffproof.checks.constraints.flow.kinds import FUNCTION, TEXT, class_of, describe, type_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.sources import OPAQUE, an_input
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Bound,
    Cell,
    ClassObject,
    Collection,
    Constant,
    Instance,
    Items,
    Lazy,
    Mapping,
    Native,
    Outside,
    Run,
    Super,
    Symbolic,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver import terms
from diffproof.checks.constraints.solver.constraints import Disjunction, HasAttribute, Subtype
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER
from diffproof.checks.constraints.solver.terms import Term, combine
from diffproof.checks.constraints.solver.types import ANYTHING

Model = Callable[[Walk, str, Arguments], Value | None]
"""None means that the call has a shape which the model does not cover."""
MODELS: dict[str, Model] = {}
_OPERATORS: dict[str, ast.operator] = {
    "operator.add": ast.Add(),
    "operator.sub": ast.Sub(),
    "operator.mul": ast.Mult(),
    "operator.truediv": ast.Div(),
    "operator.or_": ast.BitOr(),
    "operator.and_": ast.BitAnd(),
}
_NOT_JSON = (
    *(set, frozenset, bytes, range, classes.Generator, classes.Path, map, filter, zip),
    *(classes.BY_NAME[name] for name in ("datetime", "date", "timedelta", "Decimal", "deque")),
    *(classes.DictKeys, classes.DictValues, classes.DictItems),
)


def models(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update((name if "." in name else f"builtins.{name}", model) for name in names)
        return model

    return register


def call(walk: Walk, name: str, arguments: Arguments) -> Value:
    short = name.removeprefix("builtins.")
    if not arguments.vague and name in MODELS and (result := MODELS[name](walk, short, arguments)):
        return result
    if overloads := signatures.of_function(name):
        return natives.apply(walk, short, overloads, arguments)
    cls = classes.named(name)
    if cls and issubclass(cls, BaseException):
        for value in arguments.values:
            walk.escape(value)
        return walk.made(Native(cls))
    return natives.unlisted(walk, name, arguments)


def _by_table(walk: Walk, name: str, arguments: Arguments) -> Value:
    overloads = signatures.of_function(name if "." in name else f"builtins.{name}")
    return natives.apply(walk, name, overloads, arguments) if overloads else walk.unknown()


@models("len")
def _len(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def measure(value: Value) -> Value:
        if walk.require(HasAttribute(type_of(value), "__len__"), "it is passed to len()"):
            return walk.reject(value, f"`len()` cannot take {describe(value)}")
        if isinstance(value, Collection):
            return sequences.length(walk, value)
        if isinstance(value, Mapping):
            return sequences.counted(walk, mappings.view(walk, value, lambda key, _: key))
        if isinstance(value, Instance) and isinstance(value.cls.find("__len__"), Class):
            return walk.call(walk.attribute(value, "__len__"), Arguments())
        if isinstance(value, Unknown):
            walk.risk()
            return numbers.of_term(walk, inputs.size_of(walk, value))
        size = natives.size_of_text(walk, value)
        return numbers.of_term(walk, inputs.count(walk) if size is None else size)

    return (first := arguments.get(0)) and walk.each(first, measure)


@models("isinstance")
def _isinstance(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    if len(arguments.positional) != 2:
        return None
    value, found = arguments.positional[0], NEVER
    for cls in questions.named_classes(walk, arguments.positional[1]):
        found = walk.guards.either(found, questions.is_instance(walk, value, cls))
    return questions.as_value(walk, found)


@models("hasattr", "getattr", "setattr")
def _by_name(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    match arguments.positional:
        case [owner, Constant(str(attribute))] if name == "hasattr":
            return questions.as_value(walk, attributes.has(walk, owner, attribute))
        case [owner, Constant(str(attribute))]:
            return walk.attribute(owner, attribute)
        case [owner, Constant(str(attribute)), value] if name == "setattr":
            attributes.put(walk, owner, attribute, value)
            return Constant(None)
        case [owner, Constant(str(attribute)), default]:
            present = attributes.has(walk, owner, attribute)
            return walk.branch(present, lambda: walk.attribute(owner, attribute), lambda: default)
        case _:
            for value in arguments.positional[:1]:
                if isinstance(value, Instance):
                    value.tested = True
            return None


@models("callable")
def _callable(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def question(value: Value) -> int:
        if type_of(value) == FUNCTION or isinstance(value, ClassObject):
            return ALWAYS
        return attributes.has(walk, value, "__call__")

    first = arguments.get(0)
    return first and questions.as_value(walk, questions.where(walk, first, question))


@models("type")
def _type(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def of(value: Value) -> Value:
        if isinstance(value, Instance) and value.exact:
            return ClassObject(value.cls)
        cls = class_of(value)
        is_sure = getattr(value, "exact", True) and cls and type_of(value) == classes.plain(cls)
        if cls and is_sure and classes.named(f"builtins.{cls.__name__}") is cls:
            return Outside(f"builtins.{cls.__name__}")
        if isinstance(value, Symbolic):
            value.tested = True
        return Unknown(walk.source_of(value).hidden())

    return walk.each(arguments.positional[0], of) if len(arguments.positional) == 1 else None


@models("super")
def _super(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    frame = walk.frame
    receiver = next(iter(frame.arguments.values()), None)
    match arguments.positional:
        case [ClassObject(cls, True), Instance() as instance]:
            return Super(instance, cls)
        case [] if receiver and (owner := walk.program.owner_of(frame.path, frame.node)):
            return Super(receiver, owner)
        case _:
            arguments.positional += filter(None, [receiver])
            return None


@models("object")
def _object(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return Native(object)


@models("bool")
def _bool(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return (first := arguments.get(0)) and questions.as_value(walk, questions.truth(walk, first))


@models("str")
def _str(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def convert(value: Value) -> Value:
        if class_of(value) is str and type_of(value) == classes.plain(str):
            return value
        walk.risk()
        return natives.text(walk, str, walk.source_of(value).hidden())

    return walk.each(arguments.get(0) or Constant(""), convert)


@models("int", "float", "abs", "round", "math.floor", "math.ceil")
def _numeric(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def convert(value: Value) -> Value:
        term = numbers.term_of(value)
        if term is not None and len(arguments.values) == 1:
            is_exact = name != "abs" or getattr(value, "exact", True)
            return numbers.of_term(walk, _converted(name, term), exact=is_exact)
        if name == "round" and term is not None:
            cls = class_of(value) if class_of(arguments.values[1]) is int else None
            return inputs.declared_value(walk, Declared(cls), OPAQUE)
        if (
            isinstance(value, Constant)
            and isinstance(value.value, str)
            and len(arguments.values) == 1
        ):
            if name in ("int", "float") and len(value.value) < 20:
                try:
                    return numbers.of_term(walk, (int if name == "int" else float)(value.value))
                except ValueError:
                    return walk.reject(
                        value, f"`{name}()` cannot read this text as a number", ValueError
                    )
        return _by_table(walk, name, Arguments([value, *arguments.values[1:]]))

    first = arguments.get(0)
    return first and walk.each(numbers.as_number(walk, first), convert)


def _converted(name: str, term: Term) -> Term:
    if name == "abs":
        return combine("max", term, combine("-", 0, term))
    if name == "float":
        return combine("/", term, 1) if terms.is_integer(term) else term
    if terms.is_integer(term):
        return term
    if name == "math.ceil":
        return combine("-", 0, _converted("math.floor", combine("-", 0, term)))
    return combine(
        "round" if name == "round" else "trunc",
        combine("//", term, 1) if name == "math.floor" else term,
    )


@models("divmod")
def _divmod(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    if len(arguments.positional) != 2 or class_of(arguments.positional[0]) in classes.TEXTS:
        return None
    parts = (
        operators.binary(walk, op, *arguments.positional) for op in (ast.FloorDiv(), ast.Mod())
    )
    return sequences.of_values(walk, tuple, parts)


@models("min", "max")
def _extreme(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    key, default = arguments.named.get("key"), arguments.named.get("default")

    def of_two(values: list[Value]) -> Value:
        a, b = map(numbers.term_of, values)
        if a is not None and b is not None:
            is_exact = class_of(values[0]) is class_of(values[1]) and all(
                getattr(one, "exact", True) for one in values
            )
            return numbers.of_term(
                walk, combine("min" if name == "min" else "max", a, b), exact=is_exact
            )
        operators.ordered(walk, *values)
        return (
            inputs.one_of(walk, values, OPAQUE)
            if all(map(class_of, values))
            else _lost(walk, values)
        )

    if len(arguments.positional) > 1 and not key:
        result = arguments.positional[0]
        for other in arguments.positional[1:]:
            result = natives.combinations(walk, [result, other], of_two)
        return result
    if not arguments.positional:
        return None
    several = sequences.of_values(walk, tuple, arguments.positional)
    items = iteration.elements(
        walk, arguments.positional[0] if len(arguments.positional) == 1 else several
    )
    container_methods.keyed(walk, items, key)
    present = sequences.any_present(walk, items)
    return walk.branch(
        present, lambda: sequences.any_of(walk, items), lambda: default or _raises(walk, ValueError)
    )


def _lost(walk: Walk, values: list[Value]) -> Value:
    for value in values:
        if not isinstance(value, Unknown):
            walk.escape(value)
    return Unknown(walk.source_of(*values).hidden())


def _raises(walk: Walk, error: type) -> Value:
    walk.throw(error, walk.path)
    return Unknown()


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
        walk.written.append((memory.write(walk, totals, name, total, walk.clock), False))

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
        container_methods.keyed(walk, items, arguments.named.get("key"))
    elif cls in classes.SETS:
        Turns(walk).over(items, lambda item: mappings.check_hashable(walk, item))
    is_shuffled = name == "sorted" or cls in classes.SETS
    result = sequences.of_items(
        walk,
        cls,
        sequences.shuffled(walk, items, fewer=cls in classes.SETS) if is_shuffled else items,
    )
    result.ordered = not is_shuffled and (source is None or iteration.is_ordered(walk, source))
    if isinstance(source, Collection) and source.cls in classes.SETS and len(items) > 1:
        result.size = numbers.term_of(walk.single(sequences.length(walk, source))) or inputs.count(
            walk
        )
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
            memory.hand_over(walk, arguments)
            mappings.blur(walk, mapping)
        return mapping
    if mapping.cls is collections.defaultdict and arguments.positional:
        factory = arguments.positional.pop(0)
        mapping.factory = None if class_of(factory) else factory
    container_methods.fill(walk, mapping, arguments)
    return mapping


def _count(walk: Walk, counter: Mapping, key: Value) -> None:
    mappings.check_hashable(walk, key)
    mappings.put(walk, counter, key, numbers.of_term(walk, combine("+", inputs.count(walk), 1)))


@models("re.sub")
def _substitute(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return natives.substituted(walk, arguments)


@models("dataclasses.asdict", "dataclasses.replace")
def _record(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    record = walk.single(arguments.get(0))
    if not isinstance(record, Instance) or record.cls.flavour != "dataclass":
        return None
    if name.endswith("replace"):
        return construction.replaced(walk, record, arguments)
    return None if arguments.named else construction.as_dict(walk, record, deep=True)


@models("range")
def _range(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def build(values: list[Value]) -> Value:
        for value in values:
            is_exact = getattr(value, "exact", True) or class_of(value) is not float
            if is_exact and walk.require(
                Subtype(type_of(value), signatures.parse("Index")), "it bounds a range"
            ):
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
        found = iteration.elements(walk, source, partly=bool(walk.muted))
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
    if source and name == "reversed" and getattr(source, "exact", True):
        ways = tuple(HasAttribute(type_of(source), one) for one in ("__reversed__", "__getitem__"))
        if walk.require(Disjunction(ways), "it is reversed"):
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


@models(*_OPERATORS)
def _operator(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    is_pair = len(arguments.positional) == 2
    return operators.binary(walk, _OPERATORS[name], *arguments.positional) if is_pair else None


@models("operator.itemgetter", "operator.attrgetter")
def _getter(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    if len(arguments.values) != 1:
        return None
    return walk.made(Bound(Outside(f"{name}.__call__"), arguments))


@models("operator.itemgetter.__call__", "operator.attrgetter.__call__")
def _get(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    match arguments.positional:
        case [key, container] if "item" in name:
            return subscripts.get_item(walk, container, key)
        case [Constant(str(attribute)), owner] if "." not in attribute:
            return walk.attribute(owner, attribute)
        case _:
            return None


@models("random.shuffle")
def _shuffle(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    for value in arguments.positional:
        subscripts.set_item(walk, value, None, Unknown())
    return walk.made(Constant(None))


@models("json.dumps", "json.dump")
def _json(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def check(value: Value, depth: int) -> Value:
        cls = class_of(value)
        is_object = (
            isinstance(value, Instance) and value.cls.flavour != "namedtuple" and value.exact
        )
        if (is_object or cls in _NOT_JSON) and type_of(value) not in (ANYTHING, TEXT):
            return walk.reject(value, f"`{name}()` cannot take {describe(value)}")
        if depth < 3 and isinstance(value, Collection | Mapping):
            items = (
                mappings.view(walk, value, lambda _, one: one)
                if isinstance(value, Mapping)
                else sequences.items_of(walk, value)
            )
            Turns(walk).over(items, lambda item: walk.each(item, lambda one: check(one, depth + 1)))
        return value

    if arguments.positional and arguments.named.keys().isdisjoint(("default", "cls", "skipkeys")):
        walk.each(arguments.positional[0], lambda one: check(one, 0))
    return None


@models("next")
def _next(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    source, default = walk.single(arguments.get(0)), arguments.get(1)
    if source and walk.require(HasAttribute(type_of(source), "__next__"), "it is passed to next()"):
        return walk.reject(source, f"`next()` cannot take {describe(source)}")
    if not isinstance(source, Lazy):
        return None
    items = iteration.elements(walk, source, partly=True)
    return walk.branch(
        sequences.any_present(walk, items),
        lambda: walk.choice(sequences.at_end(walk, items)),
        lambda: default or _raises(walk, StopIteration),
    )


@models("any", "all")
def _any(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    source = arguments.get(0)
    if source is None:
        return None
    items = iteration.elements(walk, source, partly=True)
    decisive = NEVER
    for guard, item in items:
        if isinstance(item, Run):
            holds = walk.guards.both(walk.guards.less(0, item.size), walk.fact())
        else:
            holds = questions.truth(walk, item) if name == "any" else -questions.truth(walk, item)
        decisive = walk.guards.either(decisive, walk.guards.both(guard, holds))
    return questions.as_value(walk, decisive if name == "any" else -decisive)


@models("open")
def _open(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    _by_table(walk, name, arguments)
    mode = arguments.get(1, "mode") or Constant("r")
    if not isinstance(mode, Constant) or not isinstance(mode.value, str):
        return Unknown()
    cls = io.BufferedRandom if "b" in mode.value else io.TextIOWrapper
    source = walk.source_of(*arguments.values)
    return walk.made(Native(cls, an_input("the file") if source.free else source))


@models("os.getenv", "os.environ.get")
def _environment(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    key, default = arguments.get(0), arguments.get(1, "default")
    if not isinstance(key, Constant):
        return None
    variable = walk.globals.setdefault(
        ("environ", key.value), Native(str, an_input("the variable"))
    )
    fresh = an_input(f"{key.value!r} in os.environ")
    holder = walk.globals.setdefault(("in environ", key.value), Unknown(fresh))
    is_set = walk.ask(holder, "set") if isinstance(holder, Unknown) else ALWAYS
    return walk.choice(
        [(is_set, walk.made(variable)), (-is_set, default or walk.made(Constant(None)))]
    )


@models("functools.partial")
def _partial(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    callee = arguments.get(0)
    return callee and walk.made(Bound(callee, Arguments(arguments.positional[1:], arguments.named)))


@models("typing.cast")
def _cast(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return _lost(walk, arguments.values)


@models("asyncio.run")
def _run(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    coroutine = walk.single(arguments.get(0))
    return iteration.consume(walk, coroutine) if isinstance(coroutine, Lazy) else None


@models("exit", "quit", "sys.exit", "os._exit", "typing.assert_never")
def _exit(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return _raises(walk, SystemExit)


@models("locals", "exec", "eval")
def _locals(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    for cell in walk.environment.cells.values():
        arguments.positional += [value for _, value in cell.writes]
    return None
