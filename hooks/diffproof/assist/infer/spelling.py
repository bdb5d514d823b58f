"""Hints as the text of annotations that one file can evaluate, on its oldest Python."""

import ast
import itertools
import re
from collections.abc import Iterator

from diffproof.assist.infer.namespace import Namespace, Place, Reference, UnspellableError
from diffproof.assist.infer.proposal import Generic, Hint, Named, alternatives
from diffproof.assist.infer.standard_library import GENERIC_BUILTINS, TYPING_ALIASES, UNION_OPERATOR
from diffproof.checks.ruff import groups_of
from diffproof.project.manifest import PythonVersion
from diffproof.semantic.imports import imports_of
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function, header_lines, last_name
from diffproof.source.saved import Insertion

_NONE = Named("None")
_POSTPONED = Imported("__future__", 0, "annotations")


class Speller:
    """Remembers what its annotations need. Give it outer functions before those inside them."""

    def __init__(self, side: Side, path: str) -> None:
        self._module = side.index.module(path)
        self._python = _oldest_python(side, path)
        self._namespace = Namespace(side, path)
        self._postponed = any(found.imported == _POSTPONED for found in imports_of(self._module))
        self._variables: dict[ast.AST, dict[int, str]] = {}

    def annotation(self, hint: Hint, function: Function) -> str:
        spelt = self._spell(hint, function)
        return spelt.text if spelt.evaluable or self._postponed else f'"{spelt.text}"'

    def needs(self) -> Iterator[Insertion]:
        """The imports and definitions for the annotations so far."""
        preamble = self._namespace.preamble
        guard = self._namespace.at_run_time("TYPE_CHECKING") if preamble.needs_guard else ""
        return preamble.insertions(guard)

    def _spell(self, hint: Hint, function: Function) -> Reference:
        members = alternatives(hint)
        if not members:
            raise UnspellableError
        if len(members) > 1:
            return self._union(members, function)
        if isinstance(members[0], Generic):
            return Reference(self._variable(members[0].number, function), evaluable=True)
        return self._class(members[0], function)

    def _union(self, members: list[Named | Generic], function: Function) -> Reference:
        if not self._has(UNION_OPERATOR):
            is_optional = len(members) == 2 and _NONE in members
            arguments = tuple(members[:1] if is_optional else members)
            form = Named("Optional" if is_optional else "Union", "typing", arguments=arguments)
            return self._class(form, function)
        spelt = [self._spell(member, function) for member in members]
        text = " | ".join(dict.fromkeys(part.text for part in spelt))
        return Reference(text, all(part.evaluable and part.is_class for part in spelt))

    def _class(self, named: Named, function: Function) -> Reference:
        if named == _NONE:
            return Reference("None", evaluable=True)
        place = self._place(function)
        if not named.arguments:
            return self._namespace.refer(named, place)
        is_ours = named.path is not None
        alias = None if is_ours else TYPING_ALIASES.get(f"{named.module}.{named.name}")
        usable = Named(alias, "typing") if alias and not self._has(GENERIC_BUILTINS) else named
        origin = self._namespace.refer(usable, place)
        arguments = [self._spell(argument, function) for argument in named.arguments]
        texts = [part.text for part in arguments] + ["..."] * named.variadic
        # Many classes are generic only in their stubs.
        takes_arguments = alias is not None or (named.module == "typing" and not is_ours)
        evaluable = takes_arguments and all(part.evaluable for part in (origin, *arguments))
        return Reference(f"{origin.text}[{', '.join(texts)}]", evaluable)

    def _has(self, feature: PythonVersion) -> bool:
        return self._postponed or self._python >= feature

    def _place(self, function: Function) -> Place:
        return Place(self._module.scopes.around[function], function.lineno)

    def _variable(self, number: int, function: Function) -> str:
        chosen = self._variables.setdefault(function, {})
        if number not in chosen:
            bound = self._bound_around(function)
            chosen[number] = next(
                name
                for name in _variable_names()
                if name not in bound
                if self._is_plain_variable(name, function) or self._define_variable(name)
            )
        return chosen[number]

    def _bound_around(self, function: Function) -> set[str]:
        """Names that a class or another function may bind here, and so would not be our own."""
        chain = self._module.enclosing(self._module.start(function), self._module.end(function))
        definitions = [node for node in chain if isinstance(node, Definition)]
        lines = [line for node in definitions for line in header_lines(node)]
        lines += range(function.lineno, (function.end_lineno or function.lineno) + 1)
        words = {word for line in lines for word in re.findall(r"\w+", self._module.line(line))}
        return words.union(*(self._variables.get(node, {}).values() for node in definitions))

    def _is_plain_variable(self, name: str, function: Function) -> bool:
        place = self._place(function)
        match place.scope.lookup(name):
            case [binding] if isinstance(call := binding.value, ast.Call):
                is_plain = last_name(call.func) == "TypeVar" and len(call.args) == 1
                return is_plain and not call.keywords and self._namespace.is_defined(binding, place)
            case _:
                return False

    def _define_variable(self, name: str) -> bool:
        if not self._namespace.claim(name, Generic):
            return False
        definition = f'{name} = {self._namespace.at_run_time("TypeVar")}("{name}")'
        if definition not in self._namespace.preamble.definitions:
            self._namespace.preamble.definitions.append(definition)
        return True


def _variable_names() -> Iterator[str]:
    yield from "TUV"
    yield from (f"T{number}" for number in itertools.count(4))


def _oldest_python(side: Side, path: str) -> PythonVersion:
    """The oldest that anything names: packaging, a script's header, a tool or the environment."""
    project = side.layout.project_of(path)
    named = [
        project.oldest_python,
        project.hints.python,
        *(group.target for group in groups_of(side, [path])),
    ]
    return min([project.environment.version, *filter(None, named)])
