"""What the models have in common."""

from collections.abc import Callable

from diffproof.checks.constraints.flow import (
    natives,
)
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import signatures

Model = Callable[[Walk, str, Arguments], Value | None]
"""None means that the call has a shape which the model does not cover."""


class Models:
    """A decorator that enters a model under the names that it stands for."""

    def __init__(self) -> None:
        self.by_name: dict[str, Model] = {}

    def __call__(self, *names: str) -> Callable[[Model], Model]:
        def enter(model: Model) -> Model:
            self.by_name.update((one if "." in one else f"builtins.{one}", model) for one in names)
            return model

        return enter


def by_table(walk: Walk, name: str, arguments: Arguments) -> Value:
    overloads = signatures.of_function(name if "." in name else f"builtins.{name}")
    return natives.apply(walk, name, overloads, arguments) if overloads else walk.unknown()


def lost(walk: Walk, values: list[Value]) -> Value:
    for value in values:
        if not isinstance(value, Unknown):
            walk.escape(value)
    return Unknown(walk.source_of(*values).hidden())


def raises(walk: Walk, error: type) -> Value:
    walk.throw(error, walk.path)
    return Unknown()
