"""Methods of builtin values."""

import collections
import re

from diffproof.checks.constraints.flow import (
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
from diffproof.checks.constraints.flow.kinds import TEXT, class_of, describe, type_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.sources import Source, Subject
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Items,
    Mapping,
    Native,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.solver.constraints import HasAttribute, Subtype
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import Limits

_VIEWS = {"keys": classes.DictKeys, "values": classes.DictValues, "items": classes.DictItems}
_FOLDED = ("upper", "lower", "strip", "lstrip", "rstrip", "startswith", "endswith", "isdigit")
_TRIMMING = ("strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title", "capitalize")
_LOGGING = ("debug", "info", "warning", "exception", "critical")
_READING = frozenset(dir(str)) | {"keys", "values", "items", "decode"}
_CHANGING = frozenset(dir(list)) | frozenset(dir(set)) | frozenset(dir(dict)) | {"write"}


def call(walk: Walk, receiver: Value, name: str, arguments: Arguments) -> Value:
    if isinstance(receiver, Unknown):
        return _of_unknown(walk, receiver, name, arguments)
    result = None
    if class_of(receiver) is re.Pattern and name == "sub":
        result = natives.substituted(
            walk, Arguments([receiver, *arguments.positional], arguments.named)
        )
    elif isinstance(receiver, Collection) and not arguments.vague:
        result = _of_collection(walk, receiver, name, arguments)
    elif isinstance(receiver, Mapping) and not arguments.vague:
        result = _of_mapping(walk, receiver, name, arguments)
    elif class_of(receiver) in classes.TEXTS:
        result = _of_text(walk, receiver, name, arguments)
    elif overloads := signatures.of_method(class_of(receiver) or object, name):
        label = f"{describe(receiver).split()[-1]}.{name}"
        result = natives.apply(walk, label, overloads, arguments, receiver)
    cls = class_of(receiver) or object
    whole = Arguments([receiver, *arguments.values])
    return result or natives.unlisted(walk, f"{cls.__module__}.{cls.__name__}.{name}", whole)


def fill(walk: Walk, mapping: Mapping, arguments: Arguments) -> None:
    """As `dict.update` does."""

    def pair(item: Value) -> None:
        match sequences.in_order(walk, walk.single(item)):
            case [key, value]:
                mappings.put(walk, mapping, key, value)
            case _:
                walk.escape(item)
                mappings.blur(walk, mapping)

    def take(source: Value) -> Value:
        if isinstance(source, Mapping):
            mappings.merge(walk, mapping, source)
        elif class_of(source) is None:
            walk.escape(source)
            walk.risk()
            mappings.blur(walk, mapping)
        else:
            Turns(walk).over(iteration.elements(walk, source), pair)
        return source

    for source in arguments.positional[:1]:
        walk.each(source, take)
    for name, value in arguments.named.items():
        mappings.put(walk, mapping, Constant(name), value)
    if arguments.vague:
        mappings.blur(walk, mapping)


def keyed(walk: Walk, items: Items, key: Value | None) -> None:
    """Compare the elements, or their keys, as sorting does."""
    if key and class_of(key) is classes.NoneType:
        key = None
    seen: list[tuple[int, Value]] = []

    def visit(item: Value) -> None:
        value = walk.call(key, Arguments([item])) if key else item
        for guard, earlier in seen[-1:]:
            walk.branch(
                guard, lambda earlier=earlier: operators.ordered(walk, value, earlier), Unknown
            )
        seen.append((walk.path, value))

    Turns(walk).over(items, visit)


def _none(walk: Walk) -> Value:
    return walk.made(Constant(None))


def _of_collection(walk: Walk, target: Collection, name: str, arguments: Arguments) -> Value | None:
    first = arguments.get(0)
    if name in ("append", "add") and first:
        if name == "add":
            mappings.check_hashable(walk, first)
        sequences.extend(walk, target, [(ALWAYS, first)])
    elif name in ("extend", "update") and first and len(arguments.values) == 1:
        sequences.extend(walk, target, iteration.elements(walk, first))
        target.ordered &= iteration.is_ordered(walk, first)
    elif name in ("appendleft", "insert") and arguments.positional:
        values, position = sequences.in_order(walk, target), numbers.term_of(first)
        at = 0 if name == "appendleft" else position
        if values is not None and isinstance(at, int):
            values.insert(at, arguments.positional[-1])
            walk.moved(arguments.positional[-1], f"is added to a {target.cls.__name__}")
            sequences.replace(walk, target, values)
        else:
            sequences.extend(walk, target, [(ALWAYS, arguments.positional[-1])])
            target.ordered = False
    elif name in ("pop", "popleft") and target.cls not in classes.SETS:
        return _popped(walk, target, numbers.term_of(first) if first else -(name == "pop"))
    elif name in ("sort", "reverse"):
        items = sequences.items_of(walk, target)
        if name == "sort":
            keyed(walk, items, arguments.named.get("key"))
        sequences.changing(walk, target, adding=True)
        target.items, target.ordered = sequences.shuffled(walk, target.items), False
    elif name == "clear":
        sequences.replace(walk, target, [])
    elif name in ("remove", "discard"):
        walk.risk()
        sequences.replace(walk, target, None)
    elif name == "copy":
        copy = sequences.of_items(walk, target.cls, sequences.items_of(walk, target))
        copy.ordered, copy.size = target.ordered, target.size
        return copy
    elif name in ("index", "count"):
        walk.risk()
        return numbers.of_term(walk, inputs.count(walk))
    else:
        return None
    return _none(walk)


def _popped(walk: Walk, target: Collection, index: object) -> Value:
    values = sequences.in_order(walk, target)
    if not isinstance(index, int):
        sequences.replace(walk, target, None)
        return walk.unknown()
    if values is not None and -len(values) <= index < len(values):
        value = values.pop(index)
        sequences.replace(walk, target, values)
        return value

    def check(size: Value) -> Value:
        numbers.check_index(walk, target, index, numbers.term_of(size) or 0)
        return size

    walk.each(sequences.length(walk, target), check)
    value = sequences.element_at(walk, target, index)
    sequences.replace(walk, target, None)
    return value


def _of_mapping(walk: Walk, target: Mapping, name: str, arguments: Arguments) -> Value | None:
    key, default = arguments.get(0), arguments.get(1, "default")
    if name in _VIEWS:

        def pick(key: Value, value: Value) -> Value:
            if name == "items":
                return sequences.of_values(walk, tuple, (key, value))
            return key if name == "keys" else value

        view = sequences.of_items(walk, _VIEWS[name], mappings.view(walk, target, pick))
        view.ordered = len(view.items) < 2 or all(
            isinstance(getattr(e, "key", None), Constant) for e in target.entries
        )
        return view
    if name == "get" and key:
        return mappings.get(walk, target, key, lambda: default or _none(walk))
    if name == "pop" and key:
        value = mappings.get(
            walk, target, key, lambda: default or subscripts.missing(walk, target, key)
        )
        mappings.put(walk, target, key, None)
        return value
    if name == "setdefault" and key:

        def stored() -> Value:
            value = default or _none(walk)
            mappings.put(walk, target, key, value)
            return value

        return mappings.get(walk, target, key, stored)
    if name == "update" and target.cls is not collections.Counter:
        fill(walk, target, arguments)
        return _none(walk)
    if name == "copy":
        copy = mappings.empty(walk, target.cls)
        copy.factory, copy.exact = target.factory, target.exact
        mappings.merge(walk, copy, target)
        return copy
    if name == "most_common":
        items = mappings.view(walk, target, lambda *pair: sequences.of_values(walk, tuple, pair))
        present = sequences.any_present(walk, items)
        first = [(present, sequences.any_of(walk, items)), (present, inputs.unknown_run(walk))]
        return sequences.of_items(walk, list, [*first])
    return None


def _of_text(walk: Walk, text: Value, name: str, arguments: Arguments) -> Value:
    cls, first = class_of(text) or str, arguments.get(0)
    if name == "join" and first:
        return _joined(walk, text, first)
    constants = [one.value for one in arguments.positional if isinstance(one, Constant)]
    is_constant = len(constants) == len(arguments.values) and all(
        type(one) is cls for one in constants
    )
    if (
        isinstance(text, Constant)
        and name in _FOLDED
        and is_constant
        and len(constants) == name.endswith("with")
    ):
        return walk.made(Constant(getattr(text.value, name)(*constants)))
    overloads = signatures.of_method(cls, name)
    is_guess = type_of(text) == TEXT
    if overloads is None or (
        is_guess and any(class_of(one) is not str for one in arguments.positional[:1])
    ):
        return walk.unknown(text)
    result = natives.apply(walk, f"{cls.__name__}.{name}", overloads, arguments, text)
    if isinstance(result, Native) and is_guess and not first and name in _TRIMMING:
        result.maybe_bytes = True
    if name in ("split", "rsplit", "splitlines") and isinstance(result, Collection):
        return _pieces(walk, text, name, first, None if is_guess and not first else cls)
    return result


def _pieces(walk: Walk, text: Value, name: str, separator: Value | None, cls: type | None) -> Value:
    source = walk.source_of(text)
    is_separated = (
        name != "splitlines" and class_of(separator or Constant(None)) is not classes.NoneType
    )
    size = walk.symbol(source, integer=True, limits=Limits(ge=int(is_separated)))
    pieces = sequences.of_values(walk, list, [])
    pieces.source = source

    def piece(position: object) -> Value:
        made = natives.text(walk, cls or str, source.hidden() if position else _apart(source))
        made.maybe_bytes, made.origin = cls is None, pieces.origin
        return made

    pieces.items = [
        (ALWAYS, Run(size, lambda at: inputs.part_of(walk, pieces, at, lambda: piece(at))))
    ]
    return pieces


def _apart(source: Source) -> Source:
    """A piece can be anything, whatever the number of pieces."""
    return Source(
        frozenset(Subject(one) for one in source.subjects), source.free, "", source.ambient
    )


def _joined(walk: Walk, separator: Value, pieces: Value) -> Value:
    cls = class_of(separator) or str
    expected = signatures.parse("str" if cls is str else "Buffer")

    def check(piece: Value) -> Value:
        if type_of(separator) != TEXT and walk.require(
            Subtype(type_of(piece), expected), "it is joined"
        ):
            words = f"`{cls.__name__}.join()` cannot take {describe(piece)}"
            walk.fail(walk.problem(piece, words, TypeError, separator), TypeError)
        if isinstance(piece, Unknown):
            walk.risk()
        return piece

    Turns(walk).over(iteration.elements(walk, pieces), lambda piece: walk.each(piece, check))
    result = natives.text(walk, cls, walk.source_of(pieces).hidden())
    result.maybe_bytes = type_of(separator) == TEXT
    return result


def _of_unknown(walk: Walk, receiver: Unknown, name: str, arguments: Arguments) -> Value:
    """Only the method's name says what it does. The names of str's and dict's are taken at their word."""
    if receiver.variable:
        walk.require(HasAttribute(type_of(receiver), name), f"its `{name}` is called")
    first = arguments.get(0)
    if name in _LOGGING:
        return walk.unknown()
    if (
        name == "get"
        and first
        and len(arguments.positional) <= 2
        and not arguments.named
        and receiver.source.name
    ):
        walk.risk()
        key = walk.single(first) or first
        default = arguments.get(1)
        present = mappings.has_key(walk, receiver, key)
        return walk.branch(
            present,
            lambda: subscripts.get_item(walk, receiver, key),
            lambda: default or Unknown(receiver.source.hidden()),
        )
    if name not in _READING or (
        name in ("format", "join", "replace", "translate") and not receiver.source.free
    ):
        memory.hand_over(walk, Arguments([receiver, *arguments.values]))
        if name not in _CHANGING:
            walk.unknown_calls += 1
            walk.may_not_return = walk.node
        return walk.unknown(receiver, *arguments.values)
    walk.risk()
    source = walk.source_of(receiver, *arguments.values)
    given = class_of(first) if first else None
    if name in _TRIMMING and not arguments.values:
        text = natives.text(walk, str, source)
        text.maybe_bytes, text.exact = True, False
        return text
    if name == "splitlines" or (
        name in ("split", "rsplit")
        and (
            first is None
            or (
                given in classes.TEXTS and isinstance(first, Constant) and len(str(first.value)) < 5
            )
        )
    ):
        if not receiver.source.free:  # Other classes have a `split` too.
            return walk.unknown(receiver)
        return _pieces(walk, receiver, name, first, given if given in classes.TEXTS else None)
    if (
        name in ("encode", "decode")
        and (first is None or _names_an_encoding(first))
        and not arguments.named
    ):
        return natives.text(walk, bytes if name == "encode" else str, source.hidden())
    if name in _VIEWS and not arguments.values:
        view = Unknown(receiver.source.part(f"list(@.{name}())"))
        view.size = inputs.size_of(walk, receiver)
        return view
    key = (name, *map(questions.key_of, arguments.values))
    return inputs.part_of(walk, receiver, key, lambda: Unknown(source))


def _names_an_encoding(value: Value) -> bool:
    return isinstance(value, Constant) and str(value.value).lower().replace("-", "") in (
        "utf8",
        "ascii",
        "latin1",
    )
