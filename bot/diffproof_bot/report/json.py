"""A review for programs: the gate's report, with more fields. Later releases only add to them."""

import json
from dataclasses import asdict, replace

from diffproof.report.json import as_data
from diffproof_bot.model import Fix, Ignored, Review, RunReport


def render_json(review: Review) -> str:
    tests = review.tests
    report = as_data(review.result) | {
        "id": review.id,
        "failure": review.failure or None,
        "basis": review.basis,
        "refactor": review.is_refactor,
        "tests": {
            "status": tests.check.status,
            "sandbox": tests.sandbox,
            "passed": tests.passed,
            "failed": tests.failed,
            "skipped": tests.skipped,
            "results": list(map(asdict, tests.results)),
        },
        "behavior": _values(review.behavior),
        "coverage": _values(review.coverage),
        "fixes": list(map(_fix, review.fixes.offered)),
        "rejected_fixes": list(map(asdict, review.fixes.rejected)),
        "fix_notes": review.fixes.notes,
        "usage": asdict(review.fixes.usage),
        "decisions": [{"stage": stage, **asdict(decision)} for stage, decision in review.decisions],
        "caveats": list(map(asdict, review.caveats)),
        "ignored": list(map(_ignored, review.ignored)),
        "timings": dict(review.timings),
    }
    return json.dumps(report, indent=2) + "\n"


def _values(report: RunReport | None) -> object:
    """Its check and its findings stand with those of the other checks."""
    if report is None:
        return None
    own = asdict(replace(report, findings=()))
    del own["check"], own["findings"]
    return {"status": report.check.status} | own


def _ignored(ignored: Ignored) -> object:
    names = ("code", "path", "line", "message", "fingerprint")
    finding = {name: getattr(ignored.finding, name) for name in names}
    return finding | {"by": ignored.waiver.by, "reason": ignored.waiver.reason}


def _fix(fix: Fix) -> object:
    named = {name: getattr(fix, name) for name in ("title", "origin", "patch", "findings")}
    return named | {"evidence": asdict(fix.evidence) | {"summary": fix.evidence.summary}}
