"""The hidden first line of our comments: all that one run remembers of the last.

It is a stored format. Comments with `diffproof:1` must stay readable.
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal, cast

Kind = Literal["summary", "open", "unseen", "fixed", "closed"]
"""Once its problem is not found, a thread is `closed` if we resolve it, `fixed` if we may not, and
`unseen` if less was checked than before."""

_MARKER = re.compile(
    r"<!-- diffproof:1 (?P<kind>summary|open|unseen|fixed|closed) by=(?P<owner>\w+)"
    r" says=(?P<says>\w*) checks=(?P<checks>[\w,]*) gaps=(?P<gaps>\d{1,9})"
    r" like=(?P<like>[\w,]*) ids=(?P<ids>[\w,]*) -->"
)
_ID_LENGTH = 12
_MOST_LISTED = 300


@dataclass(frozen=True)
class Marker:
    kind: Kind
    owner: str
    says: str = ""
    """A digest of the text, less what changes with every push; in a closed thread, of the head."""
    checks: tuple[str, ...] = ()
    gaps: int = 0
    """How many things the review that found the problem left unchecked."""
    likenesses: tuple[str, ...] = ()
    """What the problem keeps when its statement is edited, or its file renamed."""
    ids: tuple[str, ...] = ()

    @property
    def is_live(self) -> bool:
        return self.kind in ("open", "unseen")

    def heading(self, text: str) -> str:
        lists = self.checks, self.likenesses, self.ids
        checks, like, ids = (",".join(one[:_MOST_LISTED]) for one in lists)
        fields = f"says={self.says} checks={checks} gaps={self.gaps} like={like} ids={ids}"
        return f"<!-- diffproof:1 {self.kind} by={self.owner} {fields} -->\n{text}"


def read_marker(body: str, name: str) -> Marker | None:
    """Only at the very start, where no quoted text can stand."""
    found = _MARKER.match(body)
    if found is None or found["owner"] != digest(name):
        return None
    checks, like, ids = (tuple(re.findall(r"\w+", found[key])) for key in ("checks", "like", "ids"))
    kind = cast(Kind, found["kind"])
    return Marker(kind, found["owner"], found["says"], checks, int(found["gaps"]), like, ids)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_ID_LENGTH]


def short(fingerprint: str) -> str:
    return fingerprint[:_ID_LENGTH]
