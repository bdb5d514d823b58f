"""A review for programs: the gate's report, with more fields. Later releases only add to them."""

import json
from dataclasses import asdict

from diffproof.report.json import as_data
from diffproof_bot.model import Review


def render_json(review: Review) -> str:
    tests = review.tests
    report = as_data(review.result) | {
        "id": review.id,
        "tests": {
            "status": tests.check.status,
            "sandbox": tests.sandbox,
            "passed": tests.passed,
            "failed": tests.failed,
            "skipped": tests.skipped,
            "results": list(map(asdict, tests.results)),
        },
        "decisions": [{"stage": stage, **asdict(decision)} for stage, decision in review.decisions],
        "timings": dict(review.timings),
    }
    return json.dumps(report, indent=2) + "\n"
