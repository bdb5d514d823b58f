"""What goes unchecked when mypy stops early, on either side."""

from collections.abc import Iterator

from diffproof.checks.job import Job
from diffproof.checks.left_out import is_sample
from diffproof.checks.types.checker import Checker
from diffproof.checks.types.mypy import output as mypy_output
from diffproof.checks.types.program import Checkers, checker_of
from diffproof.checks.types.settings import ToolSettings
from diffproof.decision import listed
from diffproof.finding import Finding, Gap, Note
from diffproof.masking import mask
from diffproof.semantic.import_graph import ImportGraph
from diffproof.semantic.side import Side


def stop_notes(job: Job, checkers: list[Checker[ToolSettings]]) -> Iterator[Note]:
    """The error that stops mypy may be an old one, which no finding would then mention."""
    stops = {path: why for checker in checkers for path, why in checker.stops.items()}
    unread = {path for path in stops if not _is_excused(job.head, path)}
    if unread and job.scope is None and job.bases:  # Every file was asked about, reached or not.
        graph = ImportGraph(job.sides)
        changed = {path for diff in job.diffs for path in diff.changed} & graph.files
        unread &= graph.imports(graph.importers(changed))
    if unread:
        yield Gap.UNREAD_FILE.note(
            f"Mypy could not check {listed(unread)}, because it stops at an error "
            f"({mask(stops[min(unread)])}). Mend that, or `exclude` the unchecked files."
        )


def stop_on_a_base(job: Job, finding: Finding, checkers: dict[Side, Checkers]) -> str | None:
    """Why the finding may be old after all. The gate itself allows for a mended syntax error."""
    for base, diff in zip(job.bases, job.diffs, strict=True):
        old_path = diff.old_path(finding.path) or ""
        stop = checkers[base][old_path].stops.get(old_path) if old_path in checkers[base] else None
        is_comparable = finding.code == mypy_output.NO_RULE or job.wrote(finding)
        if stop and not is_comparable and base.index.module(old_path).tree:
            return stop
    return None


def undecided_notes(stops: dict[Finding, str]) -> Iterator[Note]:
    if stops:
        yield Gap.UNREAD_FILE.note(
            f"Mypy finds errors in {listed(finding.path for finding in stops)}, which may be old: "
            f"on the base it stops ({mask(min(stops.values()))}). "
            "`diffproof check --all --only type` shows them. Mend them too."
        )


def _is_excused(head: Side, path: str) -> bool:
    if path not in head.layout.sources:
        return head.layout.settings.excludes(path)
    return not checker_of(head, path).covers(path) and is_sample(head, path)
