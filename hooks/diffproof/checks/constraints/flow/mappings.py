"""Dictionaries, as the log of what was written to them."""

from collections.abc import Callable

from diffproof.checks.constraints.flow import inputs, questions, sequences
from diffproof.checks.constraints.flow.kinds import class_of, describe
from diffproof.checks.constraints.flow.sources import AMBIENT, Source
from diffproof.checks.constraints.flow.values import (
    Constant,
    Entry,
    Instance,
    Items,
    Mapping,
    Options,
    Rest,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.program.declarations import Declared
from diffproof.checks.constraints.solver.guards import ALWAYS, NEVER, Guard
from diffproof.checks.constraints.solver.terms import Term

_MOST_VARYING_KEYS = 4


def empty(walk: Walk, cls: type = dict) -> Mapping:
    return walk.made(Mapping(cls, []))


def entries_of(walk: Walk, mapping: Mapping) -> list[Entry | Rest]:
    if mapping.shared and mapping.epoch != walk.memory.epoch:
        mapping.source = mapping.source.hidden()
        mapping.entries = [Rest(ALWAYS, Unknown(mapping.source))]
        mapping.epoch = walk.memory.epoch
    return [one for one in mapping.entries if walk.guards.both(walk.path, one.guard) != NEVER]


def check_hashable(walk: Walk, key: Value) -> None:
    def check(one: Value) -> None:
        is_container = class_of(one) in (list, set, bytearray, *classes.MAPPINGS)
        is_record = isinstance(one, Instance) and one.exact and one.cls.compares_by_value
        if (is_container and one.exact) or is_record:
            walk.reject(one, f"{describe(one)} cannot be hashed")

    walk.each(key, check)


def lookup(walk: Walk, mapping: Mapping, key: Value) -> tuple[Options, Guard]:
    """The values found under a key, and the paths on which there is none."""
    guards = walk.guards
    found: Options = []
    rest, removed, began = walk.path, NEVER, guards.steps
    for entry in reversed(entries_of(walk, mapping)):
        if walk.is_intricate(began):
            sequences.give_up(walk, mapping)
            present = walk.fact(AMBIENT)
            return [(present, Unknown())], -present
        matches, value = _under_key(walk, entry, key)
        hit = guards.both(rest, guards.both(entry.guard, matches))
        if value is None:
            removed = guards.either(removed, hit)
        elif hit != NEVER:
            found.append((hit, value))
        if (rest := guards.both(rest, -hit)) == NEVER:
            break
    return found, guards.either(rest, removed)


def get(walk: Walk, mapping: Mapping, key: Value, missing: Callable[[], Value]) -> Value:
    check_hashable(walk, key)
    found, absent = lookup(walk, mapping, key)
    return walk.branch(absent, missing, lambda: walk.choice(found))


def put(walk: Walk, mapping: Mapping, key: Value, value: Value | None) -> None:
    entries_of(walk, mapping)
    sequences.changing(walk, mapping)
    mapping.entries.append(Entry(walk.path, key, value))
    if value:
        walk.moved(value, "is stored in a dict")
        if mapping.shared:
            walk.escape(value)
    _limit(walk, mapping)


def blur(walk: Walk, mapping: Mapping) -> None:
    """Entries were written that the walk did not see."""
    entries_of(walk, mapping)
    sequences.changing(walk, mapping)
    mapping.entries.append(Rest(walk.path, Unknown()))
    _limit(walk, mapping)


def _limit(walk: Walk, mapping: Mapping) -> None:
    """Any two keys that are no constants may be equal, and each such pair doubles the cases."""
    constants = sum(
        isinstance(one, Entry) and isinstance(one.key, Constant) for one in mapping.entries
    )
    if constants > sequences.MOST_ITEMS or len(mapping.entries) - constants > _MOST_VARYING_KEYS:
        sequences.give_up(walk, mapping)


def merge(walk: Walk, mapping: Mapping, other: Mapping) -> None:
    entries, before = entries_of(walk, other), walk.path
    entries_of(walk, mapping)
    if mapping.entries and any(isinstance(one, Entry) and not one.value for one in entries):
        walk.escape(other)
        blur(walk, mapping)
        return
    for entry in entries:
        walk.path = walk.guards.both(before, entry.guard)
        if isinstance(entry, Entry):
            put(walk, mapping, entry.key, entry.value)
        else:
            sequences.changing(walk, mapping)
            mapping.entries.append(Rest(walk.path, entry.unseen, entry.key, entry.value))
    walk.path = before


def view(walk: Walk, mapping: Mapping, pick: Callable[[Value, Value], Value]) -> Items:
    """One item for each key, made from that key and its last value."""
    entries = entries_of(walk, mapping)
    items: Items = []
    for position, entry in enumerate(entries):
        if isinstance(entry, Rest):
            items.append((entry.guard, _unseen_run(walk, entry, pick, alone=len(entries) == 1)))
            continue
        live, value = entry.guard, entry.value
        for later in entries[position + 1 :] if value else ():
            replaces, _ = _under_key(walk, later, entry.key)
            live = walk.guards.both(live, -walk.guards.both(later.guard, replaces))
        if value and walk.guards.both(walk.path, live) != NEVER:
            items.append((live, pick(entry.key, value)))
    return items


def _under_key(walk: Walk, entry: Entry | Rest, key: Value) -> tuple[Guard, Value | None]:
    """The paths on which the entry has the key, and the value there."""
    if isinstance(entry, Entry):
        return questions.equal(walk, key, entry.key), entry.value
    unseen, key = entry.unseen, walk.single(key) or key

    def make() -> Value:
        return inputs.declared_value(walk, entry.value, source_at(walk, unseen, key))

    value = inputs.part_of(walk, unseen, questions.key_of(key), make)
    return has_key(walk, unseen, key), value


def has_key(walk: Walk, container: Unknown, key: Value) -> Guard:
    source = source_at(walk, container, key, "{} in @")
    listed = walk.ask(container, ("in", questions.key_of(key)), source, "member")
    return walk.guards.both(listed, walk.guards.less(0, inputs.size_of(walk, container)))


def source_at(walk: Walk, container: Unknown, key: Value, form: str = "@[{}]") -> Source:
    """The same for one constant key each time, and apart from that of any other."""
    if not (isinstance(key, Constant) and container.source.name):
        source, own = walk.source_of(container, key), container.source.subjects
        is_its_own = any(
            above in own for one in walk.source_of(key).subjects for above in one.lineage()
        )
        return source.hidden() if is_its_own else source
    spelling = form.format(repr(key.value).replace("@", "\\x40"))
    holder = inputs.part_of(
        walk, container, (form, key.value), lambda: Unknown(container.source.part(spelling))
    )
    return holder.source if isinstance(holder, Unknown) else container.source


def _unseen_run(
    walk: Walk, rest: Rest, pick: Callable[[Value, Value], Value], *, alone: bool
) -> Run:
    unseen = rest.unseen

    def part(role: str, declared: Declared, position: Term) -> Value:
        source, is_first = unseen.source, position == 0 and alone
        source = source.part(f"list(@.{role}())[0]") if is_first else source.hidden()
        return inputs.part_of(
            walk, unseen, (role, position), lambda: inputs.declared_value(walk, declared, source)
        )

    def element(position: Term) -> Value:
        return pick(part("keys", rest.key, position), part("values", rest.value, position))

    return Run(inputs.size_of(walk, unseen) if alone else inputs.count(walk), element)
