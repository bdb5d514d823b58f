"""What is to be written, and the examples that it must satisfy."""

import keyword
from collections.abc import Mapping
from typing import Any

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    field_validator,
)

from diffproof.errors import DiffproofError


class Specification(BaseModel):
    """Any other field, such as a signature, is passed on to the model."""

    model_config = ConfigDict(extra="allow")

    function_name: str = Field(validation_alias=AliasChoices("function_name", "name"))
    description: str = ""

    @field_validator("function_name")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError("it is not a name that Python allows")
        return name


class Example(BaseModel):
    model_config = ConfigDict(extra="forbid")

    args: list[JsonValue] = []
    kwargs: dict[str, JsonValue] = {}
    expected: JsonValue = Field(None, validation_alias=AliasChoices("expected", "expected_output"))
    expected_type: str | None = None

    @field_validator("expected_type", mode="before")
    @classmethod
    def _by_name(cls, kind: object) -> object:
        return kind.__name__ if isinstance(kind, type) else kind

    def as_data(self) -> dict[str, Any]:
        """With no `expected` unless one was given, since None is a value too."""
        return self.model_dump(exclude={"expected"} - self.model_fields_set)


def read_specification(given: object, test_data: object) -> tuple[Specification, list[Example]]:
    is_one = issubclass(type(test_data), Mapping)
    examples = ([test_data] if is_one else test_data) if test_data else ()
    try:
        return (
            Specification.model_validate(given),
            TypeAdapter(list[Example]).validate_python(examples),
        )
    except ValidationError as error:
        part = "specification" if error.title == "Specification" else "test data"
        problems = "; ".join(
            f"{'.'.join(map(str, one['loc']))}: {one['msg']}".removeprefix(": ")
            for one in error.errors()
        )
        cause = f"The {part} cannot be used: {problems.replace('Value error, ', '')}"
        raise DiffproofError(cause, "See docs/generate.md.") from None
