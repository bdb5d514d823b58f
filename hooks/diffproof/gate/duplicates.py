"""One problem, one finding."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from diffproof.checks.types.equivalents import pyrights_rule
from diffproof.finding import SEVERITIES, Finding

# Rules of different tools, or of one, that describe the same problem.
_FAMILIES = (
    frozenset(
        {"F821", "F823", "F405", "reportUndefinedVariable", "reportUnboundVariable"}
        | {"name-defined", "used-before-def", "unresolved-reference"}
    ),
    frozenset({"F401", "reportUnusedImport"}),
    frozenset({"F841", "reportUnusedVariable"}),
    frozenset({"F811", "reportRedeclaration", "reportDuplicateImport", "no-redef"}),
    frozenset({"F822", "reportUnsupportedDunderAll"}),
    frozenset({"F403", "reportWildcardImportFromLibrary"}),
    frozenset({"F631", "reportAssertAlwaysTrue"}),
    frozenset({"B015", "B018", "reportUnusedExpression"}),
    frozenset({"W605", "reportInvalidStringEscapeSequence"}),
    frozenset({"SEC001", "S102", "S307"}),
    frozenset({"ARCH005", "TID252"}),
)
# Not a family: switching ruff's guesses off must not hide a real key.
_HARD_CODED_PASSWORD = ("S105", "S106", "S107")
# Nor are these: the constraint check also finds what pyright's rules of these names cannot.
_CRASHES = ("CON001", "CON007")
_PYRIGHTS_CRASHES = re.compile("report(Optional|Attribute|Operator|Call|Argument|Index|General)")


def family(code: str) -> frozenset[str]:
    return next((codes for codes in _FAMILIES if code in codes), frozenset({code}))


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Of several findings about one problem, the most severe. In order of place."""
    by_file: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_file[finding.path].append(finding)
    kept: list[Finding] = []
    for in_file in by_file.values():
        by_line: dict[int, list[Finding]] = defaultdict(list)
        for finding in sorted(in_file, key=_rank):
            nearby = (other for line in finding.lines for other in by_line.get(line, ()))
            if not any(_repeats(finding, other) for other in nearby):
                by_line[finding.line].append(finding)
                kept.append(finding)
    refused = {
        (f.path, f.line): f.severity for f in kept if pyrights_rule(f.code) == "reportArgumentType"
    }
    kept = [f for f in kept if all(refused.get((s.path, s.line)) != f.severity for s in f.steps)]
    return sorted(kept, key=lambda finding: (finding.place, finding.code))


def gathered(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Callers that fail at one place for one cause are one problem. The shortest way is shown."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[(finding.code, finding.place, finding.cause) if finding.steps else finding].append(
            finding
        )
    for group in groups.values():
        first = min(group, key=lambda finding: len(finding.steps))
        more = f"\n{len(group)} calls lead here; this is one of them" if len(group) > 1 else ""
        yield replace(first, message=first.message + more)


def _rank(finding: Finding) -> tuple[int, ...]:
    """Among equals, the finding that says most comes first."""
    return (
        SEVERITIES.index(finding.severity),
        _is_overload_summary(finding),
        finding.code == "mypy",
        finding.code != "SEC002",
        finding.check != "lint",
        finding.check == "constraint",
    )


def _is_overload_summary(finding: Finding) -> bool:
    return finding.code == "reportCallIssue" and finding.message.startswith("No overloads")


def _repeats(finding: Finding, other: Finding) -> bool:
    start, end = (finding.line, finding.column), (finding.end_line, finding.end_column)
    other_start, other_end = (other.line, other.column), (other.end_line, other.end_column)
    if finding.code == other.code:
        # Pyright reports once for each member of a union, each time in other words.
        same_words = finding.check == "type" or finding.message == other.message
        return same_words and (start, end) == (other_start, other_end)
    if not (start < other_end and other_start < end):
        return False
    if finding.code == "mypy":
        return other.check == "syntax"
    if _is_overload_summary(finding):
        return other.code == "reportArgumentType"
    if {finding.check, other.check} == {"type", "constraint"}:
        codes = {pyrights_rule(finding.code), pyrights_rule(other.code)}
        return not codes.isdisjoint(_CRASHES) and any(map(_PYRIGHTS_CRASHES.match, codes))
    if "SEC002" in (finding.code, other.code):
        return finding.code in _HARD_CODED_PASSWORD or other.code in _HARD_CODED_PASSWORD
    return other.code in family(finding.code)
