"""What a review finds out, as values."""

from dataclasses import dataclass
from typing import Literal

from diffproof.decision import Decision
from diffproof.finding import CheckReport, Finding, Result

Fate = Literal["broken", "old_failure", "flaky", "unjudged", "deleted", "newly_skipped"]


@dataclass(frozen=True)
class TestResult:
    id: str
    status: Fate
    message: str = ""


@dataclass(frozen=True)
class TestReport:
    check: CheckReport
    findings: tuple[Finding, ...] = ()
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    """These three count the first run at the head."""
    results: tuple[TestResult, ...] = ()
    """The tests that there is something to say about."""
    sandbox: str | None = None


@dataclass(frozen=True)
class Review:
    id: str
    result: Result
    """With the tests as one more check."""
    tests: TestReport
    decisions: tuple[tuple[str, Decision], ...]
    """Each with the stage that made it."""
    timings: tuple[tuple[str, float], ...]
    """The seconds of each stage."""
