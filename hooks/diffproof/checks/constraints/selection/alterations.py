"""The answers that differ between a base and the head, and the names that lead a walk to them."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from diffproof.checks.constraints.program import classes, omissions, survey
from diffproof.checks.constraints.program.answers import (
    ABOUT_ONE_FILE,
    NO,
    Answers,
    classes_named,
    text_of,
)
from diffproof.checks.constraints.program.classes import Class
from diffproof.checks.constraints.program.reads import Question, Read
from diffproof.checks.constraints.program.shapes import names_used
from diffproof.checks.constraints.selection.mentions import Mentions, Name
from diffproof.semantic.changes.definitions import Defined
from diffproof.semantic.changes.listing import Changes
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.imports import imports_of
from diffproof.semantic.index import Symbol
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Scope
from diffproof.semantic.search import normalised
from diffproof.semantic.syntax_tree import Function, dotted_name

ANYWHERE = ""
"""The path of a name that stands for every attribute with its word."""
_READ_WITH_CONTEXT = ("class", "variable", "attribute")
_EMPTY = r"(?:\{\s*\}|\[\s*\]|[\w.\[\], ]+\(\w*\))"


class Alterations:
    def __init__(self, changes: Changes, base: Answers, head: Answers, mentions: Mentions) -> None:
        self._changes = changes
        self._sides = self._base, self._head = base, head
        self._mentions = mentions
        files = changes.base.snapshot.python_files, changes.head.snapshot.python_files
        self._come_or_gone = files[0] ^ files[1]
        self._surveyed: dict[Read, bool] = {}
        self.files = changes.files

    def __contains__(self, read: Read) -> bool:
        """A survey's answers are costly, and count only once the change has given cause to ask."""
        if read[0] in ABOUT_ONE_FILE:
            return read[1] in self._changes.diff.changed and self._differs(read)
        if read[0] in ("import", "submodule"):
            return bool(self._come_or_gone) and self._differs(read)
        is_any = read[0] == "redefined" and self._surveyed.get((*read[:3], ""))
        return self._differs(read) if is_any else self._surveyed.get(read, False)

    @cached_property
    def edited(self) -> list[Name]:
        """The outermost functions that were edited, added or removed."""
        found = {(d.path, _outermost(d)) for path in self.files for d in self._definitions(path)}
        return sorted(Name(p, name) for p, name in found if name and ("body", p, name, "") in self)

    def names(self) -> Iterator[Name]:
        """What differs in more than a function's body."""
        for path in self._changes.files:
            self._changes.runner.checkpoint()
            old, new = (side.program.index.module(path) for side in self._sides)
            for defined in self._definitions(path):
                yield from self._of_definition(defined)
            yield from self._of_text(old, new)
            if ("star imports", path, "", "") in self:
                yield from self._starred(path)
        graph = ImportGraph([self._changes.base, self._changes.head])
        for path in sorted(
            {user for f in self._come_or_gone for user in graph.direct_importers(f)}
        ):
            yield from self._redirected(path)

    def because_of(self, name: Name) -> Iterator[Name]:
        """If it is a class with other ancestors than before: what those lose or gain by it."""
        before, after = (classes_named(side.program, *name) for side in self._sides)
        if list(map(_ancestry, before)) == list(map(_ancestry, after)):
            return
        for cls in (*before, *after):
            is_mixed = any(len(owner.node.bases) > 1 for owner in cls.lineage)
            owners = cls.lineage if is_mixed else [cls]
            yield from self._overridden(
                cls.lineage[1:], {m for c in owners for m in _members(c.scope)}
            )
            for above in cls.lineage[1:]:
                owner = above.path, above.scope.qualified_name
                flips = (
                    self._flips("subclassed", *owner),
                    # One that cannot be read redefines every name, even the empty one.
                    not cls.is_readable and self._flips("redefined", *owner),
                    (is_mixed or not cls.is_readable) and self._flips("mixed in", *owner),
                )
                yield from [Name(*owner)] if any(flips) else ()

    def registries(self, function: Name) -> Iterator[Name]:
        """The containers to which a function's decorators add it."""
        for program in (side.program for side in self._sides):
            scopes = program.index.scopes(function.path)
            for binding in scopes.module.bindings.get(function.name, ()):
                for node in getattr(binding.node, "decorator_list", ()):
                    name = dotted_name(getattr(node, "func", node)) or ""
                    target = program.names.target(function.path, scopes.module, name)
                    if isinstance(target, Symbol) and isinstance(target.binding.node, Function):
                        home = program.index.module(target.path)
                        for used in sorted(home.fact(_empty) & names_used(target.binding.node)):
                            read: Read = "registered", home.path, used, ""
                            if self._flips(*read) or self._head.to(read) != NO:
                                yield Name(home.path, used)

    def _definitions(self, path: str) -> list[Defined]:
        """Those that changed, and those of which the text around them or a comment has a say."""
        changed = [d for c in self._changes.in_file(path) for d in (c.old, c.new) if d]
        pending = [self._changes.module(s, path) for s in (self._changes.base, self._changes.head)]
        for defined in pending:
            if defined and defined.kind in ("module", "class"):
                pending += defined.members.values()
        others = (d for d in pending if d and (d.kind in _READ_WITH_CONTEXT or _is_excused(d)))
        return list({(d.qualified_name, d.kind): d for d in (*changed, *others)}.values())

    def _of_definition(self, defined: Defined) -> Iterator[Name]:
        name = Name(defined.path, defined.qualified_name)
        if defined.kind in ("module", "code"):
            return
        if defined.kind == "class":
            yield from self.because_of(name)
        if name.owner and self._comes_or_goes(name.word, owners := self._classes(name.owner)):
            yield from self._overridden(self._relatives(owners), {name.word})
        if _outermost(defined) not in (None, name.name):
            return  # What a function defines is part of its body.
        is_record = defined.kind == "class" and ("fields", name.path, name.name, "") in self
        if (
            ("name", name.path, name.name, "") in self
            or self._is_table(defined)
            or (is_record and self._has_fields(name))
        ):
            yield name
        for word in sorted(self._set_on_class(name.path)) if defined.kind == "class" else ():
            if ("name", name.path, member := f"{name.name}.{word}", "") in self:
                yield Name(name.path, member)
        if name.owner and name.word == "__init__":
            yield from self._omitted(name.owner)

    def _set_on_class(self, path: str) -> set[str]:
        modules = (side.program.index.module(path) for side in self._sides)
        return {word for module in modules for word in module.fact(_set_on_class)}

    def _is_table(self, defined: Defined) -> bool:
        """Whether it is a container that began or ceased to be handed out."""
        values = [getattr(node, "value", None) for node in defined.nodes]
        may_be = any(not isinstance(value, ast.Constant | ast.Name | None) for value in values)
        is_named = may_be and defined.name in self._changes.once(_edited_words, defined.path)
        return is_named and ("handed out", defined.path, defined.qualified_name, "") in self

    def _of_text(self, old: Module, new: Module) -> Iterator[Name]:
        """What the survey and the classes find by pattern."""
        for read in sorted(old.fact(survey.answered_by) ^ new.fact(survey.answered_by)):
            question, _, owner, word = read
            named = (
                list(self._mentions.defining("class", owner.rpartition(":")[2])) if owner else []
            )
            if (named or question in ("set", "changed")) and self._flips(*read):
                yield from [Name(ANYWHERE, word)] if word else (part.of for part in named)
                yield from () if owner else self._mentions.variables(word)
        # A registry is followed only while no other file names it.
        for word in sorted((_words(old) ^ _words(new)) | new.fact(_empty)):
            holders = self._mentions.search.modules_with(word)
            for home in holders if len(holders) <= 2 else ():
                if word in home.fact(_empty) and self._flips("registered", home.path, word):
                    yield Name(home.path, word)
        calls = old.fact(omissions.handed_on) ^ new.fact(omissions.handed_on)
        for word in sorted({word for word, *_ in calls}):
            for part in self._mentions.defining("class", word):
                yield from self._omitted(part.of)

    def _omitted(self, owner: Name) -> Iterator[Name]:
        attributes = {a for cls in self._classes(owner) for a in cls.scope.instance_attributes}
        for attribute in sorted(attributes):
            if self._flips("omitted", *owner, attribute):
                yield Name(owner.path, f"{owner.name}.{attribute}")

    def _redirected(self, path: str) -> Iterator[Name]:
        """The names whose imports lead elsewhere, since a file came or went."""
        for found in imports_of(self._head.program.index.module(path)):
            source = found.imported
            before, after = (
                (side.finder.find(path, source), side.finder.find_deepest(path, source))
                for side in (self._changes.base, self._changes.head)
            )
            if before != after and found.alias.name == "*":
                yield from self._starred(path)
            elif before != after:
                yield Name(path, found.alias.asname or found.alias.name.partition(".")[0])

    def _starred(self, path: str) -> Iterator[Name]:
        for index in (side.program.index for side in self._sides):
            files = [path]
            for file in files:
                modules = (index.locate(file, source) for source in index.star_imports(file))
                files += [m.file for m in modules if m and m.file and m.file not in files]
            yield from (Name(path, w) for f in files[1:] for w in index.scopes(f).module.bindings)

    def _relatives(self, same: list[Class]) -> Iterator[Class]:
        """The ancestors of a class on either side, and those of any class that mixes it in."""
        for cls in same:
            below = self._descendants(cls)
            yield from {a for heir in (cls, *below) for a in heir.lineage}.difference(below, same)

    def _overridden(self, above: Iterable[Class], members: set[str]) -> Iterator[Name]:
        asked = sorted(filter(self._matters, members))
        above = above if asked else ()
        for path, owner in sorted({(cls.path, cls.scope.qualified_name) for cls in above}):
            for member in asked:
                if self._flips("redefined", path, owner, member):
                    yield Name(path, f"{owner}.{member}")

    def _matters(self, member: str) -> bool:
        """Whether any walk may ask for it. Most tests' methods are named nowhere."""
        files = self._mentions.files_with(member)
        return member.startswith("__") or any(self._mentions.of_member_in(f, member) for f in files)

    def _comes_or_goes(self, member: str, owners: list[Class]) -> bool:
        return len({member in _members(cls.scope) for cls in owners}) > 1

    def _has_fields(self, name: Name) -> bool:
        """Whether it is a record, or has annotations that a record below it may inherit."""
        return any(
            cls.flavour != "plain"
            or (
                any(isinstance(node, ast.AnnAssign) for node in cls.node.body)
                and any(below.flavour != "plain" for below in self._descendants(cls))
            )
            for cls in self._classes(name)
        )

    def _classes(self, name: Name) -> list[Class]:
        return [cls for side in self._sides for cls in classes_named(side.program, *name)]

    def _descendants(self, cls: Class) -> list[Class]:
        """Those of the head."""
        same = classes_named(self._head.program, cls.path, cls.scope.qualified_name)
        try:
            return [below for own in same for below in self._head.program.survey.descendants(own)]
        except RecursionError:
            return []

    def _flips(self, question: Question, path: str, name: str, detail: str = "") -> bool:
        read = question, path, name, detail
        self._surveyed[read] = self._differs(read)
        return self._surveyed[read]

    def _differs(self, read: Read) -> bool:
        return self._base.to(read) != self._head.to(read)


