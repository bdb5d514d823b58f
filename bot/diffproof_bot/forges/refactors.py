"""Whether a pull request claims to be a refactor, which makes every difference an error.

A claim that nobody made would block a sound change, so a doubtful title makes none.
"""

import re
from collections.abc import Iterable
from typing import Any

from diffproof.tables import dig

_LONGEST = 300
_WORD = r"refactor(?:ing|ings|ed|s)?"
_DECORATION = r":\w+:|[^\w\[(\"'`]"
# What may stand before the title proper: a draft's mark, a tag, a ticket, an emoji.
_LEAD = re.compile(rf"(?:\[[^\]]*\]|\([^)]*\)|(?:draft|wip)\b|[a-z]+-\d+|\d+|{_DECORATION})*+")
_OPENING = re.compile(rf"(?:{_WORD}|(?!docs?\b|revert)[\w./-]+(?:\([^)]*\))?: *refactor)(?![\w.-])")
_TAG = re.compile(rf"[\[(] *{_WORD} *[\])]")
_DOES_MORE = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|add(?:s|ed|ing)?|feat|breaking|reverts?)\b"
    r"|^feature\b|\[feature\]|!:"
    r"|(?:\b(?:and|to|also)|[&+,;]) +(?:allow|change|correct|deprecate|disable|drop|enable"
    r"|handle|implement|introduce|prevent|reject|support)(?:s|d|ed)?\b"
)
_LABEL = re.compile(
    rf"(?:{_DECORATION})*+(?:(?:type|kind|category|change|changelog|pr|[ckt])[ :/_-]+)?"
    rf"(?:{_DECORATION})*+(?:code[ -])?{_WORD}(?:{_DECORATION})*+"
)


def claims_refactor(title: str, labels: Iterable[str] = ()) -> bool:
    if any(_LABEL.fullmatch(label[:_LONGEST].lower()) for label in labels):
        return True
    words = re.sub(r"`[^`]*`", "`code`", title[:_LONGEST].lower())
    lead = _LEAD.match(words)
    says_so = _OPENING.match(words, lead.end() if lead else 0) or _TAG.search(words)
    return bool(says_so) and not _DOES_MORE.search(words)


def is_described_as_refactor(pull: Any) -> bool:
    """From a pull request as either forge's API, or one of its webhooks, describes it."""
    labels: list[Any] = dig(pull, "labels") or []
    names = (dig(label, "name") or dig(label, "title") or label for label in labels)
    return claims_refactor(str(dig(pull, "title") or ""), map(str, names))
