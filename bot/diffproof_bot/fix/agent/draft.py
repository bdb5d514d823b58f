"""The files as a model sees them, with secrets masked, and with its edits so far."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from diffproof.checks.job import Job
from diffproof.gate.redaction import Redactor
from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Definition, is_filler
from diffproof_bot.fix.candidate import RefusalError, edited, edits_between
from diffproof_bot.fix.mending.uses import editable_with
from diffproof_bot.fix.verifier.form import is_cosmetic, why_not_editable
from diffproof_bot.fix.verifier.rewrite import definitions
from diffproof_bot.model import Edit

_BLOCK = re.compile(r"(?ms)^[ \t]*(`{3,})[ \t]*(?:python3?|py)?[ \t]*\r?\n(.*?)^[ \t]*\1")
_MOST_LINES_APART = 40
_IMPORTS = ast.Import | ast.ImportFrom


class Draft:
    def __init__(self, job: Job, redactor: Redactor) -> None:
        self.job = job
        self._redactor = redactor
        self._texts: dict[str, str] = {}

    def reset(self) -> None:
        self._texts.clear()

    def module(self, path: str) -> Module:
        """Only Python files that git tracks: any other may hold secrets that nothing marks."""
        path = paths.join(path)
        if path not in self.job.head.snapshot.plain_sources:
            raise RefusalError(f"{path} is not a Python file of the repository.")
        original = "\n".join(self._redactor.masked_lines(path))
        return Module(path, self._texts.get(path, original))

    def with_word(self, word: str) -> Iterator[Module]:
        holders = {module.path for module in editable_with(self.job.head, word)}
        return map(self.module, sorted(holders | self._texts.keys()))

    def holding(self, text: str) -> Iterator[Module]:
        snapshot = self.job.head.snapshot
        holders = {path for path in snapshot.plain_sources if text in snapshot.text(path)}
        return map(self.module, sorted(holders | self._texts.keys()))

    def replace(self, path: str, old: str, new: str) -> None:
        module = self._editable(path)
        if (count := module.text.count(old)) != 1:
            raise RefusalError(f"That text stands in {path} {count} times, and must do so once.")
        self._texts[module.path] = module.text.replace(old, new.replace("\r\n", "\n"))

    def write(self, path: str, code: str) -> None:
        """`code` is the whole file, or definitions to replace those of their names."""
        module = self._editable(path)
        written = _parsed(module.path, code)
        is_whole = not module.text.strip() or module.tree is None or _is_whole(written, module)
        lines = written.lines if is_whole else edited(path, module.lines, _placed(written, module))
        ending = "\n" if module.text.endswith("\n") or not module.text else ""
        self._texts[module.path] = "\n".join(lines).rstrip("\n") + ending

    def take_reply(self, reply: str, likely: Sequence[str]) -> None:
        """From a model that calls no tools. `likely` are the files that it was shown."""
        blocks = [found[2] for found in _BLOCK.finditer(reply)]
        if not blocks:
            raise RefusalError("The reply made no edit, and holds no fenced Python block.")
        # An earlier block often quotes the faulty code, and a later one shows how to call it.
        block = next((b for b in reversed(blocks) if re.search(r"\b(def|class) ", b)), blocks[-1])
        names = {node.name for node in definitions(_parsed("", block)).values()}

        def shared(path: str) -> int:
            return len(names & {node.name for node in definitions(self.module(path)).values()})

        self.write(max(likely, key=shared), block)

    def edits(self) -> tuple[Edit, ...]:
        """Less what only rewords or reformats, as models do when they write a function again."""
        found: list[Edit] = []
        for path, text in sorted(self._texts.items()):
            seen = Module(path, "\n".join(self._redactor.masked_lines(path)))
            every = edits_between(path, seen.lines, text.split("\n"))
            parts = [part for edit in every for part in _line_by_line(edit, seen)]
            needed = [part for part in parts if not is_cosmetic(seen, part)]
            lines = edited(path, seen.lines, needed or every)
            whole = Edit(path, 1, len(lines) + 1, tuple(text.split("\n")))
            is_same = is_cosmetic(Module(path, "\n".join(lines)), whole)
            found += edits_between(path, seen.lines, lines) if is_same else every
        return tuple(found)

    def _editable(self, path: str) -> Module:
        if reason := why_not_editable(self.job, paths.join(path)):
            raise RefusalError(reason)
        return self.module(path)


def _line_by_line(edit: Edit, module: Module) -> list[Edit]:
    """Lines are paired off from whichever end is more alike, and what is left over is one part."""
    path, start, end, lines = edit.path, edit.start, edit.end, edit.lines
    if start == end or not lines or max(end - start, len(lines)) > _MOST_LINES_APART:
        return [edit]
    top, bottom = (
        SequenceMatcher(None, module.line(number), line).quick_ratio()
        for number, line in ((start, lines[0]), (end - 1, lines[-1]))
    )
    if top >= bottom:
        one, rest = Edit(path, start, start + 1, lines[:1]), Edit(path, start + 1, end, lines[1:])
    else:
        one, rest = Edit(path, end - 1, end, lines[-1:]), Edit(path, start, end - 1, lines[:-1])
    return [one, *_line_by_line(rest, module)] if rest.lines or rest.start < rest.end else [one]


def _parsed(path: str, code: str) -> Module:
    module = Module(path, textwrap.dedent(code.replace("\r\n", "\n")))
    if module.tree is None:
        raise RefusalError("The code does not parse.")
    return module


def _is_whole(written: Module, module: Module) -> bool:
    """Whether it binds all that the file does, and is more than definitions and their imports."""
    assert written.tree and module.tree
    has_all = written.scopes.module.bindings.keys() >= module.scopes.module.bindings.keys()

    def has_more(tree: ast.Module) -> bool:
        return any(
            not (is_filler(one) or isinstance(one, Definition | _IMPORTS)) for one in tree.body
        )

    return has_all and has_more(written.tree) and has_more(module.tree)


def _placed(written: Module, module: Module) -> Iterator[Edit]:
    assert written.tree and module.tree
    known = definitions(module)
    imports = [one for one in module.tree.body if isinstance(one, _IMPORTS)]
    start = next((one for one in module.tree.body if not is_filler(one)), module.tree.body[-1])
    top = _span(imports[-1]).stop if imports else _span(start).start
    present = set(map(ast.dump, imports))
    helpers: list[str] = []
    replaced: list[Edit] = []
    for name, node in _units(written, known):
        if isinstance(node, _IMPORTS):
            if ast.dump(node) not in present:
                yield Edit(module.path, top, top, tuple(_text(written, node, "")))
            continue
        alike = [one for key, one in known.items() if key.rpartition(".")[2] == name]
        if name not in known and len(alike) > 1:
            raise RefusalError(f"{module.path} has several `{name}`. Write it within its class.")
        if old := known.get(name) or next(iter(alike), None):
            margin = module.line(old.lineno)[: old.col_offset]
            has_own = getattr(node, "decorator_list", None)
            first = _span(old).start if has_own else old.lineno
            lines = tuple(_text(written, node, margin))
            replaced.append(Edit(module.path, first, _span(old).stop, lines))
        else:
            helpers += [*_text(written, node, ""), "", ""]
    if not replaced:
        raise RefusalError(f"The code holds no function or class of {module.path}.")
    yield from replaced
    if helpers:
        line = min(replaced).start
        above = next(_span(one).start for one in module.tree.body if line in _span(one))
        yield Edit(module.path, above, above, tuple(helpers))


def _units(written: Module, known: dict[str, Definition]) -> Iterator[tuple[str, ast.stmt]]:
    """A class that holds only methods that the file has is taken as those methods."""
    for node in written.tree.body if written.tree else ():
        if isinstance(node, ast.ClassDef):
            members = [one for one in node.body if not is_filler(one)]
            names = [f"{node.name}.{getattr(one, 'name', '')}" for one in members]
            if names and all(name in known for name in names):
                yield from zip(names, members, strict=True)
                continue
        if isinstance(node, Definition | _IMPORTS):
            yield getattr(node, "name", ""), node


def _span(node: ast.stmt) -> range:
    first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _text(module: Module, node: ast.stmt, margin: str) -> list[str]:
    own = module.line(node.lineno)[: node.col_offset]
    return [
        margin + line.removeprefix(own) if line.strip() and line.startswith(own) else line
        for line in map(module.line, _span(node))
    ]
