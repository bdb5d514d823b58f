"""diffproof's own settings: the model, and reading it from TOML or YAML."""

import difflib
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import pathspec
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from diffproof.errors import SettingsError
from diffproof.finding import CheckName

Table = Mapping[str, Any]


@cache
def _compile(patterns: tuple[str, ...]) -> pathspec.GitIgnoreSpec:
    return pathspec.GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether gitignore-style patterns select the path."""
    return bool(patterns) and _compile(patterns).match_file(path)


def _valid_pattern(pattern: str) -> str:
    _compile((pattern,))
    return pattern


PathPattern = Annotated[str, AfterValidator(_valid_pattern)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if data is None:  # A YAML heading with nothing under it.
            return {}
        if not isinstance(data, dict):
            return data
        given = cast(dict[object, object], data)
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown setting `{key}`; {suggest(str(key), cls.model_fields)}")
        return given


def suggest(word: str, known: Mapping[str, object] | tuple[str, ...]) -> str:
    if nearest := difflib.get_close_matches(word, list(known), n=1):
        return f"did you mean `{nearest[0]}`?"
    return f"choose from {', '.join(known)}"


class TypeChecking(Section):
    enabled: bool = True
    strict: bool = False
    tool: Literal["pyright"] = "pyright"


class Linting(Section):
    enabled: bool = True
    tool: Literal["ruff"] = "ruff"
    auto_fix: bool = True


class Architecture(Section):
    enabled: bool = True
    rules: tuple[str, ...] = ()


class Constraints(Section):
    enabled: bool = True


class Sandbox(Section):
    enabled: bool = True
    timeout_seconds: Seconds = 600
    memory_limit: Annotated[str, Field(pattern=r"^\d+[kmgKMG]?$")] = "2g"
    cpu_limit: Annotated[float, Field(gt=0)] = 2
    network_disabled: bool = True


class AutoFix(Section):
    enabled: bool = True
    max_attempts: Annotated[int, Field(ge=1)] = 3
    model: str | None = None


class Lsp(Section):
    enabled: bool = True
    server: Literal["pyright"] = "pyright"
    features: tuple[str, ...] | None = None


class Settings(Section):
    exclude: tuple[PathPattern, ...] = ()
    fail_on: Literal["error", "warning", "never"] = "error"
    severity: dict[str, Literal["error", "warning", "info", "off"]] = {}
    timeout_seconds: Seconds = 600
    commit_budget_seconds: Seconds = 60
    type_checking: TypeChecking = Field(default_factory=TypeChecking)
    linting: Linting = Field(default_factory=Linting)
    architecture: Architecture = Field(default_factory=Architecture)
    constraints: Constraints = Field(default_factory=Constraints)
    sandbox: Sandbox = Field(default_factory=Sandbox)
    auto_fix: AutoFix = Field(default_factory=AutoFix)
    lsp: Lsp = Field(default_factory=Lsp)

    def enables(self, check: CheckName) -> bool:
        sections = {
            "type": self.type_checking,
            "lint": self.linting,
            "architecture": self.architecture,
            "constraint": self.constraints,
        }
        return check == "syntax" or sections[check].enabled


def parse_toml(text: str, name: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{name} is not valid TOML: {error}", "Correct that line.") from error


def dig(table: object, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        if not isinstance(table, Mapping):
            return None
        table = cast(Table, table).get(key)
    return table


def items(value: object) -> list[Any]:
    """A setting that may be absent, one value or a list, as a list."""
    if value is None:
        return []
    return cast(list[Any], value) if isinstance(value, list) else [value]


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def table_of(value: object) -> Table:
    return cast(Table, value) if isinstance(value, Mapping) else {}


def parse_settings(text: str, name: str) -> Settings | None:
    """Read the settings in a file's text. None for a pyproject.toml that holds none of ours."""
    if name.endswith((".yaml", ".yml")):
        data = parse_yaml(text, name)
    else:
        table = parse_toml(text, name)
        data = dig(table, "tool", "diffproof")
        if data is None and Path(name).name == "pyproject.toml":
            return None
        data = table if data is None else data
    try:
        return Settings.model_validate(data)
    except ValidationError as error:
        problems = "; ".join(
            _describe(problem["loc"], problem["msg"]) for problem in error.errors()
        )
        raise SettingsError(f"{name}: {problems}", "See docs/settings.md.") from error


def load_settings(file: Path) -> Settings:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        cause = f"Cannot read the settings file {file}: {error.strerror}"
        raise SettingsError(cause, "Check the path.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{file} is not UTF-8", "Save it as UTF-8.") from error
    return parse_settings(text, str(file)) or Settings()


def parse_yaml(text: str, name: str) -> object:
    import yaml  # Slow to import, and most runs never need it.

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        # The library's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f" (at line {mark.line + 1})" if mark else ""
        problem = getattr(error, "problem", "it holds a character that YAML forbids")
        cause = f"{name} is not valid YAML: {problem}{where}"
        raise SettingsError(cause, "Correct that line.") from error


def _describe(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    if message.startswith("Input should be a valid tuple"):
        message = "Input should be a list"
    elif message.startswith("Input should be a valid dictionary"):
        message = "Input should be a table of settings"
    return f"in `{'.'.join(map(str, location))}`: {message}" if location else message
