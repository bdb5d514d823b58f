"""What the `agents` preset takes for an agent, and for a tool."""

import re
from typing import Literal

from diffproof.checks.architecture.conventions import descends_from, is_test_class
from diffproof.checks.architecture.rule import Context
from diffproof.semantic.classes import Class

Kind = Literal["Agent", "Tool"]

_MERE_DATA = re.compile(r"^enum\.|\.(NamedTuple|TypedDict|\w*(Error|Exception|Warning))$")


def is_named(context: Context, subject: Class, kind: Kind) -> bool:
    """`UnknownAgent(KeyError)` and `UserAgent(NamedTuple)` are about agents, and are none."""
    if not subject.node.name.endswith(kind) or is_test_class(subject):
        return False
    return not any(map(_MERE_DATA.search, context.hierarchy.ancestry(subject).external))


def is_of_kind(context: Context, subject: Class, kind: Kind) -> bool:
    inherits = not is_test_class(subject) and descends_from(context, subject, [f"Base{kind}"])
    return inherits or is_named(context, subject, kind)
