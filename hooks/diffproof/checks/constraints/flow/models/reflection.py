"""Builtins that ask what a value is, or reach into it by name."""

from diffproof.checks.constraints.flow import attributes, construction, questions, subscripts
from diffproof.checks.constraints.flow.kinds import FUNCTION, class_of, type_of
from diffproof.checks.constraints.flow.models.registry import Models, lost
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Bound,
    ClassObject,
    Constant,
    Instance,
    Native,
    Outside,
    Super,
    Symbolic,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes
from diffproof.checks.constraints.solver.guards import ALWAYS

models = Models()


@models("isinstance", least=2, most=2)
def _isinstance(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    value, named = arguments.positional[0], questions.named_classes(walk, arguments.positional[1])
    found = walk.guards.any_of(questions.is_instance(walk, value, cls) for cls in named)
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


@models("callable", least=1)
def _callable(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def question(value: Value) -> int:
        if type_of(value) == FUNCTION or isinstance(value, ClassObject):
            return ALWAYS
        return attributes.has(walk, value, "__call__")

    return questions.as_value(walk, questions.where(walk, arguments.positional[0], question))


@models("type", least=1, most=1)
def _type(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    def of(value: Value) -> Value:
        if isinstance(value, Instance) and value.exact:
            return ClassObject(value.cls)
        cls = class_of(value)
        is_sure = value.exact and cls and type_of(value) == classes.plain(cls)
        if cls and is_sure and classes.named(f"builtins.{cls.__name__}") is cls:
            return Outside(f"builtins.{cls.__name__}")
        if isinstance(value, Symbolic):
            value.tested = True
        return Unknown(walk.source_of(value).hidden())

    return walk.each(arguments.positional[0], of)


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


@models("operator.itemgetter", "operator.attrgetter", least=1, most=1)
def _getter(walk: Walk, name: str, arguments: Arguments) -> Value | None:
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


@models("functools.partial")
def _partial(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    callee = arguments.get(0)
    return callee and walk.made(Bound(callee, Arguments(arguments.positional[1:], arguments.named)))


@models("typing.cast", "builtins.object.__init__")
def _harmless(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    return lost(walk, arguments.values)


@models("dataclasses.asdict", "dataclasses.replace")
def _record(walk: Walk, name: str, arguments: Arguments) -> Value | None:
    record = walk.single(arguments.get(0))
    if not isinstance(record, Instance) or record.cls.flavour != "dataclass":
        return None
    if name.endswith("replace"):
        return construction.replaced(walk, record, arguments)
    return None if arguments.named else construction.as_dict(walk, record, deep=True)


@models("locals", "exec", "eval")
def _locals(walk: Walk, _: str, arguments: Arguments) -> Value | None:
    for cell in walk.environment.cells.values():
        arguments.positional += [value for _, value in cell.writes]
    return None
