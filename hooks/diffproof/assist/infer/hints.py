"""Small questions about hints."""

from collections.abc import Iterator

from diffproof.assist.infer.proposal import Generic, Hint, Named, OneOf


def parts(hint: Hint) -> Iterator[Named | Generic]:
    """Every class and type variable in a hint."""
    if not isinstance(hint, OneOf):
        yield hint
    if not isinstance(hint, Generic):
        for inner in hint.members if isinstance(hint, OneOf) else hint.arguments:
            yield from parts(inner)


def alternatives(hint: Hint) -> list[Named | Generic]:
    """The members of a union, flat and distinct, with None last."""
    if not isinstance(hint, OneOf):
        return [hint]
    flat = dict.fromkeys(one for member in hint.members for one in alternatives(member))
    return sorted(flat, key=lambda one: one == Named("None"))
