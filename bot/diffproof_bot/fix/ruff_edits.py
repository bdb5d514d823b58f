"""Which of ruff's fixes keep a program's meaning.

What ruff calls safe is not enough: `is` becomes `==`, a surplus argument of `format` is dropped,
and a project can have any fix called safe. A rule that is not named here may only change layout.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from typing import cast

from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.project.manifest import read_toml
from diffproof.semantic.imports import imports_of
from diffproof.semantic.module import Module
from diffproof.semantic.scopes import Imported
from diffproof.semantic.side import Side
from diffproof.semantic.syntax_tree import Definition, Function
from diffproof.tables import dig, strings
from diffproof_bot.fix.candidate import spliced
from diffproof_bot.fix.effects.readers import looks_at_its_names

# The verifier's guard on imports judges these.
_IMPORT_RULES = {"E401", "F401", "F811", "I001", "PLR0402", "UP010", "UP035"}
# Another spelling of the same thing, wherever ruff itself calls the fix safe.
_EQUIVALENT_RULES = {
    *("B009", "B010", "B013", "B014", "B033", "C420", "E713", "E714", "F541", "F841", "F901"),
    *("FURB105", "FURB167", "LOG009", "PIE790", "PIE800", "PIE807", "PIE808"),
    *("PLR1711", "PLR5501", "PLW1510", "PT001", "PT023", "PYI016", "PYI030"),
    *("RET501", "RET502", "RET505", "RET506", "RET507", "RET508", "RSE102", "RUF010", "RUF022"),
    *("SIM114", "SIM117", "SIM118", "SIM910", "TC005", "UP003", "UP004", "UP006", "UP007"),
    *("UP011", "UP012", "UP015", "UP017", "UP018", "UP020", "UP021", "UP024", "UP025", "UP032"),
    *("UP033", "UP037", "UP041", "UP043", "UP045"),
}
_COMMENT_RULES = {"RUF100", "RUF101", "UP009"}


def has_sound_edits(side: Side, module: Module, finding: Finding) -> bool:
    """`module` is the text in which the finding stands."""
    if not finding.edits or finding.code in _IMPORT_RULES:
        return bool(finding.edits)
    after = Module(module.path, "\n".join(spliced(module, finding.edits)))
    if not (module.tree and after.tree):
        return False
    if finding.code not in _COMMENT_RULES and _remarks(module) != _remarks(after):
        return False
    if finding.code in _EQUIVALENT_RULES and not _is_promoted(side, finding):
        return not _is_exception(module, finding)
    return list(_program(module.tree)) == list(_program(after.tree))


def _is_exception(module: Module, finding: Finding) -> bool:
    """Where a rule's fix is no mere respelling after all."""
    match finding.code:
        case "F841":
            return looks_at_its_names(module)
        case "UP007" | "UP045":  # `Optional[threading.Lock]` works where `|` raises.
            return not _is_never_evaluated(module, finding)
        case "UP032":
            return _has_ordered_arguments(module, finding)
        case _:
            return False


def _is_never_evaluated(module: Module, finding: Finding) -> bool:
    """In an annotation of a function, in a file that postpones them. A field's may be read."""
    postponing = Imported("__future__", 0, "annotations")
    if all(found.imported != postponing for found in imports_of(module)):
        return False
    chain = module.nodes_at(finding.line, finding.column)
    statement = [node for node in chain if isinstance(node, ast.stmt)][-1]
    if not isinstance(statement, Function):
        return False
    return statement.returns in chain or any(isinstance(node, ast.arg) for node in chain)


def _has_ordered_arguments(module: Module, finding: Finding) -> bool:
    """An f-string evaluates in the order of its fields, and `format` in that of its arguments."""
    start, end = (finding.line, finding.column), (finding.end_line, finding.end_column)
    calls = [node for node in module.enclosing(start, end) if isinstance(node, ast.Call)]
    given = [part for call in calls[-1:] for part in (*call.args, *call.keywords)]
    acting = ast.Call | ast.Await | ast.NamedExpr
    return len(given) > 1 and any(isinstance(n, acting) for part in given for n in ast.walk(part))


def _remarks(module: Module) -> list[str]:
    return sorted(re.findall(r"\w+", " ".join(module.comments.values())))


def _program(tree: ast.Module) -> Iterator[object]:
    """A docstring counts as `inspect.getdoc` gives it, since parsers and help texts read them."""
    docstrings: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, Definition | ast.Module) and ast.get_docstring(node) is not None:
            docstrings.update(ast.iter_child_nodes(node.body[0]))
        if node in docstrings and isinstance(node, ast.Constant):
            lines = inspect.cleandoc(str(node.value)).strip().split("\n")
            yield [line.rstrip() for line in lines]
        else:
            yield type(node), [_outline(value) for _, value in ast.iter_fields(node)]


def _outline(value: object) -> object:
    if isinstance(value, list):
        return list(map(_outline, cast(list[object], value)))
    return type(value), None if isinstance(value, ast.AST) else value


def _is_promoted(side: Side, finding: Finding) -> bool:
    """Whether `extend-safe-fixes` may be why ruff calls the fix safe."""
    settings = side.layout.ruff_settings(finding.path)
    for path in (settings.path, *settings.extended) if settings else ():
        if path not in side.snapshot:
            return True
        table = read_toml(side.snapshot, path)
        options = dig(table, "tool", "ruff") if paths.name(path) == "pyproject.toml" else table
        for table in (options, dig(options, "lint")):
            selectors = strings(dig(table, "extend-safe-fixes"))
            # One that is no code is `ALL`, or a rule's or a category's name.
            if any(finding.code.startswith(s) or s == "ALL" or s.islower() for s in selectors):
                return True
    return False
