"""Methods of str and bytes, and of receivers that only the method's name says anything about."""

from diffproof.checks.constraints.flow import (
    inputs,
    iteration,
    mappings,
    memory,
    natives,
    questions,
    sequences,
    subscripts,
)
from diffproof.checks.constraints.flow.kinds import TEXT, class_of, describe, type_of
from diffproof.checks.constraints.flow.loops import Turns
from diffproof.checks.constraints.flow.sources import Source, Subject
from diffproof.checks.constraints.flow.values import (
    Arguments,
    Collection,
    Constant,
    Native,
    Run,
    Unknown,
    Value,
)
from diffproof.checks.constraints.flow.walk import Walk
from diffproof.checks.constraints.library import classes, signatures
from diffproof.checks.constraints.solver.guards import ALWAYS
from diffproof.checks.constraints.solver.terms import Limits

_FOLDED = ("upper", "lower", "strip", "lstrip", "rstrip", "startswith", "endswith", "isdigit")
_TRIMMING = ("strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title", "capitalize")
_LOGGING = ("debug", "info", "warning", "exception", "critical")
_READING = frozenset(dir(str)) | {"keys", "values", "items", "decode"}
_CHANGING = frozenset(dir(list)) | frozenset(dir(set)) | frozenset(dir(dict)) | {"write"}


def of_text(walk: Walk, text: Value, name: str, arguments: Arguments) -> Value:
    cls, first = class_of(text) or str, arguments.get(0)
    if name == "join" and first:
        return _joined(walk, text, first)
    constants = [one.value for one in arguments.positional if isinstance(one, Constant)]
    is_constant = [type(one) for one in constants] == [cls] * len(arguments.values)
    is_folded = name in _FOLDED and len(constants) == name.endswith("with")
    if isinstance(text, Constant) and is_constant and is_folded:
        return walk.made(Constant(getattr(text.value, name)(*constants)))
    overloads = signatures.of_method(cls, name)
    is_guess = type_of(text) == TEXT
    if overloads is None or (is_guess and first and class_of(first) is not str):
        return walk.unknown(text)
    result = natives.apply(walk, f"{cls.__name__}.{name}", overloads, arguments, text)
    if isinstance(result, Native) and is_guess and not first and name in _TRIMMING:
        result.maybe_bytes = True
    if name in ("split", "rsplit", "splitlines") and isinstance(result, Collection):
        return _pieces(walk, text, name, first, None if is_guess and not first else cls)
    return result


def _pieces(walk: Walk, text: Value, name: str, separator: Value | None, cls: type | None) -> Value:
    source = walk.source_of(text)
    is_given = separator is not None and class_of(separator) is not classes.NoneType
    is_separated = is_given and name != "splitlines"
    size = walk.symbol(source, integer=True, limits=Limits(ge=int(is_separated)))
    pieces = sequences.of_values(walk, list, [])
    pieces.source = source

    def piece(position: object) -> Value:
        made = natives.text(walk, cls or str, source.hidden() if position else _apart(source))
        made.maybe_bytes, made.origin = cls is None, pieces.origin
        return made

    run = Run(size, lambda at: inputs.part_of(walk, pieces, at, lambda: piece(at)))
    pieces.items = [(ALWAYS, run)]
    return pieces


def _apart(source: Source) -> Source:
    """A piece can be anything, whatever the number of pieces."""
    return Source(frozenset(map(Subject, source.subjects)), source.free, "", source.ambient)


def _joined(walk: Walk, separator: Value, pieces: Value) -> Value:
    cls = class_of(separator) or str
    expected = signatures.parse("str" if cls is str else "Buffer")

    def check(piece: Value) -> None:
        if type_of(separator) != TEXT and walk.misfits(piece, expected):
            words = f"`{cls.__name__}.join()` cannot take {describe(piece)}"
            walk.reject(piece, words, other=separator)
        if isinstance(piece, Unknown):
            walk.risk()

    Turns(walk).over(iteration.elements(walk, pieces), lambda piece: walk.each(piece, check))
    result = natives.text(walk, cls, walk.source_of(pieces).hidden())
    result.maybe_bytes = type_of(separator) == TEXT
    return result


def of_unknown(walk: Walk, receiver: Unknown, name: str, arguments: Arguments) -> Value:
    """Only its name says what it does. Those of str and dict are taken at their word."""
    first = arguments.get(0)
    if name in _LOGGING:
        return walk.unknown()
    is_lookup = name == "get" and len(arguments.positional) <= 2 and not arguments.named
    if is_lookup and first and receiver.source.name:
        walk.risk()
        key = walk.single(first) or first
        default = arguments.get(1)
        present = mappings.has_key(walk, receiver, key)
        return walk.branch(
            present,
            lambda: subscripts.get_item(walk, receiver, key),
            lambda: default or Unknown(receiver.source.hidden()),
        )
    is_ambiguous = name in ("format", "join", "replace", "translate") and not receiver.source.free
    if name not in _READING or is_ambiguous:
        memory.hand_over(walk, receiver, *arguments.values)
        if name not in _CHANGING:
            walk.seen.unknown_calls += 1
            walk.exceptions.may_not_return = walk.node
        return walk.unknown(receiver, *arguments.values)
    walk.risk()
    source = walk.source_of(receiver, *arguments.values)
    given = class_of(first) if first else None
    if name in _TRIMMING and not arguments.values:
        text = natives.text(walk, str, source)
        text.maybe_bytes, text.exact = True, False
        return text
    spelling = str(first.value) if isinstance(first, Constant) else None
    is_separator = given in classes.TEXTS and spelling is not None and len(spelling) < 5
    if name == "splitlines" or (name in ("split", "rsplit") and (first is None or is_separator)):
        if not receiver.source.free:  # Other classes have a `split` too.
            return walk.unknown(receiver)
        return _pieces(walk, receiver, name, first, given if given in classes.TEXTS else None)
    is_encoding = (spelling or "").lower().replace("-", "") in ("utf8", "ascii", "latin1")
    if name in ("encode", "decode") and (first is None or is_encoding) and not arguments.named:
        return natives.text(walk, bytes if name == "encode" else str, source.hidden())
    if name in ("keys", "values", "items") and not arguments.values:
        view = Unknown(receiver.source.part(f"list(@.{name}())"))
        view.size = inputs.size_of(walk, receiver)
        return view
    key = (name, *map(questions.key_of, arguments.values))
    return inputs.part_of(walk, receiver, key, lambda: Unknown(source))
