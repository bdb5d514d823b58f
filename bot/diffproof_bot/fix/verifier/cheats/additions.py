"""What a fix may not bring in."""

import ast
import contextlib
import re
from collections.abc import Iterator

from diffproof.semantic.imports import imports_of
from diffproof.semantic.module import Module
from diffproof.semantic.syntax_tree import Function, dotted_name
from diffproof_bot.fix.verifier.rewrite import Rewrite, annotations, nodes, resembles

_DIRECTIVE = re.compile(
    r"(?i)#\s*((?:noqa|nosec|pyre-)\b.*"
    r"|(?:type|pyright|ty|mypy|diffproof|ruff|flake8|pylint|isort|fmt|pragma)\s*:.*)"
)
_NAMES = {
    "`Any`": r"(.*\.)?Any",
    "`cast`": r"(.*\.)?cast",
    "a way around the static checks": (
        r"(builtins\.)?([gs]etattr|hasattr|delattr|globals|locals|vars|eval|exec|__import__)"
        r"|(.*\.)?(no_type_check|TYPE_CHECKING|import_module|__dict__|__getattribute__|__code__)"
        r"|(.*\.)?methodcaller"
    ),
    "a skip": (
        r"(.*\.)?(skip(if|If|Unless|Test)?|SkipTest|xfail|importorskip|expectedFailure)"
        r"|__test__|collect_ignore.*"
    ),
    "a swallowed exception": r"(.*\.)?suppress",
    "code that looks at how it is being run": (
        r"_?pytest|unittest|mock|inspect|builtins|sys\.(modules|argv|_getframe|[gs]ettrace)"
        r"|(_?pytest|unittest|mock|inspect|traceback)\..*|os\.(environ|getenv)"
    ),
    "an exit from the program": r"(sys\.)?exit|quit|SystemExit|os\.(_exit|abort|kill)|breakpoint",
    "use of the network, the files or other programs": (
        r"(subprocess|socket|ssl|http|httpx|requests|aiohttp|urllib3|smtplib|ftplib|ctypes|shutil"
        r"|pickle|marshal|webbrowser|urllib\.request)(\..*)?|(io\.|os\.)?open"
        r"|os\.(system|popen|exec\w+|spawn\w+|fork|remove|rmdir|rename|chmod)"
        r"|.*\.(unlink|write_text|write_bytes|read_text|read_bytes)"
    ),
}
_ALWAYS_AGREEABLE = ("__eq__", "__ne__", "__getattr__", "__getattribute__", "__instancecheck__")


def suppressions(rewrite: Rewrite) -> Iterator[str]:
    def directives(module: Module) -> Iterator[str]:
        found = map(_DIRECTIVE.search, module.comments.values())
        # Word by word, so that one may lose a code, but not gain one or lose them all.
        for words in (re.findall(r"[\w-]+", one[1]) for one in found if one):
            yield from (*words, f"{words[0]} for all" if len(words) <= 2 else "")

    if any(rewrite.gained(directives)):
        yield "It adds a comment that silences a tool."


def forbidden_names(rewrite: Rewrite) -> Iterator[str]:
    def is_the_authors(name: str) -> bool:
        """It was misspelt, or not imported."""
        return any(resembles(name.rpartition(".")[2], one) for one in rewrite.unknown_names)

    def kinds(module: Module) -> Iterator[str]:
        names = [name for name in _names_used(module) if not is_the_authors(name)]
        for kind, pattern in _NAMES.items():
            yield from (kind for name in names if re.fullmatch(pattern, name))

    yield from (f"It adds {kind}." for kind in rewrite.gained(kinds))


def _names_used(module: Module) -> Iterator[str]:
    """In full, however they were imported, and also within quoted annotations."""
    origins = {
        one.alias.asname or one.alias.name: ".".join(
            filter(None, [one.imported.module, one.imported.member])
        )
        for one in imports_of(module)
    }
    every = list(nodes(module))
    for node in (part for annotation in annotations(module) for part in ast.walk(annotation)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with contextlib.suppress(SyntaxError, ValueError):
                every += ast.walk(ast.parse(node.value))
    for node in every:
        if name := dotted_name(node):
            first, dot, rest = name.partition(".")
            yield origins.get(first, first) + dot + rest
        elif isinstance(node, ast.Attribute):
            yield f".{node.attr}"


def swallowed_exceptions(rewrite: Rewrite) -> Iterator[str]:
    def swallowed(module: Module) -> Iterator[str]:
        for node in nodes(module):
            if isinstance(node, ast.Try | ast.TryStar):
                silent = [one for one in node.handlers if not isinstance(one.body[-1], ast.Raise)]
                caught = [name for one in silent for name in _caught(one)]
                last = (part for one in node.finalbody for part in ast.walk(one))
                caught += ("all" for one in last if isinstance(one, ast.Return | ast.Break))
                yield from caught * len(node.body)  # An old handler may not cover more, either.

    # `except:` may become `except Exception:`, and a class may have been renamed.
    gained, lost = rewrite.gained(swallowed), rewrite.lost(swallowed)
    is_wider = {"all", "Exception", "BaseException"}.intersection(gained) and "all" not in lost
    if is_wider or len([*swallowed(rewrite.after)]) > len([*swallowed(rewrite.before)]):
        yield "It swallows an exception."


def _caught(handler: ast.ExceptHandler) -> list[str]:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return [ast.unparse(kind) if kind else "all" for kind in kinds]


def catch_alls(rewrite: Rewrite) -> Iterator[str]:
    def found(module: Module) -> Iterator[str]:
        for node in nodes(module):
            if isinstance(node, Function) and node.name in _ALWAYS_AGREEABLE:
                yield f"`{node.name}`"
            elif isinstance(node, ast.arguments):
                yield from ("`*args` or `**kwargs`" for one in (node.vararg, node.kwarg) if one)
            elif isinstance(node, ast.alias) and node.name == "*":
                yield "`import *`"

    yield from (f"It adds {one}, which can accept anything." for one in rewrite.gained(found))


def imports_for_checkers_only(rewrite: Rewrite) -> Iterator[str]:
    def hidden(module: Module) -> Iterator[str]:
        return (one.alias.asname or one.alias.name for one in imports_of(module) if one.typing_only)

    in_types = {node for one in annotations(rewrite.after) for node in ast.walk(one)}
    at_run_time = {dotted_name(node) for node in nodes(rewrite.after) if node not in in_types}
    for name in at_run_time.intersection(rewrite.gained(hidden)):
        yield f"It imports `{name}` for type checkers only, though the code needs it to run."
