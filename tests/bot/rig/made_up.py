"""Reviews that no check made, for the tests of what is done with one."""

import hashlib

from diffproof.finding import CHECK_NAMES, CheckReport, Finding, Result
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
