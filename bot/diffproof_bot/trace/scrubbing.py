"""Any value, as JSON data that holds no secret."""

import dataclasses
import math
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath
from typing import cast

from pydantic import BaseModel, JsonValue

from diffproof.known_secrets import KnownSecrets
from diffproof.masking import is_telling_name, mask

_LONGEST_TEXT = 100_000
_LONGEST_SECRET = 10_000
_SHORTEST_SECRET = 6
_DEEPEST = 30
# A review is read back from its trace, so a repository's password must not alter these.
_STRUCTURAL_FIELDS = {"path", "code", "fingerprint", "base", "head"}
_WORD = re.compile(r"[\w./-]{1,4000}")
_KEYWORD = re.compile(r"[a-z]{1,20}(?:_[a-z]{1,20})?")


class Scrubber:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        """`secrets` are known values, which need not look like secrets."""
        self._own = KnownSecrets(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
        self._learnt = KnownSecrets(())

    def learn(self, secrets: KnownSecrets) -> None:
        """Hide the repository's values too."""
        self._learnt = secrets

    def masked(self, text: str) -> str:
        return mask(text, [*self._own.whole(text), *self._learnt.spans(text)])

    def scrubbed(self, value: object, around: tuple[int, ...] = ()) -> JsonValue:
        match value:
            case None | bool():
                return value
            case int() if value.bit_length() < 1024:
                return int(value)
            case float():
                return float(value) if math.isfinite(value) else str(value)
            case str() if _KEYWORD.fullmatch(value):
                return self._structural(value)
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
                str(self.scrubbed(name, around)): self._field(str(name), part, around)
                for name, part in named.items()
            }
        if isinstance(value, list | tuple | set | frozenset):
            return [self.scrubbed(part, around) for part in cast(Collection[object], value)]
        return _summary(value)

    def _field(self, name: str, part: object, around: tuple[int, ...]) -> JsonValue:
        if part and isinstance(part, str) and is_telling_name(name):
            return "********"
        if name in _STRUCTURAL_FIELDS and isinstance(part, str) and _WORD.fullmatch(part):
            return self._structural(part)
        return self.scrubbed(part, around)

    def _structural(self, text: str) -> str:
        return mask(str(text), self._own.whole(text))

    def _text(self, text: str) -> str:
        # Masked before it is cut, or the cut could leave half a key that no longer looks like one.
        shown = self.masked(text[: _LONGEST_TEXT + _LONGEST_SECRET])[:_LONGEST_TEXT]
        rest = f"... ({len(text)} characters in all)" if len(text) > _LONGEST_TEXT else ""
        return shown.encode(errors="backslashreplace").decode() + rest


def _summary(value: object) -> str:
    """Not its repr, which may fail, be huge, or show what it holds."""
    return f"<{type(value).__qualname__}>"
