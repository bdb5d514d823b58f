"""Which type errors block in a project that does not configure pyright.

Such a project never promised to satisfy pyright, and most of what pyright says about its new code
is noise. So an error blocks only if it broke existing code, or is of a kind that tends to crash.
"""

import re

from diffproof.checks.job import Job
from diffproof.finding import Finding
from diffproof.git import paths

_BAD_NAME = ("reportUndefinedVariable", "reportUnbound", "reportPossiblyUnbound")
_PLAIN_ARGUMENT = re.compile(
    r'Argument of type "(str|bytes|int|float|bool|None|LiteralString'
    r'|Literal\[(b?\'|-?\d|True|False).*\])"'
)
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore(\[[^\]]*\])?")


def blocks(job: Job, finding: Finding, *, is_missing_first_party: bool) -> bool:
    if is_missing_first_party or finding.code == "reportUndefinedVariable":
        return True
    if _only_lost_a_mypy_ignore(job, finding):
        return False
    if not job.wrote(finding) or finding.code.startswith(_BAD_NAME):
        return True
    return not paths.is_test(finding.path) and _tends_to_crash(finding)


def _tends_to_crash(finding: Finding) -> bool:
    match finding.code:
        case "reportCallIssue":
            return "overload" not in finding.message.partition("\n")[0].lower()
        case "reportAttributeAccessIssue":
            return not finding.message.startswith(("Cannot assign", "Cannot delete"))
        case "reportArgumentType":
            return bool(_PLAIN_ARGUMENT.match(finding.message))
        case code:
            return code == "reportOperatorIssue" or code.startswith("reportOptional")


def _only_lost_a_mypy_ignore(job: Job, finding: Finding) -> bool:
    """Mypy learnt better and the comment went, but pyright, which also obeys it, has not."""
    lineage = job.head.layout.project_of(finding.path).lineage
    uses_mypy = any(project.manifest.uses_mypy for project in lineage)
    for diff in job.diffs:
        old_path = diff.old_path(finding.path)
        if old_path is None or finding.path not in diff.changed:
            continue
        line_map, lines = diff.line_map(finding.path), diff.head.lines(finding.path)
        for number, old in enumerate(diff.base.lines(old_path), start=1):
            ignore = _TYPE_IGNORE.search(old)
            if ignore and (uses_mypy or ignore[1]):
                code = old[: ignore.start()].partition("#")[0].split()
                now = set(line_map.counterpart(number)) & set(finding.lines)
                if any(lines[line - 1].partition("#")[0].split() == code for line in now):
                    return True
    return False
