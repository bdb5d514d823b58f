"""The choices of whoever runs diffproof. A repository can only choose within them."""

from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AliasChoices, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from diffproof.config import Seconds, Size
from diffproof.errors import SettingsError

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

    @property
    def indexes(self) -> list[str]:
        """In the order in which they are asked for a package."""
        return self.index_urls.split()

    @property
    def secrets(self) -> list[str]:
        addresses = map(urlsplit, self.indexes)
        written = [word for one in addresses if (word := one.password or one.username)]
        return [*written, *map(unquote, written)]


def read_operator() -> Operator:
    try:
        return Operator()
    except ValidationError as error:
        problems = "; ".join(
            f"{_PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}"
            for problem in error.errors()
        )
        raise SettingsError(problems.replace("Value error, ", ""), "See docs/sandbox.md.") from None
