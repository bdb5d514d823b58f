"""What a job's author chooses. The Action and the GitLab component pass these on as variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from diffproof.config import suggest
from diffproof.errors import SettingsError
from diffproof.finding import CHECK_NAMES, CheckName
from diffproof_bot.forges.plan import MOST_THREADS

_PREFIX = "DIFFPROOF_CI_"


class Inputs(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    checks: Annotated[tuple[CheckName, ...], NoDecode] = CHECK_NAMES
    python: str | None = None
    tests: bool = False
    fixes: bool = True
    sarif: Path | None = None
    fail_on: Literal["error", "warning", "never"] | None = None
    name: Annotated[str, Field(min_length=1, max_length=100)] = "diffproof"
    max_comments: Annotated[int, Field(ge=0, le=50)] = MOST_THREADS

    @field_validator("checks", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        names = value.replace(",", " ").split()
        for name in names:
            if name not in CHECK_NAMES:
                hint = "set `tests` instead" if name == "test" else suggest(name, CHECK_NAMES)
                raise ValueError(f"no check `{name}`; {hint}")
        return tuple(name for name in CHECK_NAMES if name in names or not names)


def read_inputs() -> Inputs:
    try:
        return Inputs()
    except ValidationError as error:
        names = [(str(problem["loc"][0]), problem["msg"]) for problem in error.errors()]
        problems = "; ".join(
            f"The input {name.replace('_', '-')} ({_PREFIX}{name.upper()}): {message}"
            for name, message in names
        )
        raise SettingsError(problems.replace("Value error, ", ""), "See docs/ci.md.") from None
