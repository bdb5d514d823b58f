"""The bot's settings, all of them the operator's."""

import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from diffproof.config import Seconds, Size
from diffproof.errors import SettingsError
from diffproof_bot.operator import problems_in
from diffproof_bot.server.app_key import app_auth

PREFIX = "DIFFPROOF_"
_REMEDY = "See docs/bot.md."
_SHORTEST_JWT_SECRET = 32
_NEEDED = {
    "GitHub": ("github_app_id", "github_private_key", "github_webhook_secret"),
    "GitLab": ("gitlab_token", "gitlab_webhook_secret"),
}


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url):
        raise ValueError("give an http or https address, with no user or query in it")
    return url.rstrip("/")


Address = Annotated[str, AfterValidator(_address)]
Count = Annotated[int, Field(ge=1)]


class ServerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    github_app_id: str | None = None
    github_private_key: SecretStr | None = None
    github_webhook_secret: SecretStr | None = None
    github_api_url: Address = "https://api.github.com"
    gitlab_url: Address = "https://gitlab.com"
    gitlab_token: SecretStr | None = None
    gitlab_webhook_secret: SecretStr | None = None
    database_url: SecretStr | None = None
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("diffproof", False))
    jwt_secret: SecretStr | None = None
    public_url: Address | None = None
    api_key: SecretStr | None = None
    """The model's, which is here so that it too can come from a file."""
    allow_push: bool = False
    concurrency: Count = 2
    repository_concurrency: Count | None = None
    takeover_seconds: Annotated[float, Field(ge=1)] = 60
    review_seconds: Seconds = 3600
    review_memory: Size = "4g"
    repository_size: Size = "2g"
    cache_size: Size = "20g"
    retention_days: Annotated[float, Field(ge=1)] = 30
    workbenches: Annotated[int, Field(ge=0)] = 2
    workbench_idle_seconds: Seconds = 600
    daily_model_tokens: Annotated[int, Field(ge=0)] = 2_000_000
    daily_model_cost: Annotated[float, Field(ge=0)] = 10

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("jwt_secret")
    @classmethod
    def _long_enough(cls, secret: SecretStr | None) -> SecretStr | None:
        """Every check's link is signed with it, so anyone can try to guess it at leisure."""
        if secret and len(secret) < _SHORTEST_JWT_SECRET:
            raise ValueError("give 32 random characters or more, as from `openssl rand -hex 32`")
        return secret

    @field_validator("github_private_key")
    @classmethod
    def _usable(cls, key: SecretStr | None) -> SecretStr | None:
        if not key:
            return None
        text = key.get_secret_value().replace("\\n", "\n")  # As files of variables hold it.
        try:
            app_auth("1", text).create_jwt()
        except Exception:
            raise ValueError(
                f"this is no RSA private key; for a path, use {PREFIX}GITHUB_PRIVATE_KEY_FILE"
            ) from None
        return SecretStr(text)

    @property
    def github_url(self) -> str:
        if self.github_api_url.endswith("/api/v3"):
            return self.github_api_url.removesuffix("/api/v3")
        return self.github_api_url.replace("://api.", "://", 1)

    @property
    def secrets_dir(self) -> Path:
        return self.data_dir / "secrets"

    @property
    def secrets(self) -> list[str]:
        """Of the database's address, only the password."""
        named = {name: one for name, one in self if isinstance(one, SecretStr)}
        password = urlsplit(revealed(named.pop("database_url", None))).password or ""
        return [*map(revealed, named.values()), password, unquote(password)]

    def require_a_forge(self) -> None:
        lacking = {
            forge: [_variable(name) for name in names if not getattr(self, name)]
            for forge, names in _NEEDED.items()
        }
        begun = [forge for forge, names in _NEEDED.items() if len(lacking[forge]) < len(names)]
        if not begun:
            raise SettingsError(
                "No forge and no webhook secret are set",
                f"Run `diffproof create-app` for GitHub, or set {' and '.join(lacking['GitLab'])}.",
            )
        for forge in (one for one in begun if lacking[one]):
            raise SettingsError(f"{forge} also needs {' and '.join(lacking[forge])}", _REMEDY)


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def read_server_settings() -> ServerSettings:
    """From the file that `NAME_FILE` names, or else `NAME`, or else the folder of secrets."""
    given: dict[str, Any] = {
        name: _read(variable)
        for name in ServerSettings.model_fields
        if os.environ.get(variable := f"{_variable(name)}_FILE")
    }
    try:
        settings = ServerSettings(**given)
        if settings.secrets_dir.is_dir():
            given["_secrets_dir"] = settings.secrets_dir
        return ServerSettings(**given)
    except ValidationError as error:
        raise SettingsError(problems_in(error), _REMEDY) from None


def forget_variables() -> None:
    """So that no program that we start inherits a secret of the bot's."""
    ours = {_variable(name) for name in ServerSettings.model_fields}
    for name in [one for one in os.environ if one.upper().removesuffix("_FILE") in ours]:
        del os.environ[name]


def _variable(field: str) -> str:
    return PREFIX + field.upper()


def _read(variable: str) -> str:
    try:
        return Path(os.environ[variable]).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "It is not UTF-8"
        cause = f"Cannot read the file that {variable} names: {why}"
        raise SettingsError(cause, "Give the path of a text file that the bot may read.") from None
