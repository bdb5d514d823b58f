"""Variables and attributes, and what unknown code may do to what it is given."""

from collections.abc import Callable

from diffproof.checks.constraints.flow.values import (
    Bound,
    Cell,
    Choice,
    Collection,
    Entry,
    Environment,
    Function,
    Instance,
    Lazy,
    Mapping,
    NativeMethod,
    Options,
    Super,
    Symbolic,
    Unknown,
    Value,
    outside_runs,
    topic,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.program import shapes
from diffproof.checks.constraints.solver.guards import NEVER

_LASTING = ("none", "isinstance")


def read(walk: Walk, cell: Cell | None, missing: Callable[[], Value]) -> Value:
    if cell is None:
        return missing()
    rest = walk.path
    guard, value = cell.writes[-1]
    if guard == rest:
        return value
    found: Options = []
    began = walk.guards.steps
    for guard, value in reversed(cell.writes):
        if found and walk.is_intricate(began):
            return _given_up(walk, cell)
        if (share := walk.guards.both(rest, guard)) != NEVER:
            found.append((share, value))
            rest = NEVER if share == rest else walk.guards.both(rest, -guard)
            if rest == NEVER:
                return value if len(found) == 1 else walk.choice(found)
    return walk.branch(rest, missing, lambda: walk.choice(found))


def _given_up(walk: Walk, cell: Cell) -> Value:
    escape(walk, *cell.values)
    cell.writes.append((walk.path, Unknown()))
    return cell.writes[-1][1]


def write(walk: Walk, cells: dict[str, Cell], name: str, value: Value, born: int) -> Cell:
    cell = cells.get(name)
    if cell is None:
        cell = cells[name] = Cell(born, [])
    elif cell.writes[-1][0] == walk.path:
        cell.writes.pop()
    cell.writes.append((walk.path, value))
    return cell


def hand_over(walk: Walk, *values: Value) -> None:
    """Unknown code runs, and is given these."""
    walk.memory.epoch += 1
    escape(walk, *values)
    walk.clock += 1


def escape(walk: Walk, *values: Value) -> None:
    pending = list(values)
    seen: set[Value] = set()
    while pending:
        if (one := pending.pop()) not in seen:
            seen.add(one)
            pending += _release(walk, one)


def leave_to_itself(walk: Walk, instance: Instance) -> None:
    """One of its own methods runs, and is not followed."""
    lent = instance.lent
    escape(walk, instance)
    instance.lent = lent


def disturb(walk: Walk, value: Symbolic) -> None:
    """It may have changed, though not its class."""
    if value.source.name:
        for subject in value.source.subjects:
            subject.vetted_at = min(subject.vetted_at, walk.clock)
    if isinstance(value, Unknown):
        value.parts = value.size = None
        if facts := value.facts:
            value.facts = {key: facts[key] for key in facts if topic(key) in _LASTING}


def _release(walk: Walk, value: Value) -> list[Value]:
    """Mark one value as escaped, and give those that can be reached from it."""
    if isinstance(value, Unknown):
        disturb(walk, value)
        return []
    if isinstance(value, Collection | Mapping | Instance):
        if isinstance(value, Instance):
            value.lent = True
        if value.shared:
            return []
        disturb(walk, value)
        is_frozen = isinstance(value, Collection) and value.cls in (tuple, frozenset, range)
        if not is_frozen:
            value.shared, value.epoch = True, -1
        return _contents(value)
    match value:
        case Choice(options):
            return [one for _, one in options]
        case Bound(callee, arguments):
            return [callee, *arguments.values]
        case NativeMethod(receiver) | Super(receiver):
            return [receiver]
        case Lazy():
            value.run = None
            return value.captured
        case Function(closure=Environment() as closure):
            return [*_captured(walk, value, closure), *(value.defaults or {}).values()]
        case _:
            return []


def _contents(value: Collection | Mapping | Instance) -> list[Value]:
    parts = list((value.parts or {}).values())
    if isinstance(value, Collection):
        return parts + outside_runs(value.items)
    if isinstance(value, Mapping):
        return parts + [e.value for e in value.entries if isinstance(e, Entry) and e.value]
    return parts + [one for cell in value.cells.values() for _, one in cell.writes]


def _captured(walk: Walk, function: Function, closure: Environment) -> list[Value]:
    names = shapes.names_used(function.node)
    rebound = frozenset(walk.program.scope_of(function.path, function.node).outer_names)
    captured: list[Value] = []
    environment: Environment | None = closure
    while environment:
        environment.volatile |= rebound
        cells = (environment.cells.get(name) for name in sorted(names - environment.shared))
        captured += [one for cell in cells if cell for _, one in cell.writes]
        environment.shared |= names
        environment = environment.parent
    return captured