def _outermost(defined: Defined) -> str | None:
    """The outermost function that it is, or lies in."""
    around = _outermost(defined.owner) if defined.owner else None
    is_function = any(isinstance(node, Function) for node in defined.nodes)
    return around or (defined.qualified_name if is_function else None)


def _is_excused(defined: Defined) -> bool:
    """Whether it may hold a comment that silences a finding."""
    return "ignore" in _text(defined)


def _text(defined: Defined) -> str:
    nodes = (node for node in defined.nodes if isinstance(node, ast.stmt))
    return "\n".join(text_of(defined.module, node) for node in nodes)


def _edited_words(changes: Changes, path: str) -> set[str]:
    edited = (d for change in changes.in_file(path) for d in (change.old, change.new) if d)
    return set(re.findall(r"\w+", normalised("\n".join(map(_text, edited)))))


def _ancestry(cls: Class) -> object:
    return [repr(above) for above in cls.order], cls.is_readable


def _members(scope: Scope) -> set[str]:
    return {*scope.bindings, *scope.instance_attributes}


def _empty(module: Module) -> set[str]:
    """The variables that may begin as empty containers."""
    return set(re.findall(rf"\n(\w+)[^=\n(]*=\s*{_EMPTY}", "\n" + module.text))


def _set_on_class(module: Module) -> set[str]:
    return set(classes.set_on_class(module.text))


def _words(module: Module) -> set[str]:
    return set(re.findall(r"\w+", module.text))
