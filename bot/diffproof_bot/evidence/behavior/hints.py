"""Values that the code of both sides suggests as inputs."""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TypeVar

from diffproof.semantic.changes.definitions import Defined, with_members
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.module import quiet_parser
from diffproof.semantic.scopes import defaults
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, atoms, last_name
from diffproof_bot.evidence.behavior.literals import UNKNOWN, Literals, Pattern, source_of
from diffproof_bot.evidence.behavior.references import BUILTIN_METHODS, own_nodes
from diffproof_bot.evidence.behavior.solutions import solutions_for
from diffproof_bot.evidence.behavior.targets import Target
from diffproof_bot.evidence.behavior.versions import Versions, implementations

T = TypeVar("T")

_MOST_CONSTANTS, _MOST_CALLS, _MOST_CHANGED, _MOST_CALLEES = 40, 12, 8, 12
_MOST_OF_A_KIND = 12
"""So that one long table leaves room for the other sources."""
_LONGEST_CALL = 400
_PATTERN_SECONDS = 3
_EXAMPLE = re.compile(r"""^ *>>> (.+)|`([^`\n]+)`|(?<!\w)("[^"\n]*"|'[^'\n]*')""", re.MULTILINE)


@dataclass(frozen=True)
class Hints:
    """Each value is source text that `ast.literal_eval` reads. The most promising come first."""

    constants: tuple[str, ...] = ()
    """Of the old and the new code, and of what it calls."""
    solutions: tuple[dict[str, str], ...] = ()
    """Values for parts of the parameters, such as `cents`, `self.limit`, `row['n']` or `len(rows)`,
    with which an old and a new condition disagree."""
    calls: tuple[str, ...] = ()
    """The literal arguments of calls in the repository, each as the pair `((1, 2), {'n': 3})`."""


def hints_for(changes: Changes, target: Target) -> Hints:
    return changes.once(_hints, target)


def _hints(changes: Changes, target: Target) -> Hints:
    changes.runner.checkpoint()
    versions = [(changes.base, target.old), (changes.head, target.new)]
    called = versions if target.new in target.changed else versions[:1]
    calls = chain.from_iterable(_calls(changes, *version) for version in called)
    return Hints(
        _first(_constants(changes, target, versions), _MOST_CONSTANTS),
        tuple(solutions_for(changes, target.old, target.new)),
        _first(calls, _MOST_CALLS),
    )


def _constants(
    changes: Changes, target: Target, versions: list[tuple[Side, Defined]]
) -> Iterator[str]:
    """Those that the change is about, and then those that the code tests for, nearest first."""
    changed = dict.fromkeys([*target.changed[:_MOST_CHANGED], target.new])
    differences = [changes.once(_differences, defined) for defined in changed]
    for kind in zip(*differences, strict=True):
        yield from _first(_in_turns(kind), _MOST_OF_A_KIND)
    levels = [(changes.once(Literals, side), [function]) for side, function in versions]
    for _ in range(3):
        tested = (
            [found.source for each in literals.of(f).values() for found in each if found.is_tested]
            for literals, functions in levels
            for f in functions
        )
        yield from _first(_in_turns(tested), _MOST_OF_A_KIND)
        levels = [
            (literals, list(islice(_in_turns(map(literals.callees, functions)), _MOST_CALLEES)))
            for literals, functions in levels
        ]


def _differences(changes: Changes, defined: Defined) -> list[list[str]]:
    """For one definition of either side, four lists of the values that its change is about.

    They tell its patterns apart, are on one side only, are in its edited statements, and are in
    what its docstring gained or lost.
    """
    versions = changes.once(Versions)
    is_old = defined is not changes.named(changes.head, defined.path, defined.qualified_name)
    pair = (defined, None) if is_old else (versions.old(defined), defined)
    old, new = (
        _Contents(changes.once(Literals, side), each)
        for side, each in zip((changes.base, changes.head), pair, strict=True)
    )
    ways = (new, old), (old, new)
    patterns = [[p for p in a.patterns if p not in b.patterns] for a, b in ways]
    spelt = {repr(pattern.text) for pattern in chain(*patterns)}
    alone = ([c for c in a.constants if c not in b.constants and c not in spelt] for a, b in ways)
    edited = (
        [c for code, found in a.statements if code not in b.codes for c in found if c not in spelt]
        for a, b in ways
    )
    examples = ([e for e in a.examples if e not in b.examples] for a, b in ways)
    return [
        _telling_texts(changes, patterns),
        *map(list, map(_in_turns, (alone, edited, examples))),
    ]


