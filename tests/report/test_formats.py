import json
import os
import re
from urllib.parse import unquote

import jsonschema
import pytest

from diffproof.finding import Cause, CheckReport, Finding, Gap, Result
from diffproof.report.github import render_github
from diffproof.report.gitlab import render_gitlab
from diffproof.report.rdjson import render_rdjson
from diffproof.report.sarif import render_sarif
from tests.support import RIG

SARIF_SCHEMA = RIG / "schemas/lib/schemas/sarif-2.1.0-rtm.5.json"
PATH = "a b/50%,x:é#.py"
MESSAGE = "100% [link](https://example.com) {0}\n::error::forged ##[error] \x1b[2J"
RESULT = Result(
    "fail",
    None,
    None,
    (
        Finding("architecture", "SEC001", "warning", "a.py", 1, 1, 3, 2, "Call", "1" * 32),
        Finding(
            *("type", "reportCallIssue", "error", PATH, 7, 4, 7, 9, MESSAGE, "2" * 32),
            cause=(Cause("cart.py", 3, "total() was removed"),),
            excerpt="é, total()",
        ),
    ),
    existing=0,
    fixed=0,
    checks=(CheckReport("lint", "failed", notes=(Gap.FAILED.note("ruff failed"),)),),
)


def test_sarif_fits_the_schema():
    if not SARIF_SCHEMA.exists() and not os.environ.get("CI"):
        pytest.skip("`make test` fetches the schema")
    jsonschema.Draft4Validator(json.loads(SARIF_SCHEMA.read_bytes())).validate(
        json.loads(render_sarif(RESULT))
    )


def test_sarif_has_what_code_scanning_needs_and_keeps_text_as_text():
    [run] = json.loads(render_sarif(RESULT))["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    result = run["results"][1]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "reportCallIssue"
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%/.]+", uri, re.ASCII)
    assert unquote(uri) == PATH
    assert result["message"]["text"].startswith(r"100% \[link\](https://example.com) {{0}}")
    assert result["partialFingerprints"] == {"primaryLocationLineHash": "2" * 32}


def test_github_commands_read_back_as_the_runner_reads_them():
    output = render_github(RESULT)
    commands = []
    for line in output.splitlines():
        if found := re.fullmatch(r"\s*::(\w+) (.*?)::(.*)", line):
            pairs = (pair.split("=", 1) for pair in found[2].split(","))
            commands.append((found[1], {k: unquote(v) for k, v in pairs}, unquote(found[3])))
    assert [command[0] for command in commands] == ["error", "error", "warning"]
    assert commands[0][2] == "ruff failed"
    _, properties, message = commands[1]
    assert (properties["file"], properties["col"], properties["endColumn"]) == (PATH, "4", "9")
    assert message.startswith("100% [link]")
    assert message.endswith("\nCause: total() was removed (cart.py:3)")
    assert "col" not in commands[2][1]
    assert "##[" not in output
    assert "\x1b" not in output


def test_gitlab_has_the_required_fields():
    issue = json.loads(render_gitlab(RESULT))[1]
    assert issue.pop("description").startswith("100%")
    assert issue == {
        "check_name": "reportCallIssue",
        "fingerprint": "2" * 32,
        "severity": "major",
        "location": {"path": PATH, "lines": {"begin": 7, "end": 7}},
    }


def test_rdjson_counts_columns_in_bytes():
    diagnostic = json.loads(render_rdjson(RESULT))["diagnostics"][1]
    span = {"start": {"line": 7, "column": 5}, "end": {"line": 7, "column": 10}}
    assert diagnostic["location"] == {"path": PATH, "range": span}
    assert (diagnostic["severity"], diagnostic["code"]) == ("ERROR", {"value": "reportCallIssue"})
