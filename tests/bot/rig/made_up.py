"""Reviews that no check made, for the tests of what is done with one."""

import hashlib

from diffproof.finding import CHECK_NAMES, CheckReport, Difference, Finding, Result
from diffproof_bot import model


def lines(count):
    return "".join(f"print(name_{number})\n" for number in range(1, count + 1))


def finding(line, path="a.py", **fields):
    name = f"name_{line}"
    fingerprint = hashlib.sha256(f"{path}{name}".encode()).hexdigest()[:32]
    usual = dict(check="lint", code="F821", severity="error", message=f"Undefined name `{name}`")
    place = dict(path=path, line=line, column=7, end_line=line, end_column=13)
    return Finding(**usual | place | dict(fingerprint=fingerprint, in_diff=True) | fields)


def review_of(*findings, checks=(), fixes=(), **fields):
    reports = {name: CheckReport(name, "ran", 1) for name in CHECK_NAMES}
    reports |= {check.name: check for check in checks}
    is_unfinished = any(check.status == "failed" for check in checks)
    verdict = "fail" if findings else "incomplete" if is_unfinished else "pass"
    usual = dict(
        id="r",
        result=Result(verdict, None, None, findings, 0, 0, tuple(reports.values())),
        tests=model.TestReport(CheckReport("test", "skipped")),
        decisions=(),
        timings=(("check", 1.0), ("report", 0.1)),
        fixes=fixes or model.FixReport(),
    )
    return model.Review(**usual | fields)


def review_of_lines(count):
    return review_of(*map(finding, range(1, count + 1)))


def fix_of(target, *suggestions, title="Mend it", patch="--- a\n+++ b\n"):
    evidence = model.Evidence("static")
    mended = (target.fingerprint,)
    return model.Fix(title, "ruff", patch, 3, suggestions[:1], mended, evidence, suggestions)


def difference(call="postage(4250)", before="returned `0`", after="returns `499`", test=None):
    usual = f"from a import postage\n\n\ndef test_postage():\n    assert {call} == 0\n"
    return Difference("postage", call, before, after, usual if test is None else test)


def behavior_report(example=None, intended=None):
    """One function of each kind, and a finding for the one that differs."""
    example = example or difference()
    message = f"`{example.call}` {example.before}, and now {example.after}; no test notices"
    found = finding(1, check="behavior", code="BEH001", message=message, difference=example)
    intended = intended or difference("discount(3)", "returned `5`", "returns `10`")
    functions = (
        model.FunctionResult("total", "a.py", 5, "same", 1200),
        model.FunctionResult("first", "a.py", 9, "same", 40),
        model.FunctionResult("postage", "a.py", 1, "differs", 7, example),
        model.FunctionResult("discount", "a.py", 13, "intended", 9, intended),
        model.FunctionResult("refund", "a.py", 17, "unreached"),
        model.FunctionResult("cancel", "a.py", 21, "unreached"),
        model.FunctionResult("connect", "a.py", 25, "not_compared"),
    )
    return model.BehaviorReport(CheckReport("behavior", "ran", 1), (found,), functions)


def coverage_report(hints):
    usual = dict(check="coverage", code="COV001", severity="info", message="No test runs this")
    found = tuple(finding(line, **usual) for line in range(2, hints + 2))
    return model.CoverageReport(CheckReport("coverage", "ran", 1), found, 34, 31, 7, 5)
