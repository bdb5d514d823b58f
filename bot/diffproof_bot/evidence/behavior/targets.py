"""Which functions to observe for a change, and which lines of the change each one answers for."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.scopes import parameters
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import last_name
from diffproof_bot.evidence.behavior.references import BUILTIN_METHODS, References, own_nodes
from diffproof_bot.evidence.behavior.versions import (
    Versions,
    implementations,
    is_function,
    is_private,
    is_special,
    running_code,
)

_MOST_CALLERS = 4
"""For one change, beside those that were edited themselves."""
_MOST_PUBLIC_CALLERS = 2
_MOST_UNEDITED = 80
"""Targets over all changes."""
_MOST_VISITS = 40
"""Definitions that one search for callers may pass through."""
_VERSIONS = ("version", "version_info", "version_tuple")
_BINDING_DECORATORS = frozenset({"staticmethod", "classmethod", "property", "cached_property"})


@dataclass(frozen=True)
class Target:
    """A function whose calls are observed."""

    old: Defined
    new: Defined
    changed: tuple[Defined, ...]
    """What it answers for: itself, or what it reaches. The head's, unless they are gone."""

    @property
    def is_private(self) -> bool:
        """Whether it has a private name, or stands in a function or in a private class."""
        return is_private(self.old)


def targets_of(changes: Changes) -> list[Target]:
    """The edited functions come first, and then those that answer for others."""
    return changes.once(_targets)


def changed_functions(changes: Changes) -> list[Defined]:
    """The head's edited functions that both sides have."""
    versions = changes.once(Versions)
    return [new for new in versions.edited if _old_function(versions, new)]


def _targets(changes: Changes) -> list[Target]:
    return _Choice(changes).targets()


