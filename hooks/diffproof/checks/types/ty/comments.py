"""Comments for pyright and mypy, which ty does not read.

They count where the project does not configure ty, since it never asked for one more comment.
"""

import re
from dataclasses import replace
from itertools import takewhile

from diffproof.checks.types.ty.pyright_codes import codes_for_a_line, comment_lines, pyright_codes
from diffproof.finding import Finding, Severity
from diffproof.semantic.module import Module
from diffproof.semantic.side import Side

# As in pyright, the codes in brackets play no part, unless they are all for ty itself.
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore(?![\w-]|\s*\[(?:\s*ty:[\w-]+\s*,?)+\s*\])")
_RULE_IGNORE = re.compile(r"#\s*(?:pyright|ty):\s*ignore(?![\w-])(?:\s*\[([^\]]*)\])?")
_ANY_DIRECTIVE = re.compile(r"#\s*(?:pyright:|ty:|type:\s*ignore)")
_FOR_THE_FILE = re.compile(r"\s*#\s*pyright:(?!\s*ignore)(.*)")
_LEVELS: dict[str, Severity | None] = {
    "false": None,
    "none": None,
    "information": "info",
    "warning": "warning",
    "error": "error",
    "true": "error",
}
_NOT_BASIC = (
    "reportFunctionMemberAccess",
    "reportIncompatibleMethodOverride",
    "reportIncompatibleVariableOverride",
    "reportPossiblyUnboundVariable",
)


def after_comments(side: Side, finding: Finding) -> Finding | None:
    """None if a comment silences the finding."""
    module = side.index.module(finding.path)
    if not module.fact(_has_comments):
        return finding
    lines = (n for n in comment_lines(side, finding) if "ignore" in module.line(n))
    if module.fact(_is_ignored_whole) or any(_ignores(module.comment(n), finding) for n in lines):
        return None
    levels = module.fact(_levels)
    rule = next((rule for rule in pyright_codes(finding) if rule in levels), None)
    severity = levels[rule] if rule else finding.severity
    return severity and replace(finding, severity=severity)


def _has_comments(module: Module) -> bool:
    return bool(_ANY_DIRECTIVE.search(module.text))


def _ignores(comment: str, finding: Finding) -> bool:
    """Ty has applied its own comments already, but not to the findings that we add."""
    codes = {finding.code, *codes_for_a_line(finding)}
    return bool(_TYPE_IGNORE.search(comment)) or any(
        named[1] is None or not codes.isdisjoint(re.findall(r"[\w-]+", named[1]))
        for named in _RULE_IGNORE.finditer(comment)
    )


def _is_ignored_whole(module: Module) -> bool:
    """By a `# type: ignore` above all code."""
    heading = takewhile(lambda line: line.lstrip()[:1] in ("", "#"), module.lines)
    return any(map(_TYPE_IGNORE.search, heading))


def _levels(module: Module) -> dict[str, Severity | None]:
    """What comments such as `# pyright: basic, reportCallIssue=false` make of each rule."""
    levels: dict[str, Severity | None] = {}
    for number, line in enumerate(module.lines, 1):
        if (found := _FOR_THE_FILE.match(line)) and module.comment(number):
            for entry in re.sub(r"\s", "", found[1]).split(","):
                rule, _, level = entry.partition("=")
                if rule == "basic":
                    levels = dict.fromkeys(_NOT_BASIC) | levels
                elif level in _LEVELS:
                    levels[rule] = _LEVELS[level]
    return levels
