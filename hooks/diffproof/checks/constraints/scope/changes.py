"""What a change to one file alters, among the things that a walk can read."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from diffproof.checks.constraints.analysis import MOST_CALLERS
from diffproof.checks.constraints.program import classes, shapes, survey
from diffproof.checks.reach.graph import Graph, Place
from diffproof.checks.reach.sight import Sight
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.outline.model import (
    BODY,
    CONSTRUCTORS,
    REACH,
    RESULT,
    changed_parts,
    is_special,
    spoken_place,
)
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, dotted_name, last_name

Unit = tuple[str, str]
"""A file, and a routine of its outline."""


class Cause(NamedTuple):
    """Something about which a walk may now conclude otherwise."""

    place: Place
    member: str | None
    """For a class: the member that a walk must also mention."""
    reason: str

    @classmethod
    def at(cls, place: Place) -> "Cause":
        return cls(place, None, f"it may run into {spoken_place(*place)}")


class ChangedFile:
    def __init__(self, sight: Sight, base: Side, head: Side, path: str) -> None:
        self._sight = sight
        self._graph = Graph(sight.links, sight.outlines)
        self._head = head
        self._path = path
        self._old, self._new = base.outline(path), head.outline(path)
        self._modules = base.index.module(path), head.index.module(path)
        before, after = (
            {n: r.digest for n, r in one.routines.items()} for one in (self._old, self._new)
        )
        self._parts = set(changed_parts(self._old, self._new))
        self._routines = sorted({name for name, _ in before.items() ^ after.items()})

    def units(self) -> list[Unit]:
        return [(self._path, name) for name in ("", *self._routines)]

    def causes(self) -> list[Cause]:
        # An assignment from outside, or an override, can only silence a distant walk. So only its
        # removal can bring a new alarm there.
        return [*map(Cause.at, self._places()), *self._lost_assignments(), *self._lost_overrides()]

    def _places(self) -> Iterator[Place]:
        parts = [*sorted(self._parts), *self._changed_traits()]
        yield from ((self._path, part) for part in parts if not part.endswith((RESULT, REACH)))
        for name in filter(None, self._routines):
            found = (one.routines[name] for one in (self._old, self._new) if name in one.routines)
            is_reshaped = len({routine.shape for routine in found}) > 1
            yield self._path, name if is_reshaped else name + BODY

    def callees(self) -> Iterator[tuple[Unit, str]]:
        """A function's few callers decide whether its alarm stands, and a class's what it lacks."""
        called: set[str] = set()
        passed: set[str] = set()
        for module in self._modules:
            for node, scope in module.scopes.around.items():
                if isinstance(node, ast.Call) and self._is_changed(scope.qualified_name):
                    called.add(last_name(node.func))
                    passed.update(
                        last_name(one.func) for one in node.args if isinstance(one, ast.Call)
                    )
        is_test = paths.is_test(self._path)
        for name in sorted(called):
            modules = self._head.search.modules_with(name)
            tests = [module for module in modules if paths.is_test(module.path)]
            others = [module for module in modules if not paths.is_test(module.path)]
            # Tests do not count as callers of other code.
            for homes, callers in [(tests, modules), *([] if is_test else [(others, others)])]:
                for module in homes if self._are_few(callers, name) else ():
                    for routine in self._routines_of(module, f"def {name}("):
                        if routine.rpartition(".")[2] == name:
                            yield (module.path, routine), f"{self._path} calls {name}"
            for module in modules if name in passed and not is_test else ():
                for routine in self._routines_of(module, f"class {name}"):
                    if name in routine.split(".")[:-1]:
                        yield (module.path, routine), f"{self._path} makes a {name}"

    def _routines_of(self, module: Module, if_holding: str) -> Iterable[str]:
        return self._head.outline(module.path).routines if if_holding in module.text else ()

    def _is_changed(self, name: str) -> bool:
        while name and name not in self._old.routines and name not in self._new.routines:
            name = name.rpartition(".")[0]
        old = self._old.routines.get(name)
        return name in self._routines or bool(old and not self._parts.isdisjoint(old.values))

    def _are_few(self, callers: list[Module], name: str) -> bool:
        """Generously, and without this file, so that it holds if it does on either side."""
        call = re.compile(rf"{name}\((?<!\w{name}\()(?<!def {name}\()")  # Text first is quicker.
        calling = (one for one in callers if one.path != self._path and call.search(one.text))
        return next(islice(calling, 2 * MOST_CALLERS, None), None) is None

    def _lost_assignments(self) -> Iterator[Cause]:
        before, after = (module.fact(survey.interference) for module in self._modules)
        for fact in sorted(before - after):
            owner, name = fact
            if any(
                fact in one.fact(survey.interference)
                for one in self._head.search.modules_with(name)
            ):
                continue
            reason = f"{self._path} no longer sets or changes {name}"
            wanted = name if owner in survey.ANY_OWNER else owner
            for path in self._sight.files_with(wanted):
                for outline in self._sight.outlines(path):
                    for part in outline.parts.keys() - outline.imports.keys():
                        if part.rpartition(".")[2] == wanted:
                            yield Cause((path, part), None, reason)

    def _lost_overrides(self) -> Iterator[Cause]:
        for owner, old in self._old.classes.items():
            new = self._new.classes.get(owner)
            stays = new and self._parts.isdisjoint([owner, *old.bases])
            lost = set(old.members).difference(new.members if new and stays else ())
            if stays and not lost:
                continue
            yield from self._freed(self._relatives(owner), lost, has_left=not stays)
        before, after = (module.fact(_local_overrides) for module in self._modules)
        for base, members in before.items():
            if base not in after or members - after[base]:
                root, *attributes = base.split(".")
                above = self._graph.ancestors(self._path, root, attributes)
                lost = members.difference(after.get(base, ()))
                yield from self._freed(above, lost, has_left=base not in after)

    def _freed(self, classes: set[Place], lost: set[str], *, has_left: bool) -> Iterator[Cause]:
        for place in sorted(classes):
            reason = f"{self._path} no longer overrides a member of {place[1]}"
            if has_left and not self._has_other_subclasses(place):
                yield Cause(place, None, reason)
            for member in sorted(lost):
                if self._may_supply(place, member) and not self._is_overridden(place, member):
                    yield Cause(place, None if is_special(member) else member, reason)

    def _is_overridden(self, place: Place, member: str) -> bool:
        """Whether a direct subclass in the head surely still does, so that nothing has changed."""
        name, holders = place[1], self._head.search.modules_with(member)
        return any(
            member in found.members
            and name in found.bases
            and place in self._graph.ancestors(module.path, name) - {(module.path, owner)}
            for module in holders
            if name in module.fact(survey.words_in_bases)
            for owner, found in self._head.outline(module.path).classes.items()
        )

    def _relatives(self, owner: str) -> set[Place]:
        """A class's ancestors, and those of any class that mixes it in."""
        name = owner.rpartition(".")[2]
        children = [
            (path, child)
            for path in self._sight.files_with(name)
            for outline in self._sight.outlines(path)
            for child, found in outline.classes.items()
            if outline.merged and name in (*found.bases, *outline.parts[child].attributes)
        ]
        own = self._path, owner
        return {one for place in (own, *children) for one in self._graph.ancestors(*place)} - {own}

    def _may_supply(self, place: Place, member: str) -> bool:
        """A constructor is only followed for a class that is known exactly."""
        found = (one.classes.get(place[1]) for one in self._sight.outlines(place[0]))
        return member not in CONSTRUCTORS and (
            not is_special(member) or any(member in one.members for one in found if one)
        )

    def _has_other_subclasses(self, place: Place) -> bool:
        name = place[1].rpartition(".")[2]
        return any(
            name in one.fact(survey.words_in_bases) for one in self._head.search.modules_with(name)
        )

    def _changed_traits(self) -> list[str]:
        """Definitions about which the analysis asks the whole text of their class or file."""
        if not (self._old.parts and self._new.parts):
            return []
        before, after = (module.fact(_traits) for module in self._modules)
        return sorted(name for name in before.keys() & after.keys() if before[name] != after[name])


