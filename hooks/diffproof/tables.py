"""Settings files as plain tables, whose shape cannot be trusted."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, cast

from diffproof.errors import SettingsError

Table = Mapping[str, Any]
# Every side of every run reads the same few files, several times each.
_MOST_REMEMBERED = 512


@lru_cache(_MOST_REMEMBERED)
def parse_toml(text: str, name: str) -> Table:
    """Callers share the table, and must not alter it."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{name} is not valid TOML: {error}", "Correct that line.") from error


@lru_cache(_MOST_REMEMBERED)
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
