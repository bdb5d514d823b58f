"""Which type errors block in a project that does not configure pyright.

Such a project never promised to satisfy pyright, and most of what pyright says about its new code
is noise. So an error blocks only if it broke existing code, or is of a kind that tends to crash.
"""

import ast
import re
from dataclasses import replace

from diffproof.checks.job import Job
from diffproof.checks.types.blind_spots import BlindSpots
from diffproof.checks.types.missing_imports import Triage
from diffproof.finding import Finding
from diffproof.git import paths
from diffproof.source.syntax_tree import atoms, statements

_BAD_NAMES = ("reportUndefinedVariable", "reportUnboundVariable", "reportPossiblyUnboundVariable")
_PLAIN_ARGUMENT = re.compile(
    r'Argument of type "(str|bytes|int|float|bool|None|LiteralString'
    r'|Literal\[(b"|\'|-?\d|True|False).*\])"'
)
# Annotations say `int` for any number far more often than code cares.
_FLOAT_FOR_INT = re.compile(r'Argument of type "float" .* of type "int( \| None)?"')
_TYPE_IGNORE = re.compile(r"#\s*type:\s*ignore(\[[^\]]*\])?")


class Policy:
    def __init__(self, job: Job, triage: Triage) -> None:
        self._job = job
        self._missing_first_party = triage.first_party
        self._blind_spots = BlindSpots(job.head, triage.kept)

    def weighed(self, finding: Finding) -> Finding:
        layout = self._job.head.layout
        configured = (
            layout.project_of(finding.path).pyright.files
            or layout.settings.for_path(finding.path).type_checking.strict
        )
        if configured or finding.severity != "error" or self._blocks_anywhere(finding):
            return finding
        is_written = self._job.wrote(finding) and not _only_reformatted(self._job, finding)
        if is_written or self._never_blocks(finding):
            return replace(finding, severity="warning")
        return replace(finding, severity_if_revealed="warning")

    def _blocks_anywhere(self, finding: Finding) -> bool:
        if finding in self._missing_first_party:
            return True
        if self._never_blocks(finding):
            return False
        is_bad_name = finding.code in _BAD_NAMES
        return is_bad_name or (not paths.is_test(finding.path) and self._tends_to_crash(finding))

    def _never_blocks(self, finding: Finding) -> bool:
        if finding.code in _BAD_NAMES and self._blind_spots.expects_name_error(finding):
            return True
        if finding.code != "reportUndefinedVariable" and _only_lost_a_mypy_ignore(
            self._job, finding
        ):
            return True
        if finding.code == "reportPossiblyUnboundVariable":
            return self._blind_spots.branch_never_returns(finding)
        return finding.code.startswith("reportOptional") and self._blind_spots.is_optional_import(
            finding
        )

    def _tends_to_crash(self, finding: Finding) -> bool:
        headline = finding.message.partition("\n")[0]
        match finding.code:
            case "reportCallIssue":
                return "overload" not in headline.lower()
            case "reportAttributeAccessIssue":
                reads = not headline.startswith(("Cannot assign", "Cannot delete"))
                return reads and not self._blind_spots.attribute_may_exist(finding)
            case "reportArgumentType":
                return bool(_PLAIN_ARGUMENT.match(headline)) and not _FLOAT_FOR_INT.match(headline)
            case code if code.startswith("reportOptional"):
                return not self._blind_spots.is_docstring(finding)
            case code:
                return code == "reportOperatorIssue"


def _only_reformatted(job: Job, finding: Finding) -> bool:
    """Whether the finding's statement stood there before, wrapped or quoted differently."""
    chain = job.head.index.module(finding.path).nodes_at(finding.line, finding.column)
    for statement in [node for node in chain if isinstance(node, ast.stmt)][-1:]:
        for base, diff in zip(job.bases, job.diffs, strict=True):
            old_path = diff.old_path(finding.path)
            tree = base.index.module(old_path).tree if old_path else None
            line_map = diff.line_map(finding.path)
            for old in statements(tree) if tree else ():
                in_place = statement.lineno in line_map.counterpart(old.lineno)
                if in_place and atoms(old) == atoms(statement):
                    return True
    return False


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
