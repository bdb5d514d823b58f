"""Any value, as JSON data that holds no secret."""

import dataclasses
import math
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath
from typing import cast

from pydantic import BaseModel, JsonValue

from diffproof.masking import Span, is_telling_name, mask

_LONGEST_TEXT = 100_000
_LONGEST_SECRET = 10_000
_SHORTEST_SECRET = 6
_DEEPEST = 30


class Scrubber:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        """`secrets` are known values, which need not look like secrets."""
        self._secrets = [re.escape(one) for one in secrets if len(one) >= _SHORTEST_SECRET]

    def masked(self, text: str) -> str:
        known = (found for secret in self._secrets for found in re.finditer(secret, text))
        return mask(text, [Span(*found.span()) for found in known])

    def scrubbed(self, value: object, around: tuple[int, ...] = ()) -> JsonValue:
        match value:
            case None | bool():
                return value
            case int() if value.bit_length() < 1024:
                return int(value)
            case float():
                return float(value) if math.isfinite(value) else str(value)
            case str() | PurePath():
                return self._text(str(value))
            case bytes() | bytearray():
                return f"<{len(value)} bytes>"
            case BaseException():
                return self._text(f"{type(value).__name__}: {value}")
            case _ if id(value) not in around and len(around) < _DEEPEST:
                return self._parts(value, (*around, id(value)))
            case _:
                return _summary(value)

    def _parts(self, value: object, around: tuple[int, ...]) -> JsonValue:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Mapping | BaseModel):
            named = dict(cast(Mapping[object, object], value))
            return {
                str(self.scrubbed(name, around)): (
                    "********"
                    if part and isinstance(part, str) and is_telling_name(str(name))
                    else self.scrubbed(part, around)
                )
                for name, part in named.items()
            }
        if isinstance(value, list | tuple | set | frozenset):
            return [self.scrubbed(part, around) for part in cast(Collection[object], value)]
        return _summary(value)

    def _text(self, text: str) -> str:
        # Masked before it is cut, or the cut could leave half a key that no longer looks like one.
        shown = self.masked(text[: _LONGEST_TEXT + _LONGEST_SECRET])[:_LONGEST_TEXT]
        rest = f"... ({len(text)} characters in all)" if len(text) > _LONGEST_TEXT else ""
        return shown.encode(errors="backslashreplace").decode() + rest


def _summary(value: object) -> str:
    """Not its repr, which may fail, be huge, or show what it holds."""
    return f"<{type(value).__qualname__}>"
