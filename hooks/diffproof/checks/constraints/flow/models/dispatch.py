"""A call of something from outside the repository."""

from diffproof.checks.constraints.flow import natives
from diffproof.checks.constraints.flow.models import (
    containers,
    iterators,
    reflection,
    scalars,
    world,
)
from diffproof.checks.constraints.flow.values import Arguments, Native, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures

_MODELS = {
    name: model
    for module in (containers, iterators, reflection, scalars, world)
    for name, model in module.models.by_name.items()
}


def call(walk: Walk, name: str, arguments: Arguments) -> Value:
    short = name.removeprefix("builtins.")
    model, counts = _MODELS.get(name, (None, ()))
    fits = not arguments.vague and len(arguments.positional) in counts
    if model and fits and (result := model(walk, short, arguments)):
        return result
    if overloads := signatures.of_function(name):
        return natives.apply(walk, short, overloads, arguments)
    cls = classes.named(name)
    if cls and issubclass(cls, BaseException):
        walk.escape(*arguments.values)
        return walk.made(Native(cls))
    return natives.unlisted(walk, name, *arguments.values)
