"""A cheap look at the text, so that most commits need no run of ruff."""

import ast
import re
from collections.abc import Iterator

from diffproof.git import paths
from diffproof.git.diff import Diff
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import header_lines, statements

# Each word is looked for first, since that is many times as quick as its pattern.
_SIGNS = {
    "except": r"except\b[^:\n]*:\s*(?:pass|continue)\b",
    "pickle": r"\b(?:loads?|read_pickle|Unpickler)\(",
    "dill": r"\b(?:loads?|load_session)\(",
    "marshal": r"\bloads?\(",
    "shelve": r"\b(?:open|DbfilenameShelf)\(",
    "yaml": r"\bload\(",
    "verify": r"\bverify\s*=\s*False",
    "_create_unverified_context": r"_create_unverified_context",
    "shell": r"\bshell\s*=",
    "system": r"\bsystem\(",
    "popen": r"\bpopen\d?\(",
    "output": r"\bget(?:status)?output\(",
}
_SQL = re.compile(
    r"(?:select\s[^;]{0,2000}?\bfrom|delete\s+from|(?:insert|replace)\s+[\w\s]{0,20}into|update\s[^;]{0,500}?\bset)\b"
)
_BLOCKING = re.compile(
    r"\b(?:sleep|urlopen|requests|urllib3?|httpx|subprocess|os\.(?:system|popen|wait\w*))\b"
)
_IMPORT = re.compile(r"(?m)^\s*(?:from\s.*\([^)]*|(?:from|import)\s.*)")


def is_spared(path: str) -> bool:
    """Tests and migrations work on their own data."""
    folders = path.split("/")[:-1]
    is_migration = "migrations" in folders or folders[-1:] == ["versions"]
    return paths.is_test(path) or is_migration or path.endswith(".pyi")


def suspect_lines(module: Module) -> list[int]:
    text = module.text
    patterns = (pattern for word, pattern in _SIGNS.items() if word in text)
    starts = [found.start() for pattern in patterns for found in re.finditer(pattern, text)]
    lines = {module.position_at(start)[0] for start in starts}
    lowered = text.lower()
    lines.update(lowered.count("\n", 0, found.start()) + 1 for found in _SQL.finditer(lowered))
    return sorted(lines)


def may_block(module: Module) -> bool:
    return "async def" in module.text and _BLOCKING.search(module.text) is not None


def has_new_suspect(module: Module, diff: Diff) -> bool:
    """Whether the change touched a statement in which any of the rules may find something."""
    for lines in _suspect_ranges(module):
        kept = diff.line_map(module.path).new_to_old
        offsets = {kept[line] - line if line in kept else None for line in lines}
        if None in offsets or len(offsets) > 1:
            return True
    return False


def _suspect_ranges(module: Module) -> Iterator[range]:
    for line in module.fact(suspect_lines):
        text = module.line(line)
        around = module.nodes_at(line, len(text) - len(text.lstrip()) + 1)
        match [node for node in around if isinstance(node, ast.stmt | ast.ExceptHandler)]:
            case [*_, ast.ExceptHandler() as handler]:
                yield _lines(handler)
            case [*_, statement]:
                yield header_lines(statement)
            case _:
                pass
    for node in statements(module.tree) if module.fact(may_block) and module.tree else ():
        if isinstance(node, ast.AsyncFunctionDef):
            text = "\n".join(module.lines[node.lineno - 1 : node.end_lineno])
            yield from [_lines(node)] if _BLOCKING.search(text) or _has_alias(module, text) else ()


def _has_alias(module: Module, text: str) -> bool:
    """Whether the text has a name that was imported from a library which blocks."""
    imports = (line for line in _IMPORT.findall(module.text) if _BLOCKING.search(line))
    names = {word for line in imports for word in re.findall(r"\w+", line)} - {
        "from",
        "import",
        "as",
    }
    return not names.isdisjoint(re.findall(r"\w+", text))


def _lines(node: ast.stmt | ast.ExceptHandler) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
