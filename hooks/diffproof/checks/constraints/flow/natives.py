"""Calls and operators that the table of signatures decides."""

import re
from collections.abc import Callable, Sequence

from diffproof.checks.constraints.flow import inputs, memory, sequences
from diffproof.checks.constraints.flow.kinds import (
    FUNCTION,
    TEXT,
    class_of,
    describe,
    is_sure,
    type_of,
)
from diffproof.checks.constraints.flow.sources import AMBIENT, OPAQUE, Source
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Native,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures, stubs
from diffproof.checks.constraints.library.signatures import Overloads
from diffproof.checks.constraints.program.names import LONGEST
from diffproof.checks.constraints.solver.constraints import Conflict
from diffproof.checks.constraints.solver.terms import Term, combine
from diffproof.checks.constraints.solver.types import ANYTHING, Applied, Type, Union, union

_MOST_CHECKED = 4
_PLATFORM = ("sys.", "platform.", "os.name.")
_ANSWERS = tuple(map(classes.plain, (bool, int, float)))


def combinations(
    walk: Walk, values: Sequence[Value], action: Callable[[list[Value]], Value]
) -> Value:
    def choose(chosen: list[Value]) -> Value:
        if len(chosen) == len(values):
            return action(chosen)
        return walk.each(values[len(chosen)], lambda one: choose([*chosen, one]))

    return choose([])


def resolve(walk: Walk, overloads: Overloads, values: Sequence[Value]) -> Type | Conflict:
    types = [with_elements(walk, one) if overloads.is_generic else type_of(one) for one in values]
    return walk.overload(overloads, tuple(types))


def apply(
    walk: Walk, name: str, overloads: Overloads, arguments: Arguments, receiver: Value | None = None
) -> Value:
    def one_call(values: list[Value]) -> Value:
        outcome = resolve(walk, overloads, values)
        if isinstance(outcome, Conflict):
            culprit = values[outcome.argument or 0]
            return walk.reject(culprit, f"`{name}()` cannot take {describe(culprit)}")
        # A compiled pattern is as good as a constant.
        own = [receiver] if receiver and class_of(receiver) is not re.Pattern else []
        source = walk.source_of(*values, *arguments.values[len(values) :], *own)
        if overloads.error:
            walk.risk(source, overloads.error)
        if overloads.partial:
            walk.risk(source.hidden())
        # Inputs decide an answer freely. Text that a function builds from them has a shape.
        is_answer = outcome in _ANSWERS or isinstance(outcome, Union)
        keeps_shape = receiver is not None and not name.endswith(".format")
        source = source if is_answer or keeps_shape else source.hidden()
        result = inputs.typed_value(walk, outcome, source)
        if isinstance(result, Native) and len(overloads.signatures) > 1:
            result.maybe_bytes = any(type_of(one) == TEXT for one in values)
        return result

    for value in arguments.values:
        if type_of(value) == FUNCTION:
            walk.escape(value)
    return combinations(walk, arguments.positional[: min(overloads.arity, _MOST_CHECKED)], one_call)


def unlisted(walk: Walk, name: str, *values: Value) -> Value:
    """A call of outside code. For the standard library, the class of its result may be known."""
    memory.hand_over(walk, *values)
    result = stubs.result_of(name)
    world = Unknown(AMBIENT if name.startswith(_PLATFORM) else OPAQUE)
    unknown = walk.unknown(*values, world)
    if result == ANYTHING:
        walk.seen.unknown_calls += 1
        walk.exceptions.may_not_return = walk.node
        return unknown
    value = inputs.declared_value(walk, inputs.declared_as(walk, result), unknown.source)
    if any(class_of(one) in (*classes.MAPPINGS, list, set) for _, one in walk.options(value)):
        walk.escape(value)
    return value


def substituted(walk: Walk, arguments: Arguments) -> Value | None:
    """`re.sub`, which calls a function with each match, and joins what that returns."""
    replacement, subject = arguments.get(1, "repl"), arguments.get(2, "string")
    if replacement is None or subject is None:
        return None

    def replace() -> Value:
        return walk.call(replacement, Arguments([walk.made(Native(re.Match))]))

    if type_of(replacement) == FUNCTION:
        walk.branch(walk.fact(walk.source_of(subject)), replace, Unknown)
    overloads = signatures.overloads(signatures.FUNCTIONS["re.sub"])
    return apply(walk, "re.sub", overloads, arguments)


def text(walk: Walk, cls: type, source: Source, size: Term | None = None) -> Native:
    value = walk.made(Native(cls, source))
    value.size = size
    return value


def size_of_text(walk: Walk, value: Value) -> Term | None:
    if isinstance(value, Constant) and isinstance(value.value, str | bytes):
        return len(value.value)
    if isinstance(value, Native) and value.cls in classes.TEXTS:
        return inputs.size_of(walk, value)
    return None


def concatenated(walk: Walk, cls: type, parts: Sequence[Value]) -> Value:
    constants = [one.value for one in parts if isinstance(one, Constant)]
    words = [one for one in constants if isinstance(one, str)]
    if len(words) == len(parts) and sum(map(len, words)) <= LONGEST:
        return walk.made(Constant("".join(words)))
    size: Term = 0
    for part in parts[:_MOST_CHECKED]:
        known = size_of_text(walk, part)
        size = combine("+", size, inputs.count(walk) if known is None else known)
    size = combine("+", size, inputs.count(walk)) if len(parts) > _MOST_CHECKED else size
    size = inputs.count(walk) if getattr(size, "size", 0) > 12 else size
    result = text(walk, cls, walk.source_of(*parts).hidden(), size)
    result.maybe_bytes = all(type_of(one) == TEXT for one in parts)
    return result


def check_format(walk: Walk, value: Value, specification: str) -> None:
    """`{value:specification}`"""

    def check(one: Value) -> None:
        cls = class_of(one)
        is_plain = cls is not float and type_of(one) == classes.plain(cls or object)
        is_known = is_sure(one) or is_plain
        if cls in classes.SAMPLES and is_known and not re.search(r"\d{4}", specification):
            try:
                format(classes.SAMPLES[cls], specification)
            except (TypeError, ValueError) as error:
                words = f"the format `{specification}` cannot take {describe(one)}"
                walk.reject(one, words, type(error))

    walk.each(value, check)


def check_percent(walk: Walk, template: str, value: Value) -> None:
    """`template % value`"""
    conversions = re.findall(r"%[-+ #0]*\d*(?:\.\d+)?(.)", template.replace("%%", ""))
    listed = sequences.in_order(walk, value) if class_of(value) is tuple else [value]
    if listed is None or len(listed) != len(conversions) or {"(", "*"} & set(conversions):
        return

    def check(one: Value, conversion: str) -> None:
        if class_of(one) in (classes.NoneType, str, bytes, list) and not one.tested:
            walk.reject(one, f"the format `%{conversion}` cannot take {describe(one)}")

    for conversion, operand in zip(conversions, listed, strict=True):
        if conversion in "diuoxXeEfFgG":
            walk.each(operand, lambda one, conversion=conversion: check(one, conversion))


def with_elements(walk: Walk, value: Value) -> Type:
    outer = type_of(value)
    if not isinstance(value, Collection) or not isinstance(outer, Applied):
        return outer
    items = [item for _, item in sequences.items_of(walk, value)]
    inner = (item.element(inputs.count(walk)) if isinstance(item, Run) else item for item in items)
    return Applied(outer.kind, (union(map(type_of, inner)),))
