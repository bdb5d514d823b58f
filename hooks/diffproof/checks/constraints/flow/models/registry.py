"""What the models have in common."""

from collections.abc import Callable

from diffproof.checks.constraints.flow import natives
from diffproof.checks.constraints.flow.values import Arguments, Unknown, Value
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import signatures

Model = Callable[[Walk, str, Arguments], Value | None]
"""None means that the call has a shape which the model does not cover."""


class Models:
    """A decorator that enters a model under the names that it stands for."""

    def __init__(self) -> None:
        self.by_name: dict[str, tuple[Model, range]] = {}

    def __call__(self, *names: str, least: int = 0, most: int = 255) -> Callable[[Model], Model]:
        """The model sees only calls with so many positional arguments."""

        def enter(model: Model) -> Model:
            for name in names:
                self.by_name[_in_full(name)] = model, range(least, most + 1)
            return model

        return enter


def _in_full(name: str) -> str:
    return name if "." in name else f"builtins.{name}"


def by_table(walk: Walk, name: str, arguments: Arguments) -> Value:
    overloads = signatures.of_function(_in_full(name))
    return natives.apply(walk, name, overloads, arguments) if overloads else walk.unknown()


def lost(walk: Walk, values: list[Value]) -> Value:
    for value in values:
        if not isinstance(value, Unknown):
            walk.escape(value)
    return Unknown(walk.source_of(*values).hidden())


def raises(walk: Walk, error: type) -> Value:
    walk.throw(error, walk.path)
    return Unknown()
