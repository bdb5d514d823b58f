"""Where the code mentions a name, found by its text. Only the files that do are parsed."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from diffproof.checks.constraints.selection.spans import Role, spans_of, unit_text
from diffproof.git import paths
from diffproof.semantic.classes import modules_with_base
from diffproof.semantic.imports import may_import_all, named_modules
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.search import normalised
from diffproof.semantic.side import Side

_FEW_FILES = 8
_SPACE = " \t\n\\"
_LOOK_BACK = 120
_RESULT = re.compile(r"\b(?:return|yield)\b *(?!None\b)[^\s#]")
_MAY_BE_TARGET = re.compile(r"[^.]\w+[ ,:][^\n]*=|[^.]\w+=")
_ASSIGNED = re.compile(r"\w+ *=[^=]")


class Name(NamedTuple):
    """Something that a module or one of its classes binds, by its qualified name."""

    path: str
    name: str

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> "Name | None":
        owner = self.name.rpartition(".")[0]
        return Name(self.path, owner) if owner else None


class Part(NamedTuple):
    """A part of a definition."""

    of: Name
    role: Role

    @property
    def unit(self) -> tuple[str, str]:
        is_function = self.role in ("decorator", "signature", "body")
        return self.of.path, self.of.name if is_function else ""


class Mentions:
    def __init__(self, side: Side) -> None:
        self._side = side
        self.search = side.index.search(side.snapshot.python_files)
        self.files_with = cache(self._files_with)
        self.of_member_in = cache(self._of_member_in)
        self.spellings = cache(self._spellings)
        self.subclasses = cache(self._subclasses)
        self._importers = cache(self._importers_by_source)
        self._offsets = cache(self._find)
        self._lines = cache(self._parts_by_line)
        self._defined = cache(self._parts_by_name)

    def is_rare(self, word: str) -> bool:
        return len(self.files_with(word)) <= _FEW_FILES

    def of(self, name: Name, within: frozenset[str] | None = None) -> list[Part]:
        """A member is found by its word alone, whatever its class."""
        if name.owner is None:
            return self.of_name(name, within)
        files = self.files_with(name.word)
        return self.of_member(name.word, (f for f in files if within is None or f in within))

    def of_name(self, name: Name, within: frozenset[str] | None = None) -> list[Part]:
        """Of a module's own name, under every spelling."""
        spellings, parts = self.spellings(name), list[Part]()
        for word in dict.fromkeys(spelling.word for spelling in spellings):
            homes = {spelling.path for spelling in spellings if spelling.word == word}
            modules = {paths.name(paths.stem(path)) for path in homes}
            for path in self.files_with(word):
                if within is None or path in within:
                    uses = self._uses(path, word)
                    found = uses if path in homes else self._through(modules, path, word, uses)
                    parts += self._parts(path, found)
        return parts

    def of_member(self, word: str, files: Iterable[str]) -> list[Part]:
        return [part for path in files for part in self.of_member_in(path, word)]

    def variables(self, word: str) -> list[Name]:
        """The modules' variables of this name."""
        names = (Name(path, word) for path in self.files_with(word))
        return [name for name in names if self._may_assign(*name) and self.has(name, "value")]

    def defining(
        self, keyword: Literal["def", "class"], word: str, files: Iterable[str] | None = None
    ) -> Iterator[Part]:
        """The parts in which a function or class of this name is defined."""
        for path in self.files_with(word) if files is None else files:
            yield from self._parts(path, self.definitions(keyword, word, path))

    def definitions(self, keyword: Literal["def", "class"], word: str, path: str) -> list[int]:
        text = self._text(path)
        found = (at for at in self._offsets(path, word) if text[at - 1] in _SPACE)
        return [at for at in found if _before(text, at) == keyword]

    def calls(self, path: str, word: str) -> bool:
        text = self._text(path)
        return any(not _is_defined(text, at) for at in _occurrences(text, word, "("))

    def has(self, name: Name, role: Role) -> bool:
        return bool(name.path) and Part(name, role) in self._defined(name.path).get(name.owner, ())

    def members(self, owner: Name) -> list[Part]:
        return list(self._defined(owner.path).get(owner, ()))

    def called_as(self, part: Part) -> Name | None:
        """The name by which other code gets to run a part, if any code has it."""
        is_special = part.of.word.startswith("__") and part.of.word.endswith("__")
        name = part.of.owner if is_special else part.of
        if name is None or part.role == "code":
            return None
        is_named = len(self.files_with(name.word)) > 1 or self._uses(name.path, name.word)
        return name if is_named else None

    def may_give(self, part: Part) -> bool:
        """Whether other code can get from it what it mentions."""
        if part.role not in ("body", "signature") or part.of.word == "__init__":
            return True
        return _RESULT.search(unit_text(self._side, *part.of)) is not None

    def _files_with(self, word: str) -> list[str]:
        return [module.path for module in self.search.modules_with(word)]

    def _subclasses(self, name: Name) -> list[Name]:
        words = {spelling.word for spelling in self.spellings(name)}
        files = frozenset(m.path for word in words for m in modules_with_base(self.search, word))
        return [part.of for part in self.of(name, files) if part.role == "bases"]

    def _spellings(self, name: Name) -> list[Name]:
        """It, and the names that it has in the files that import it, directly or not."""
        found = {name: None}
        pending = [] if name.owner else [name]
        for path, word in pending:
            users = [*self._importers(word).get(path, ()), *self._importers("*").get(path, ())]
            for user in users:
                aliases = self._side.index.module(user).fact(_aliases).get(word, ())
                fresh = [Name(user, own) for own in (word, *aliases) if (user, own) not in found]
                found |= dict.fromkeys(fresh)
                pending += fresh
        return list(found)

    def _importers_by_source(self, word: str) -> dict[str | None, list[str]]:
        """For each file, those that import this name from it."""
        found: dict[str | None, list[str]] = {}
        for module in self._star_importers if word == "*" else self.search.modules_with(word):
            for source in module.fact(_imports_by_member).get(word, ()):
                if location := self._side.finder.find(module.path, source):
                    found.setdefault(location.file, []).append(module.path)
        return found

    @cached_property
    def _star_importers(self) -> list[Module]:
        return [m for m in self.search.modules_with("import") if m.fact(may_import_all)]

    def _through(self, modules: set[str], path: str, word: str, uses: list[int]) -> list[int]:
        """Where it is an attribute of one of these modules. A rare word may be one of anything."""
        text = self._text(path)
        if self.is_rare(word):
            return [at for at in uses if _is_attribute(text, at)]
        dotted = {at: owner for at in uses if (owner := _owner(text, at))}
        aliases = self._side.index.module(path).fact(_aliases) if dotted else {}
        names = modules.union(*(aliases[name] for name in modules & aliases.keys()))
        return [at for at, owner in dotted.items() if owner in names]

    def _of_member_in(self, path: str, word: str) -> list[Part]:
        """After a dot, in quotes, or anywhere in the statements of a class that defines it."""
        text, uses = self._text(path), self._uses(path, word)
        bare = self._parts(path, uses) if len(uses) < len(self._offsets(path, word)) else []
        own = [part for part in bare if part.role != "body" and part.of.owner]
        parts = self._parts(path, [at for at in uses if _is_attribute(text, at)])
        return list(dict.fromkeys([*parts, *own]))

    def _may_assign(self, path: str, word: str) -> bool:
        text = self._text(path)
        return any(_MAY_BE_TARGET.match(text, at - 1) for at in self._offsets(path, word))

    def _uses(self, path: str, word: str) -> list[int]:
        text = self._text(path)
        return [at for at in self._offsets(path, word) if not _is_defined(text, at)]

    def _find(self, path: str, word: str) -> list[int]:
        return list(_occurrences(self._text(path), word))

    def _parts(self, path: str, offsets: list[int]) -> list[Part]:
        text, parts = self._text(path), dict[Part, None]()
        line = before = 0
        for offset in offsets:
            line, before = line + text.count("\n", before, offset), offset
            start = text[text.rfind("\n", 0, offset) : offset]
            if not start.lstrip().startswith("#") or "{" in start:
                parts |= dict.fromkeys(self._lines(path).get(line, [Part(Name(path, ""), "code")]))
        return list(parts)

    def _parts_by_line(self, path: str) -> dict[int, list[Part]]:
        found: dict[int, list[Part]] = {}
        for first, last, role, name in spans_of(self._side, path):
            lines, parts = range(first, last + 1), [Part(Name(path, name), role)]
            parts = [] if role == "nothing" else parts
            if parts and (first in found or last in found):
                found |= {line: [*found.get(line, ()), *parts] for line in lines}
            else:
                found |= dict.fromkeys(lines, parts)
        return found

    def _parts_by_name(self, path: str) -> dict[Name | None, dict[Part, None]]:
        found: dict[Name | None, dict[Part, None]] = {}
        for _, _, role, name in spans_of(self._side, path):
            part = Part(Name(path, name), role)
            found.setdefault(part.of.owner, {})[part] = None
        return found

    def _text(self, path: str) -> str:
        return self._side.index.module(path).fact(_padded)


