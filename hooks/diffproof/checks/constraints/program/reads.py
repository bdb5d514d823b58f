"""What a walk learns about the program, recorded as the questions that it asked.

A walk depends on nothing but the answers. So it comes out the same wherever they do, and
`answers.py` can give each of them again without a walk.
"""

from collections.abc import Callable, Hashable
from typing import Any, Literal, TypeVar

from diffproof.semantic.index import Index
from diffproof.semantic.resolver import Location
from diffproof.semantic.scopes import Binding, Imported, Scope
from diffproof.semantic.syntax_tree import Function

R = TypeVar("R")
Question = Literal[
    # About one file.
    "name",
    "body",
    "fits",
    "fields",
    "handed out",
    "star imports",
    # About the files that there are.
    "import",
    "submodule",
    # About the rest of the repository.
    "set",
    "given",
    "configured",
    "changed",
    "subclassed",
    "redefined",
    "mixed in",
    "omitted",
    "registered",
]
Read = tuple[Question, str, str, str]
"""A question, and the file, the qualified name and the detail that it is about, where it has them.

It holds no line number, so that it means the same in the next version of the file.
"""


class Reads:
    def __init__(self) -> None:
        self._current: set[Read] = set()
        self._answers: dict[Hashable, tuple[Any, set[Read]]] = {}
        self._homes: dict[Scope, tuple[bool, str]] = {}

    def during(self, work: Callable[[], R]) -> tuple[R, set[Read]]:
        """The result of some work, and what it read. No work around it is told."""
        outer, self._current = self._current, set()
        try:
            return work(), self._current
        except RecursionError:  # Someone may catch it, and conclude from it.
            outer |= self._current
            raise
        finally:
            self._current = outer

    def remembered(self, key: Hashable, work: Callable[[], R]) -> R:
        """Work it out once. Each use reads again all that it rests on."""
        if (known := self._answers.get(key)) is None:
            known = self._answers[key] = self.during(work)
        self._current |= known[1]
        return known[0]

    def asked(self, read: Read, work: Callable[[], R], subject: Hashable = None) -> R:
        """Likewise, but only the answer counts, however it came about.

        `subject` tells apart the definitions that share the read's name.
        """
        if (known := self._answers.get((read, subject))) is None:
            known = self._answers[read, subject] = self.during(work)[0], {read}
        self._current.add(read)
        return known[0]

    def add(self, question: Question, path: str, name: str = "", detail: str = "") -> None:
        self._current.add((question, path, name, detail))

    def within(
        self, question: Question, path: str, scope: Scope, name: str, detail: str = ""
    ) -> None:
        """Ask about a name of a scope. Whatever a function defines is part of its body."""
        is_local, home = self._homes.get(scope) or self._homes.setdefault(scope, _home(scope))
        if is_local:
            self._current.add(("body", path, home, ""))
        else:
            self._current.add((question, path, f"{home}.{name}" if home else name, detail))


def unit_of(scope: Scope) -> str:
    """The outermost function around a scope, or "" for the module and its classes."""
    is_local, home = _home(scope)
    return home if is_local else ""


def _home(scope: Scope) -> tuple[bool, str]:
    outermost, current = None, scope
    while current.parent:
        outermost = current if isinstance(current.node, Function) else outermost
        current = current.parent
    return outermost is not None, (outermost or scope).qualified_name


class RecordingIndex(Index):
    def __init__(self, index: Index, reads: Reads) -> None:
        super().__init__(index.module, index.finder, index.concordance)
        self.reads = reads

    def visible(self, path: str, scope: Scope, name: str) -> list[Binding]:
        found = super().visible(path, scope, name)
        if not found or found is scope.module.bindings.get(name):
            self.reads.add("name", path, name)
        if scope.parent:
            self.reads.within("name", path, scope, name)
        return found

    def bound(self, path: str, scope: Scope, name: str) -> list[Binding]:
        self.reads.within("name", path, scope, name)
        return super().bound(path, scope, name)

    def star_imports(self, path: str) -> list[Imported]:
        self.reads.add("star imports", path)
        return super().star_imports(path)

    def locate(self, importer: str, imported: Imported) -> Location | None:
        self.reads.add("import", importer, "." * imported.level + imported.module)
        return super().locate(importer, imported)

    def submodule(self, package: Location, name: str) -> Location | None:
        self.reads.add("submodule", "\0".join(["", *package.folders]), name)
        return super().submodule(package, name)