class _Choice:
    """The search from each changed definition to the functions at which it can be observed."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._versions = changes.once(Versions)
        self._answers: dict[Defined, dict[Defined, None]] = {}
        """For the head's version of each target, what it answers for."""
        self._added = dict.fromkeys(d for d in self._versions.news if not self._versions.old(d))
        self._is_observable = cache(self._can_be_observed)

    def targets(self) -> list[Target]:
        versions, head, base = self._versions, self._changes.head, self._changes.base
        own = list(filter(self._is_observable, changed_functions(self._changes)))
        self._answers = {new: {new: None} for new in own}
        for new in filter(is_private, own):
            callers = self._nearest(head, new, public_only=True)
            self._assign(new, callers, _MOST_PUBLIC_CALLERS)
        others = [new for new in versions.edited if new not in own and not _is_a_version(new)]
        gone = [old for old in versions.olds if not versions.new(old)]
        for side, changed in (
            (head, others + _outermost(list(self._added))),
            (base, _outermost(gone)),
        ):
            for defined in changed:
                self._assign(defined, self._nearest(side, defined), _MOST_CALLERS)
        found = [
            Target(old, new, tuple(changed))
            for new, changed in self._answers.items()
            if (old := versions.old(new))
        ]
        return sorted(found, key=lambda target: target.new not in versions.edited)

    def _assign(self, changed: Defined, callers: Iterator[Defined], most: int) -> None:
        """Callers that are edited cost nothing more, and so count towards no limit."""
        edited = self._versions.edited
        room = _MOST_UNEDITED - sum(new not in edited for new in self._answers)
        for caller in callers:
            if caller in edited or (most > 0 and (room > 0 or caller in self._answers)):
                most -= caller not in edited
                room -= caller not in edited and caller not in self._answers
                self._answers.setdefault(caller, {})[changed] = None

    def _nearest(
        self, side: Side, start: Defined, *, public_only: bool = False
    ) -> Iterator[Defined]:
        """The head's version of the first function that can be observed on each way outwards.

        Where that is private, the first public one beyond it follows.
        """
        queue = [start, *self._affected(start)]
        public_from = set(queue if public_only else ())
        found = 0
        for defined in islice(queue, _MOST_VISITS):
            new = defined if side is self._changes.head else self._versions.new(defined)
            is_wanted = new and not (
                defined is start or (defined in public_from and is_private(new))
            )
            if new and is_wanted and self._is_observable(new):
                found += 1
                yield new
                if not is_private(new):
                    continue
                public_from.add(defined)
            if found < _MOST_CALLERS:
                users = [user for user in self._users(side, defined) if user not in queue]
                public_from.update(users if defined in public_from else ())
                queue += users

    def _affected(self, start: Defined) -> list[Defined]:
        """What a change alters beside its definition: a class's methods, or a module's tables."""
        if start.kind == "class" and start in self._versions.edited:
            return sorted(filter(is_function, start.own_members()), key=is_private)[:2]
        if start.kind != "code" or start.owner is None:
            return []
        old = self._versions.old(start)
        before, after = ({running_code(n): n for n in d.nodes} if d else {} for d in (old, start))
        differing = [(before | after)[code] for code in before.keys() ^ after.keys()]
        names = {n.id for node in differing for n in ast.walk(node) if isinstance(n, ast.Name)}
        return [d for d in start.owner.own_members() if d.name in names and not is_function(d)]

    def _users(self, side: Side, defined: Defined, *, sure_only: bool = False) -> list[Defined]:
        """What calls or reads it, the likeliest to be run by a test first.

        A member that no code names is used by Python or by a library, wherever its class is.
        """
        if defined.kind == "code":
            return []
        references = self._changes.once(References, side)
        is_implicit = is_special(defined.name) and defined.kind == "method"
        found = [] if is_implicit else references.to(defined)
        # In code that stayed as it was, `x.get` is next to always a dictionary's.
        is_common = defined.name in BUILTIN_METHODS
        found = sorted(
            (
                r
                for r in found
                if r.holder is not defined
                if r.is_sure or not (sure_only or (is_common and not self._is_changed(r.holder)))
            ),
            key=lambda r: (not r.is_sure, not references.is_named_in_tests(r.holder)),
        )
        users = [reference.holder for reference in found]
        if defined.owner and defined.owner.kind == "class" and not any(r.is_sure for r in found):
            users.append(defined.owner)
        return list(dict.fromkeys(users))

    def _can_be_observed(self, new: Defined) -> bool:
        """Whether a difference in its calls would be one in the project's behaviour."""
        old = _old_function(self._versions, new)
        if old is None or not is_private(old):
            return old is not None
        if _signature(old) != _signature(new):
            return False
        return _is_returned(new) or not self._has_changed_caller(new)

    def _has_changed_caller(self, function: Defined) -> bool:
        """Work may have moved between the two, also through private code that stands between."""
        queue = [function]
        for defined in islice(queue, _MOST_VISITS):
            for user in self._users(self._changes.head, defined, sure_only=True):
                if self._is_changed(user) and user is not function:
                    return True
                if is_private(user) and user not in queue:
                    queue.append(user)
        return False

    def _is_changed(self, defined: Defined) -> bool:
        """Whether a definition of the head is edited or new."""
        return defined in self._versions.edited or defined in self._added


def _old_function(versions: Versions, new: Defined) -> Defined | None:
    """The base's version, if both are functions that run."""
    old = versions.old(new) if is_function(new) and implementations(new) else None
    return old if old and is_function(old) and implementations(old) else None


def _is_a_version(defined: Defined) -> bool:
    """A release changes it on purpose."""
    return defined.kind == "variable" and defined.name.strip("_").lower() in _VERSIONS


def _outermost(definitions: list[Defined]) -> list[Defined]:
    """Without modules, and without what came or went with its class or function."""
    inner = {defined for defined in definitions if defined.kind != "module"}
    return [defined for defined in definitions if defined in inner and defined.owner not in inner]


def _signature(function: Defined) -> list[object]:
    """What decides how it is called."""
    return [
        (
            function.kind,
            type(node),
            [parameter.arg for parameter in parameters(node.args)],
            (len(node.args.kwonlyargs), node.args.vararg is None, node.args.kwarg is None),
            _BINDING_DECORATORS.intersection(map(last_name, node.decorator_list)),
        )
        for node in implementations(function)
    ]


def _is_returned(function: Defined) -> bool:
    """Whether a public function hands this nested one out, as a decorator does its wrapper."""
    owner = function.owner
    if owner is None or not is_function(owner) or (is_private(owner) and not _is_returned(owner)):
        return False
    returns = (node for node in own_nodes(owner) if isinstance(node, ast.Return) and node.value)
    values = [node.value for node in returns]
    for call in (value for value in values if isinstance(value, ast.Call)):
        values += call.args if last_name(call.func) in ("cast", "update_wrapper") else []
    return any(value and last_name(value) == function.name for value in values)
