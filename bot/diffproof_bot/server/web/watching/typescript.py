"""The protocols as one JSON Schema, from which `make docs` generates docs/api.d.ts."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from diffproof.decision import Decision
from diffproof.finding import Result
from diffproof_bot.model import (
    BehaviorReport,
    Caveat,
    CoverageReport,
    FixReport,
    Ignored,
    TestReport,
)
from diffproof_bot.server.web.watching import messages, views
from diffproof_bot.trace.events import End, Handoff, Outcome
from diffproof_bot.trace.queries import Stats

_ANSWERS = (
    *(views.Problem, views.Rights, views.ReviewList, views.EventList, views.StateAtEvent),
    *(views.Accepted, Stats, messages.Acknowledgement),
)
_IN_EVENTS = (
    *(Result, TestReport, BehaviorReport, CoverageReport, FixReport, Caveat, Ignored),
    *(Decision, Handoff, Outcome, End),
)


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # Each would become a type of its own.

    def field_is_required(self, field: Any, total: bool) -> bool:
        """A dataclass is always written whole."""
        return field["type"] == "dataclass-field" or super().field_is_required(field, total)

    def tuple_schema(self, schema: Any) -> Any:
        """In the older form, which is the one that the generator reads."""
        made = super().tuple_schema(schema)
        return {("items" if key == "prefixItems" else key): value for key, value in made.items()}


def schema() -> dict[str, Any]:
    sent, taken = [*messages.NAMES, *_ANSWERS, *_IN_EVENTS], messages.REQUESTS.values()
    adapters: list[tuple[Any, Any, TypeAdapter[Any]]] = [
        (model, "serialization", TypeAdapter(model))
        for model in (*sent, *taken, views.ControlRequest)
    ]
    _, whole = TypeAdapter.json_schemas(adapters, schema_generator=_Schemas)
    answer = ", acknowledge?: (answer: Acknowledgement) => void"
    whole["$defs"]["ServerToClientEvents"] = _events(
        {name: f"data: {model.__name__}" for model, name in messages.NAMES.items()}
    )
    whole["$defs"]["ClientToServerEvents"] = _events(
        {name: f"data: {model.__name__}{answer}" for name, model in messages.REQUESTS.items()}
    )
    whole["$defs"]["JsonValue"] = {"tsType": "any"}
    # The plain name is that of a difference between two states.
    whole["$defs"]["diffproof__finding__Difference"]["title"] = "CallDifference"
    every = {name: {"$ref": f"#/$defs/{name}"} for name in whole["$defs"]}
    return whole | {"title": "Models", "anyOf": list(every.values())}


def _events(parameters: dict[str, str]) -> dict[str, Any]:
    handlers = {name: {"tsType": f"({listed}) => void"} for name, listed in parameters.items()}
    return {"type": "object", "properties": handlers, "required": list(handlers)}


if __name__ == "__main__":
    print(json.dumps(schema()))
