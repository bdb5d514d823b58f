"""The top of a file, and the imports and type variables that are added to it."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeGuard

from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, last_name, statements
from diffproof.source.saved import Insertion

_LONGEST_LINE = 88
_STANDARD = 1

_Key = tuple[int, bool, str]
"""An import's place in the order: its section, whether it has `from`, and its module."""


@dataclass(frozen=True)
class NewImport:
    module: str
    """With its leading dots."""
    member: str | None
    """Perhaps with `as`. None for a plain `import`."""
    typing_only: bool


class Preamble:
    def __init__(self, module: Module) -> None:
        self.imports: set[NewImport] = set()
        self.definitions: list[str] = []
        self._module = module
        self._body = module.tree.body if module.tree else []
        has_docstring = module.tree and ast.get_docstring(module.tree) is not None
        self._docstring = self._body[:1] if has_docstring else []
        self._leading = list(takewhile(_only_imports, self._body[len(self._docstring) :]))
        top = [*self._docstring, *self._leading]
        self.end = self._line_after(top[-1]) if top else self._first_line_of_code()
        """The line before which definitions go."""
        # Not one that ends the file, since its last line may have no end to add after.
        self._guarded = next(filter(_is_open_guard, self._body[:-1]), None)

    @property
    def needs_guard(self) -> bool:
        return self._guarded is None and any(new.typing_only for new in self.imports)

    def insertions(self, guard: str) -> Iterator[Insertion]:
        """`guard` is how the file can say `TYPE_CHECKING`, if that is needed."""
        plain = [new for new in self.imports if not new.typing_only]
        guarded = [new for new in self.imports if new.typing_only]
        paragraphs: list[str] = []
        if any(_key_of(node)[0] == _STANDARD for node in takewhile(_is_import, self._leading)):
            yield from self._among(self._leading, plain)
        elif plain and not all(map(_is_future, self._leading)):
            yield self._first_section(plain)
        elif plain:
            paragraphs.append(_statements(plain))
        if self._guarded:
            yield from self._among(self._guarded.body, guarded)
        elif guarded:
            paragraphs.append(f"if {guard}:\n{_statements(guarded, self._indent_unit())}")
        if self.definitions:
            paragraphs.append("".join(f"{definition}\n" for definition in self.definitions))
        if paragraphs:
            before = "\n" if self._module.line(self.end - 1).strip() else ""
            text = before + "\n".join(paragraphs) + self._missing_blank_lines()
            yield Insertion((self.end, 1), text)

    def _among(self, block: list[ast.stmt], new: list[NewImport]) -> Iterator[Insertion]:
        """Each import joins its module's statement, or else goes where isort would put it."""
        old = list(takewhile(_is_import, block))
        indent = self._indent_of(block[0])
        for key, group in _grouped(new).items():
            same = [node for node in old if _key_of(node) == key]
            if same and (extension := self._extension(same[0], group)):
                yield from extension
                continue
            earlier = [node for node in old if _key_of(node) <= key]
            line = self._line_after(earlier[-1]) if earlier else block[0].lineno
            yield Insertion((line, 1), _statements(group, indent))

    def _first_section(self, new: list[NewImport]) -> Insertion:
        """The standard library's imports, above those of others."""
        first = next(node for node in self._leading if not _is_future(node))
        before = (
            "\n" if _is_future(self._leading[0]) and self._module.line(first.lineno - 1) else ""
        )
        return Insertion((first.lineno, 1), f"{before}{_statements(new)}\n")

    def _extension(self, statement: ast.stmt, new: list[NewImport]) -> list[Insertion]:
        members = sorted((added.member for added in new if added.member), key=_member_order)
        if not isinstance(statement, ast.ImportFrom) or statement.names[0].name == "*":
            return []
        width = len(self._module.line(statement.lineno)) + sum(len(name) + 2 for name in members)
        if statement.lineno != statement.end_lineno or width > _LONGEST_LINE:
            return []
        insertions: list[Insertion] = []
        for name in members:
            later = [a for a in statement.names if _member_order(a.name) > _member_order(name)]
            insertions.append(
                Insertion(self._module.start(later[0]), f"{name}, ")
                if later
                else Insertion(self._module.end(statement.names[-1]), f", {name}")
            )
        return insertions

    def _line_after(self, statement: ast.stmt) -> int:
        """Past whatever a semicolon joins to the statement."""
        end = statement.end_lineno or statement.lineno
        for other in statements(ast.Module(self._body, [])):
            if other.lineno > end:
                break
            if other.lineno == end:
                end = other.end_lineno or end
        return end + 1

    def _first_line_of_code(self) -> int:
        """A comment stays with the statement under it, unless it heads the file."""
        first = self._body[0]
        start = first.lineno
        if isinstance(first, Definition) and first.decorator_list:
            start = next(n for n in range(1, start) if self._module.line(n).startswith("@"))
        line = start
        while self._module.line(line - 1).startswith("#"):
            line -= 1
        return start if line == 1 else line

    def _missing_blank_lines(self) -> str:
        following = next(node for node in self._body if node.lineno >= self.end)
        lines = self._module.lines[self.end - 1 : following.lineno]
        present = len(list(takewhile(lambda line: not line.strip(), lines)))
        return "\n" * ((2 if isinstance(following, Definition) else 1) - present)

    def _indent_of(self, statement: ast.stmt) -> str:
        return re.split(r"[^ \t]", self._module.line(statement.lineno))[0]

    def _indent_unit(self) -> str:
        blocks = (node.body for node in self._body if isinstance(node, Definition))
        return next(filter(None, (self._indent_of(block[0]) for block in blocks)), "    ")


def _only_imports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If | ast.Try):
        inner = list(statements(statement))
        has_import = any(map(_is_import, inner))
        return has_import and not any(isinstance(node, Definition) for node in inner)
    return _is_import(statement)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _is_open_guard(statement: ast.stmt) -> TypeGuard[ast.If]:
    """An `if TYPE_CHECKING:` that starts with an import, on a line of its own."""
    return (
        isinstance(statement, ast.If)
        and last_name(statement.test) == "TYPE_CHECKING"
        and _is_import(statement.body[0])
        and statement.body[0].lineno > (statement.test.end_lineno or statement.lineno)
    )


def _key(module: str, is_from: bool) -> _Key:
    top = module.partition(".")[0]
    sections = [top == "__future__", top in sys.stdlib_module_names, bool(top), True]
    return sections.index(True), is_from, module


def _key_of(statement: ast.stmt) -> _Key:
    if isinstance(statement, ast.ImportFrom):
        return _key("." * statement.level + (statement.module or ""), is_from=True)
    return _key(statement.names[0].name if isinstance(statement, ast.Import) else "", is_from=False)


def _member_order(name: str) -> tuple[bool, bool, str]:
    """Constants, classes, then the rest."""
    return not (name.isupper() and len(name) > 1), not name[0].isupper(), name.lower()


def _grouped(imports: Iterable[NewImport]) -> dict[_Key, list[NewImport]]:
    groups: dict[_Key, list[NewImport]] = {}
    for new in imports:
        groups.setdefault(_key(new.module, new.member is not None), []).append(new)
    return dict(sorted(groups.items()))


def _statements(imports: list[NewImport], indent: str = "") -> str:
    lines: list[str] = []
    for (_, is_from, module), group in _grouped(imports).items():
        members = ", ".join(
            sorted((new.member or "" for new in group if is_from), key=_member_order)
        )
        lines.append(f"from {module} import {members}" if is_from else f"import {module}")
    return "".join(f"{indent}{line}\n" for line in lines)