class _Contents:
    """What one version of a definition spells out. A class's includes its members'."""

    def __init__(self, literals: Literals, defined: Defined | None) -> None:
        parts = list(with_members([defined])) if defined else []
        self.statements = [
            (atoms(node), [literal.source for literal in found])
            for part in parts
            for node, found in literals.of(part).items()
        ]
        self.codes = {code for code, _ in self.statements}
        self.constants = dict.fromkeys(c for _, found in self.statements for c in found)
        self.patterns = dict.fromkeys(p for part in parts for p in literals.patterns(part))
        nodes = (
            node for part in parts for example in _examples(part) for node in ast.walk(example)
        )
        values = (source_of(node.value) for node in nodes if isinstance(node, ast.Constant))
        self.examples = dict.fromkeys(filter(None, values))


def _telling_texts(changes: Changes, patterns: list[list[Pattern]]) -> list[str]:
    """Strings that the one side's patterns match otherwise than the other's."""
    if not any(patterns):
        return []
    program = Path(__file__).with_name("pattern_examples.py")
    command = [sys.executable, "-I", "-S", program]
    with (
        changes.runner.started(command, cwd=program.parent, env={}, name="patterns") as child,
        suppress(subprocess.TimeoutExpired),
    ):
        answer, _ = child.communicate(json.dumps(patterns).encode(), _PATTERN_SECONDS)
        return list(map(repr, json.loads(answer))) if child.returncode == 0 else []
    return []


def _examples(defined: Defined) -> Iterator[ast.AST]:
    """The code and the quoted values in a docstring."""
    for node in (node for node in defined.nodes if isinstance(node, Definition)):
        for match in _EXAMPLE.finditer(ast.get_docstring(node) or ""):
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                with quiet_parser():
                    example = ast.parse("".join(match.groups("")))
                yield example


def _calls(changes: Changes, side: Side, function: Defined) -> Iterator[str]:
    """Its call sites outside the tests, those in its docstring, and then those in the tests."""
    literals = changes.once(Literals, side)
    references, owner = literals.references, function.owner
    callee = owner if function.name == "__init__" and owner else function
    is_unique = function.name not in BUILTIN_METHODS and references.has_no_namesake(function)
    signature = implementations(function)[-1].args
    names = {parameter.arg for parameter in (*signature.args, *signature.kwonlyargs)}
    required = names - defaults(signature).keys()

    def sites(*, in_tests: bool) -> Iterator[tuple[Defined, ast.AST]]:
        found = [r for r in references.to(callee, in_tests=in_tests) if r.is_sure or is_unique]
        nodes = {reference.node for reference in found}
        for holder in dict.fromkeys(reference.holder for reference in found):
            yield from ((holder, n) for n in own_nodes(holder) if vars(n).get("func") in nodes)

    shown = (node for example in _examples(callee) for node in ast.walk(example))
    documented = (
        (callee, n) for n in shown if isinstance(n, ast.Call) and last_name(n.func) == callee.name
    )
    for holder, call in chain(sites(in_tests=False), documented, sites(in_tests=True)):
        if isinstance(call, ast.Call) and (source := _arguments(literals, holder, call, required)):
            yield source


def _arguments(literals: Literals, holder: Defined, call: ast.Call, required: set[str]) -> str:
    """Empty unless all are literal, but for keywords that can be left out."""
    positional = tuple(literals.value(holder, argument) for argument in call.args)
    given = {keyword.arg: literals.value(holder, keyword.value) for keyword in call.keywords}
    named = {name: value for name, value in given.items() if name and value is not UNKNOWN}
    is_lacking = any(name in required or not name for name in given.keys() - named.keys())
    if is_lacking or any(value is UNKNOWN for value in positional):
        return ""
    with suppress(ValueError, SyntaxError):  # An infinity or a huge number has no such source.
        if len(source := repr((positional, named))) <= _LONGEST_CALL and ast.literal_eval(source):
            return source
    return ""


def _in_turns(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)


def _first(sources: Iterable[str], count: int) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for source in sources:
        found[source] = None
        if len(found) == count:
            break
    return tuple(found)
