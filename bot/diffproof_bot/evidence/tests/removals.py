"""Whether an old test fails only because the code that it tested is gone."""

import re
from collections.abc import Iterable
from functools import cached_property

from diffproof.git import paths
from diffproof.semantic.changes.definitions import Defined, with_members
from diffproof.semantic.changes.kinds import Moved, Removed, Renamed, SignatureChanged
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.scopes import parameters
from diffproof.semantic.syntax_tree import Function, statements
from diffproof_bot.evidence.tests.records import Case

_NOT_IN_MODULE = re.compile(r"(?:cannot import name|module '[\w.]+' has no attribute) '(\w+)'")
_NOT_THERE = re.compile(
    r"(?:has no attribute|have the attribute|No module named|unexpected keyword argument"
    r"|cannot import name) '(?:[\w.]*\.)?(\w+)'"
)


class Removals:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def name_missed_by(self, case: Case) -> str:
        """The name that the test itself asks for, and that the change took away or replaced."""
        text, base = f"{case.error}\n{case.context}", self._changes.base.snapshot
        files = {path for path, _ in case.frames if paths.is_test(path)} | {case.path}
        names = [name for name in _NOT_THERE.findall(text) if name in self._lost]
        for name in (*names, *_NOT_IN_MODULE.findall(text)):
            if any(path in base and name in base.text(path) for path in files):
                return name
        return ""

    def has_successor(self, name: str) -> bool:
        altered = (change for change in self._changes if isinstance(change, Renamed | Moved))
        return any(_name(c.old) == name and not paths.is_test(c.old.path) for c in altered)

    @cached_property
    def lines(self) -> dict[str, list[int]]:
        """The base's lines in the functions and classes that went with no successor.

        A method is not among them, since its class then does something else in its place.
        """
        found: dict[str, list[int]] = {}
        removed = (change.old for change in self._changes if isinstance(change, Removed))
        whole = (old for old in removed if old.kind != "method" and not paths.is_test(old.path))
        for old in with_members(whole):
            for node in (node for node in old.nodes if isinstance(node, Function)):
                found.setdefault(old.path, []).extend(s.lineno for s in statements(node))
        return found

    @cached_property
    def _lost(self) -> set[str]:
        """The definitions, modules and parameters that no longer stand where they did."""
        found: set[str] = set()
        for change in self._changes.by_name():
            if isinstance(change, Removed) and not paths.is_test(change.old.path):
                found |= {_name(change.old), *_parameters(change.old)}
            elif isinstance(change, SignatureChanged):
                found |= set(_parameters(change.old)).difference(_parameters(change.new))
        return found


def _name(defined: Defined) -> str:
    return defined.name or paths.name(paths.stem(defined.path))


def _parameters(defined: Defined) -> Iterable[str]:
    functions = (node for node in defined.nodes if isinstance(node, Function))
    return (parameter.arg for node in functions for parameter in parameters(node.args))
