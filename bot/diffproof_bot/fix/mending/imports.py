"""Imports that are missing, or relative."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.job import Job
from diffproof.finding import Finding, TextEdit
from diffproof.gate.duplicates import family
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.syntax_tree import Definition, dotted_name
from diffproof_bot.fix.candidate import Candidate, edits_for
from diffproof_bot.fix.effects.statements import is_standard
from diffproof_bot.fix.mending.homes import import_for
from diffproof_bot.fix.mending.leftovers import Renames, renames_in
from diffproof_bot.fix.mending.spelling import absolute_spelling

_PREPARATION = re.compile(
    r"sys\.path|site\.addsitedir|os\.environ\.setdefault|django\.setup|(.*\.)?(load_dotenv|patch_all)"
)
_FROM = re.compile(r"from\b[\s\\]*([\w.\s\\]*?)[\s\\]*\bimport\b")


def absolute_imports(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    for finding in (one for one in findings if one.code in family("ARCH005")):
        module = job.head.index.module(finding.path)
        for node in module.nodes_at(finding.line, finding.column):
            if isinstance(node, ast.ImportFrom):
                imported = Imported(node.module or "", node.level)
                found = job.head.index.finder.find(module.path, imported)
                path = found and (found.file or found.folders[0])
                if name := path and absolute_spelling(job, module, path):
                    edits = edits_for(module, [from_module(module, node, name)])
                    yield Candidate(f"Import from {name}", "diffproof", (finding,), edits)


def from_module(module: Module, statement: ast.ImportFrom, name: str) -> TextEdit:
    found = _FROM.match(module.text, module.offset_of(module.start(statement)))
    assert found
    return TextEdit(module.start(statement), module.position_at(found.end()), f"from {name} import")


def missing_imports(job: Job, findings: Sequence[Finding]) -> Iterator[Candidate]:
    uses: dict[tuple[Module, str], list[Finding]] = defaultdict(list)
    for finding in (one for one in findings if one.code in family("F821")):
        module = job.head.index.module(finding.path)
        node = [None, *module.nodes_at(finding.line, finding.column)][-1]
        # After `import *`, the name may be there already, and mean something else.
        if module.scopes.module.star_imports:
            continue
        if isinstance(node, ast.Name) and not module.scopes.around[node].lookup(node.id):
            uses[module, node.id].append(finding)
    needed: dict[Module, dict[str, list[Finding]]] = defaultdict(dict)
    renames = renames_in(job) if uses else Renames()
    for (module, name), group in uses.items():
        job.runner.checkpoint()
        if statement := import_for(job, renames, module, name):
            needed[module][statement] = group
    for module, groups in needed.items():
        every = sorted(groups, key=lambda statement: (statement.startswith("from "), statement))
        # All at once first, since they go to one place.
        for chosen in [every] * (len(every) > 1) + [[statement] for statement in every]:
            title = f"Add {' and '.join(f'`{statement}`' for statement in chosen)}"
            targets = tuple(finding for statement in chosen for finding in groups[statement])
            edits = edits_for(module, [_insertion(module, chosen, min(t.line for t in targets))])
            yield Candidate(title, "diffproof", targets, edits)


def _insertion(module: Module, statements: list[str], first_use: int) -> TextEdit:
    """Below the imports at the top. If the project sorts them, ruff's own fix follows."""
    statement = "\n".join(statements)
    body = module.tree.body if module.tree else []
    has_docstring = bool(module.tree and ast.get_docstring(module.tree) is not None)
    rest = body[has_docstring:]
    count = next(
        (n for n, one in enumerate(rest) if not isinstance(one, ast.Import | ast.ImportFrom)), 0
    )
    if not all(is_standard(text.split()[1]) for text in statements):
        # Code among the imports prepares for those below it, as `sys.path` or `django.setup()` do.
        earlier = (n for n, part in enumerate(rest, 1) if (part.end_lineno or 0) < first_use)
        count = max((count, *(n for n in earlier if _may_prepare(rest[n - 1]))))
    if count:
        line, text = (rest[count - 1].end_lineno or 0) + 1, f"{statement}\n"
    elif has_docstring:
        line, text = (body[0].end_lineno or 0) + 1, f"\n{statement}\n"
    else:
        line = min(one.lineno for one in (rest[0], *getattr(rest[0], "decorator_list", ())))
        text = f"{statement}\n" + "\n" * (2 if hasattr(rest[0], "decorator_list") else 1)
    return TextEdit((line, 1), (line, 1), text)


def _may_prepare(statement: ast.stmt) -> bool:
    if isinstance(statement, Definition):
        return False
    names = (dotted_name(node) or "" for node in ast.walk(statement))
    is_import = isinstance(statement, ast.Import | ast.ImportFrom)
    return is_import or any(_PREPARATION.fullmatch(name) for name in names)
