"""GitLab's Code Quality report."""

import json

from diffproof.finding import Result
from diffproof.report.plain import full_message

_SEVERITIES = {"error": "major", "warning": "minor", "info": "info"}


def render_gitlab(result: Result) -> str:
    issues = [
        {
            "description": full_message(finding),
            "check_name": finding.code,
            "fingerprint": finding.fingerprint,
            "severity": _SEVERITIES[finding.severity],
            "location": {
                "path": finding.path,
                "lines": {"begin": finding.line, "end": finding.end_line},
            },
        }
        for finding in result.findings
    ]
    return json.dumps(issues, indent=2) + "\n"