def _local_overrides(module: Module) -> dict[str, set[str]]:
    """For each base of the classes that are defined in functions, what they define."""
    found: dict[str, set[str]] = {}
    for node, scope in module.scopes.opened_by.items():
        if (
            isinstance(node, ast.ClassDef)
            and scope.parent
            and isinstance(scope.parent.node, Function)
        ):
            for base in filter(None, map(dotted_name, node.bases)):
                found.setdefault(base, set()).update(scope.bindings, scope.instance_attributes)
    return found


def _traits(module: Module) -> dict[str, object]:
    found: dict[str, object] = {}
    handed_out = shapes.handed_out(module.tree) if module.tree else set[str]()
    is_open = "globals()" in module.text
    for node, scope in module.scopes.opened_by.items():
        if isinstance(node, ast.ClassDef):
            text = "\n".join(module.lines[node.lineno - 1 : node.end_lineno])
            found[scope.qualified_name] = classes.telling_words(text)
        if isinstance(node, ast.ClassDef | ast.Module):
            for name, [binding, *_] in scope.bindings.items():
                if not binding.imported and not isinstance(binding.node, Definition):
                    is_constant = isinstance(binding.value, ast.Constant)
                    found[binding.qualified_name] = is_constant or name in handed_out, is_open
    return found
