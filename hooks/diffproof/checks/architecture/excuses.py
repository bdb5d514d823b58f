"""Code that its authors have already excused to bandit or to ruff's security rules."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from diffproof.git import paths
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side
from diffproof.tables import dig, strings, table_of

_FILE_NOQA = re.compile(r"(?mi)^#\s*(?:ruff|flake8):\s*noqa:(.*)")
_RUFF_IGNORE = re.compile(r"#\s*ruff:\s*ignore\[([^\]]*)\]")


def is_excused(side: Side, module: Module, lines: Iterable[int], codes: Collection[str]) -> bool:
    named = [*module.fact(_named_for_the_file), *_ignored_by_settings(side, module.path)]
    for line in lines:
        comment = module.comment(line)
        if re.search(r"#\s*nosec\b", comment) or module.has_noqa(line, codes):
            return True
        named += _RUFF_IGNORE.findall(comment)
    return any(code in codes for text in named for code in re.findall(r"\w+", text))


def _named_for_the_file(module: Module) -> list[str]:
    return _FILE_NOQA.findall(module.text)


def _ignored_by_settings(side: Side, path: str) -> list[str]:
    settings = side.layout.ruff_settings(path)
    if settings is None:
        return []
    names = (paths.relative(path, settings.folder), paths.name(path))
    codes: list[str] = []
    for table in (settings.options, dig(settings.options, "lint")):
        codes += strings(dig(table, "ignore")) + strings(dig(table, "extend-ignore"))
        for key in ("per-file-ignores", "extend-per-file-ignores"):
            for pattern, ignored in table_of(dig(table, key)).items():
                if any(fnmatchcase(name, pattern.replace("**/", "*")) for name in names):
                    codes += strings(ignored)
    return codes
