"""The verdict: which findings block a change, and which gaps forbid a pass."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from diffproof.finding import CheckReport, Finding, Gap, Note, Verdict

if TYPE_CHECKING:  # It brings pydantic, which a daemon's client does without.
    from diffproof.project.settings import SettingsMap

FORBIDS_A_PASS: dict[Gap, bool] = {
    Gap.FAILED: True,
    Gap.OUT_OF_TIME: True,
    Gap.STOPPED: True,
    Gap.UNREAD_FILE: True,
    Gap.MISSING_CODE: True,
    Gap.UNUSABLE_SETTINGS: True,
    Gap.TESTS_NOT_RUN: True,
    # Most environments lack something, and no search ends by itself. The verdict's line tells.
    Gap.MISSING_PACKAGE: False,
    Gap.SEARCH_BUDGET: False,
}


def verdict_on(
    new: Iterable[Finding], reports: Iterable[CheckReport], settings: "SettingsMap"
) -> Verdict:
    if any(blocks(finding, settings) for finding in new):
        return "fail"
    return "incomplete" if any(map(is_incomplete, reports)) else "pass"


def blocks(finding: Finding, settings: "SettingsMap") -> bool:
    failing = {"error": ("error",), "warning": ("error", "warning"), "never": ()}
    return finding.severity in failing[settings.for_path(finding.path).fail_on]


def is_incomplete(report: CheckReport) -> bool:
    """Whether a check failed, or left a gap that forbids a pass."""
    return report.status == "failed" or any(forbidding_gaps([report]))


def forbidding_gaps(reports: Iterable[CheckReport]) -> Iterator[Note]:
    return (note for report in reports for note in report.notes if forbids_a_pass(note))


def forbids_a_pass(note: Note) -> bool:
    return note.kind is not None and FORBIDS_A_PASS[note.kind]
