"""Standard functions that deal with files, the environment and the process."""

import io

from diffproof.checks.constraints.flow import iteration, mappings, sequences
from diffproof.checks.constraints.flow.kinds import TEXT, class_of, describe, type_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.models.registry import Models, by_table, raises
from diffproof.checks.constraints.flow.sources import an_input
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Instance,
    Lazy,
    Mapping,
    Native,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.types import ANYTHING

models = Models()

_NOT_JSON = (
    *(set, frozenset, bytes, range, classes.Generator, classes.Path, map, filter, zip),
    *(classes.BY_NAME[name] for name in ("datetime", "date", "timedelta", "Decimal", "deque")),
    *(classes.DictKeys, classes.DictValues, classes.DictItems),
)


@models("json.dumps", "json.dump", least=1)
def _json(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    def check(value: Value, depth: int) -> None:
        cls = class_of(value)
        is_object = isinstance(value, Instance) and value.cls.flavour != "namedtuple"
        if ((is_object and value.exact) or cls in _NOT_JSON) and type_of(value) not in (
            ANYTHING,
            TEXT,
        ):
            walk.reject(value, f"`{name}()` cannot take {describe(value)}")
        elif depth < 3 and isinstance(value, Collection | Mapping):
            if isinstance(value, Mapping):
                items = mappings.view(walk, value, lambda _, one: one)
            else:
                items = sequences.items_of(walk, value)
            Turns(walk).over(items, lambda item: walk.each(item, lambda one: check(one, depth + 1)))

    if arguments.named.keys().isdisjoint(("default", "cls", "skipkeys")):
        walk.each(arguments.positional[0], lambda one: check(one, 0))
    return None


@models("open")
def _open(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    by_table(walk, name, arguments)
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
    known = walk.memory.globals
    variable = known.setdefault(("environ", key.value), Native(str, an_input("the variable")))
    fresh = an_input(f"{key.value!r} in os.environ")
    holder = known.setdefault(("in environ", key.value), Unknown(fresh))
    is_set = walk.ask(holder, "set") if isinstance(holder, Unknown) else ALWAYS
    default = default or walk.made(Constant(None))
    return walk.choice([(is_set, walk.made(variable)), (-is_set, default)])


@models("asyncio.run")
def _run(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    coroutine = walk.single(arguments.get(0))
    return iteration.consume(walk, coroutine) if isinstance(coroutine, Lazy) else None


@models("exit", "quit", "sys.exit", "os._exit", "typing.assert_never")
def _exit(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return raises(walk, SystemExit)
