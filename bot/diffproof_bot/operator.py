"""The choices of whoever runs diffproof. A repository can only choose within them."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AliasChoices, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from diffproof.config import Seconds, Size
from diffproof.errors import SettingsError
from diffproof.masking import is_plausible_secret, is_telling_name

BackEnd = Literal["docker", "bubblewrap", "none"]
_PREFIX = "DIFFPROOF_"
_INDEX_VARIABLES = (f"{_PREFIX}INDEX_URLS", "UV_DEFAULT_INDEX", "PIP_INDEX_URL")


class Operator(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    sandbox: BackEnd | None = None
    image: str = "python:{version}"
    docker_network: str = "bridge"
    index_urls: str = Field(
        default="https://pypi.org/simple", validation_alias=AliasChoices(*_INDEX_VARIABLES)
    )
    allow_source_builds: bool = False
    allow_direct_urls: bool = False
    allow_network: bool = False
    build_seconds: Seconds = 1200
    build_disk: Size = "8g"
    max_seconds: Seconds | None = None
    max_memory: Size | None = None
    max_cpus: Annotated[float, Field(gt=0)] | None = None
    max_processes: Annotated[int, Field(ge=1)] | None = None
    max_disk: Size | None = None
    max_output: Size | None = None
    model: str | None = None
    allowed_models: str = ""
    api_base: str | None = None
    api_key: SecretStr | None = None
    model_timeout_seconds: Seconds = 120
    max_model_calls: Annotated[int, Field(ge=1)] | None = None
    max_model_tokens: Annotated[int, Field(ge=1)] | None = None
    max_model_cost: Annotated[float, Field(gt=0)] | None = None
    max_fix_seconds: Seconds | None = None

    @property
    def indexes(self) -> list[str]:
        """In the order in which they are asked for a package."""
        return self.index_urls.split()

    @property
    def secrets(self) -> list[str]:
        addresses = map(urlsplit, [*self.indexes, self.api_base or ""])
        written = [word for one in addresses if (word := one.password or one.username)]
        keys = [value for name, value in os.environ.items() if is_telling_name(name)]
        keys = list(filter(is_plausible_secret, keys))  # litellm reads each provider's own.
        keys += [self.api_key.get_secret_value()] if self.api_key else []
        return [*written, *map(unquote, written), *keys]


def read_operator(**flags: Any) -> Operator:
    """A flag that was given outranks its variable."""
    try:
        return Operator(**{name: value for name, value in flags.items() if value})
    except ValidationError as error:
        raise SettingsError(problems_in(error), "See docs/sandbox.md.") from None


def problems_in(error: ValidationError) -> str:
    """By the variables' names, and without their values."""
    problems = (f"{_PREFIX}{str(one['loc'][0]).upper()}: {one['msg']}" for one in error.errors())
    return "; ".join(problems).replace("Value error, ", "")