def _padded(module: Module) -> str:
    """So that each word has a character on either side, and the first line is number 1."""
    return f"\n{normalised(module.text)}\n"


def _occurrences(text: str, word: str, ending: str = "") -> Iterator[int]:
    """Far quicker than a pattern, which would have to be compiled for each word."""
    at = text.find(word + ending)
    while at > 0:
        if not (_is_letter(text[at - 1]) or _is_letter(text[at + len(word)])):
            yield at
        at = text.find(word + ending, at + len(word))


def _is_letter(character: str) -> bool:
    return character.isalnum() or character == "_"


def _imports_by_member(module: Module) -> dict[str, list[Imported]]:
    found: dict[str, list[Imported]] = {}
    for name, level in sorted(module.fact(named_modules)):
        source, _, member = name.rpartition(".")
        found.setdefault(member, []).append(Imported(source, level))
    return found


def _aliases(module: Module) -> dict[str, list[str]]:
    """What imports rename each word to."""
    text, found = module.fact(_padded), dict[str, list[str]]()
    for match in re.finditer(r"as[\s\\]+(\w+) *[,;)#\n]", text):
        if text[match.start() - 1] in _SPACE:
            found.setdefault(_before(text, match.start()), []).append(match[1])
    return found


def _before(text: str, offset: int) -> str:
    """The word that stands before a place, with only space between."""
    before = text[max(0, offset - _LOOK_BACK) : offset].rstrip(_SPACE)
    start = len(before)
    while start and _is_letter(before[start - 1]):
        start -= 1
    return before[start:]


def _owner(text: str, offset: int) -> str | None:
    """The word before the dot that an attribute follows. None if it follows no dot."""
    start = max(0, offset - _LOOK_BACK)
    before = text[start:offset].rstrip(_SPACE)
    return _before(text, start + len(before) - 1) if before.endswith(".") else None


def _is_attribute(text: str, offset: int) -> bool:
    return text[offset - 1] in ".'\"" or _owner(text, offset) is not None


def _is_defined(text: str, offset: int) -> bool:
    if text[offset - 1] not in _SPACE:
        return False
    start = text[text.rfind("\n", 0, offset) : offset].split()
    return start[-1] in ("def", "class") if start else _ASSIGNED.match(text, offset) is not None
