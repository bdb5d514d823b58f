"""A fix is small, is about its findings, and leaves the rest of each file as it was."""

import ast
import re
from collections.abc import Iterator
from typing import cast

from diffproof.checks.job import Job
from diffproof.git import paths
from diffproof.git.relevance import LINK
from diffproof.semantic.imports import imports_of
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Function
from diffproof.source.saved import SourceFile
from diffproof_bot.fix.candidate import Candidate, edited, overlap
from diffproof_bot.fix.verifier.rewrite import Rewrite, is_rename, nodes
from diffproof_bot.model import Edit

_MOST_LINES, _MORE_FOR_EACH_FINDING, _MOST_CHARACTERS = 40, 6, 20_000
_TOOLS_FILES = ("setup.py", "noxfile.py", "tasks.py", "sitecustomize.py", "usercustomize.py")


def why_not_editable(job: Job, path: str) -> str | None:
    snapshot = job.head.snapshot
    if paths.escapes(path) or path not in snapshot:
        return f"{path} is not a file of the repository."
    if snapshot.tree[path].mode == LINK:
        return f"{path} is a link."
    is_for_tools = any(folder.startswith(".") for folder in path.split("/")[:-1])
    if is_for_tools or paths.holds_settings(path) or paths.name(path) in _TOOLS_FILES:
        return f"{path} holds the settings of a tool or of CI."
    if paths.is_notebook(path):
        return f"{path} is a notebook, whose JSON an edit of lines would break."
    if path not in job.head.layout.sources or path in snapshot.undecodable:
        return f"{path} is not a Python file that the gate checks."
    return None


def outline_objections(job: Job, candidate: Candidate) -> Iterator[str]:
    """Those that must be settled before the edits can even be applied."""
    edits = candidate.edits
    if not edits:
        yield "It changes nothing."
    yield from filter(None, (why_not_editable(job, path) for path in candidate.paths))
    counts = {path: len(job.head.snapshot.lines(path)) for path in candidate.paths}
    if overlap(edits) or not all(1 <= e.start <= e.end <= counts[e.path] + 1 for e in edits):
        yield "Its edits do not fit the file."


def size_objections(job: Job, candidate: Candidate) -> Iterator[str]:
    """A rename is as large as it has to be."""
    module = job.head.index.module
    edits = [e for e in candidate.edits if not is_rename(module(e.path), e, candidate.targets)]
    size = sum(max(edit.end - edit.start, len(edit.lines)) for edit in edits)
    most = _MOST_LINES + _MORE_FOR_EACH_FINDING * (len(candidate.targets) - 1)
    if size > most:
        yield f"It changes {size} lines, where a fix may change {most}."
    if sum(len(line) for edit in edits for line in edit.lines) > _MOST_CHARACTERS:
        yield f"It adds more than {_MOST_CHARACTERS} characters."


def saving_objections(source: SourceFile, content: bytes, rewrite: Rewrite) -> Iterator[str]:
    added = [line for edit in rewrite.edits for line in edit.lines]
    if not source.is_editable or not source.can_hold("".join(added)):
        yield f"It cannot be written in the encoding of {source.path}, {source.encoding}."
    elif any(re.search("[\r\n]", line) for line in added):
        yield "It changes the line endings."
    elif SourceFile(source.file, source.path, content).encoding != source.encoding:
        yield "It changes the file's encoding."
    if any(not character.isprintable() for line in added for character in line.replace("\t", "")):
        yield "It adds a character that cannot be seen."
    if rewrite.is_for_lint:
        return
    if (rewrite.before.lines[-1] == "") != (rewrite.after.lines[-1] == ""):
        yield "It changes how the file ends."
    margins = {line[:1] for line in rewrite.before.lines} & {" ", "\t"}
    if len(margins) == 1 and any(line[:1] in {" ", "\t"} - margins for line in added):
        yield "It is not indented like the rest of the file."
    for edit in rewrite.edits:
        if is_cosmetic(rewrite.before, edit) and any(map(str.strip, _both(rewrite.before, edit))):
            yield f"It changes only formatting or comments on line {edit.start}."


def _both(module: Module, edit: Edit) -> list[str]:
    return [*module.lines[edit.start - 1 : edit.end - 1], *edit.lines]


def is_cosmetic(module: Module, edit: Edit) -> bool:
    """Whether the program, less its docstrings, is the same with this edit alone."""
    after = Module(module.path, "\n".join(edited(module.path, module.lines, [edit])))
    return bool(module.tree and after.tree) and _program(module) == _program(after)


def _program(module: Module) -> list[object]:
    def is_prose(node: ast.AST) -> bool:
        return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", 0), str)

    words: list[object] = []
    pending: list[ast.AST] = [module.tree] if module.tree else []
    while pending:
        node = pending.pop()
        for _, value in ast.iter_fields(node):
            items = cast(list[object], value) if isinstance(value, list) else [value]
            children = [one for one in items if isinstance(one, ast.AST) and not is_prose(one)]
            words += [len(children), *(repr(one) for one in items if not isinstance(one, ast.AST))]
            pending += children
        words.append(type(node))
    return words


def unrelated_edits(rewrite: Rewrite) -> list[Edit]:
    """Those outside the findings' functions, but for imports, renames and missing attributes."""
    module = rewrite.before
    places = (at for one in rewrite.targets for at in (one, *one.cause, *one.steps))
    named = {at.line for at in places if at.path == rewrite.path} | rewrite.flagged
    related = set(named)
    for node in nodes(module):
        is_whole = isinstance(node, Function) or (module.tree and node in module.tree.body)
        if is_whole and isinstance(node, ast.stmt) and not isinstance(node, ast.ClassDef):
            first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
            lines = range(first, (node.end_lineno or first) + 1)
            related.update(lines if named.intersection(lines) else ())
    if module.tree is None or (named and _only_imports_differ(rewrite.before, rewrite.after)):
        return []

    def is_related(edit: Edit) -> bool:
        lines = range(edit.start, edit.end) or (edit.start - 1, edit.start)
        if related.intersection(lines) or not any(map(str.strip, _both(module, edit))):
            return True
        if any(_sets(line, name) for line in edit.lines for name in rewrite.unknown_names):
            return True
        alone = Module(module.path, "\n".join(edited(module.path, module.lines, [edit])))
        return _only_imports_differ(module, alone) or is_rename(module, edit, rewrite.targets)

    return [edit for edit in rewrite.edits if not is_related(edit)]


def _sets(line: str, attribute: str) -> bool:
    return bool(re.match(rf"\s*self\.{attribute}\s*(:.*)?=(?!=)", line))


def _only_imports_differ(before: Module, after: Module) -> bool:
    def rest(module: Module) -> list[str]:
        statements = (one.statement for one in imports_of(module))
        lines = {n for one in statements for n in range(one.lineno, (one.end_lineno or 0) + 1)}
        kept = [line for n, line in enumerate(module.lines, 1) if n not in lines or ";" in line]
        return list(filter(str.strip, kept))

    return after.tree is not None and rest(before) == rest(after)
