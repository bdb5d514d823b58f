"""The hidden first line of our comments: all that one run remembers of the last.

It is a stored format. Comments with `diffproof:1` must stay readable.
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal, cast

Kind = Literal["summary", "open", "fixed", "closed"]
"""A thread whose problem is gone is `closed` if we resolved it, and `fixed` if we could not."""

_MARKER = re.compile(
    r"<!-- diffproof:1 (?P<kind>summary|open|fixed|closed) by=(?P<owner>\w+) says=(?P<says>\w*)"
    r" checks=(?P<checks>[\w,]*) like=(?P<like>\w*) ids=(?P<ids>[\w,]*) -->"
)
_ID_LENGTH = 12
_MOST_IDS = 500


@dataclass(frozen=True)
class Marker:
    kind: Kind
    owner: str
    says: str = ""
    """A digest of the text, less what changes with every run."""
    checks: tuple[str, ...] = ()
    like: str = ""
    """What the problem keeps when its statement is edited, or its file renamed."""
    ids: tuple[str, ...] = ()

    def heading(self, text: str) -> str:
        lists = (
            f"checks={','.join(self.checks)} like={self.like} ids={','.join(self.ids[:_MOST_IDS])}"
        )
        return f"<!-- diffproof:1 {self.kind} by={self.owner} says={self.says} {lists} -->\n{text}"


def read_marker(body: str, name: str) -> Marker | None:
    """Only at the very start, where no quoted text can stand."""
    found = _MARKER.match(body)
    if found is None or found["owner"] != digest(name):
        return None
    checks, ids = (tuple(re.findall(r"\w+", found[key])) for key in ("checks", "ids"))
    kind = cast(Kind, found["kind"])
    return Marker(kind, found["owner"], found["says"], checks, found["like"], ids)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_ID_LENGTH]


def short(fingerprint: str) -> str:
    return fingerprint[:_ID_LENGTH]
