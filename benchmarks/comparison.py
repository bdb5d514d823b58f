"""The stored answers of the exactness benchmark, and how they differ."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks import cases as planning
from benchmarks.cases import Case, Project
from benchmarks.figures import markdown_table, percentile
from benchmarks.invocation import Report

_FAST_PHASES = ("cold", "warm")


@dataclass(frozen=True)
class Results:
    folder: Path

    def add(self, project: Project, cases: list[Case]) -> None:
        (self.folder / "cases").mkdir(parents=True, exist_ok=True)
        planning.save(cases, self.folder / "cases" / f"{project.name}.json")

    def cases(self) -> list[Case]:
        """The projects take turns, so that any first part is a fair sample."""
        files = sorted(self.folder.glob("cases/*.json"))
        return planning.interleave([planning.load(file) for file in files])

    def store(self, phase: str, case: Case, report: Report) -> None:
        file = self._file(phase, case)
        file.parent.mkdir(exist_ok=True)
        partial = file.with_suffix(".partial")  # Another phase may be reading.
        partial.write_text(json.dumps(report, indent=1), encoding="utf-8")
        partial.replace(file)

    def report(self, phase: str, case: Case) -> Report | None:
        file = self._file(phase, case)
        return json.loads(file.read_text(encoding="utf-8")) if file.exists() else None

    def _file(self, phase: str, case: Case) -> Path:
        return self.folder / phase / f"{case.name}.json"


def differences(reference: Report, fast: Report) -> list[str]:
    """Whole findings are compared, with their number; their order is not."""
    expected, found = (
        Counter(json.dumps(finding, sort_keys=True) for finding in report["findings"])
        for report in (reference, fast)
    )
    missing = [json.loads(text) for text in (expected - found).elements()]
    extra = [json.loads(text) for text in (found - expected).elements()]
    lines: list[str] = []
    if reference["verdict"] != fast["verdict"]:
        lines.append(f"VERDICT {fast['verdict']}, expected {reference['verdict']}")
    for finding in missing:
        twin = next((other for other in extra if _place(other) == _place(finding)), None)
        if twin is None:
            lines.append(f"MISSING {_place(finding)}: {finding['message']!r}")
            continue
        extra.remove(twin)
        lines += [
            f"CHANGED {_place(finding)}: {field} is {twin.get(field)!r},"
            f" expected {finding.get(field)!r}"
            for field in finding | twin
            if twin.get(field) != finding.get(field)
        ]
    return lines + [f"EXTRA {_place(finding)}: {finding['message']!r}" for finding in extra]


def problems(results: Results, phase: str, case: Case) -> list[str]:
    """The differences, and whatever makes an agreement worthless."""
    report, reference = results.report(phase, case), results.report("exhaustive", case)
    if not report or not reference:
        return []
    lines = differences(reference, report)
    if not report["checks"]:
        lines.append(f"CRASHED: {report['stderr'].strip()}")
    lines += [
        f"FAILED {check['name']}: {' '.join(check['notes'])}"
        for check in report["checks"]
        if check["status"] == "failed"
    ]
    if phase == "warm" and not report["served"]:
        lines.append("NOT SERVED by the background process")
    return lines


def print_summary(results: Results, cases: list[Case]) -> bool:
    """Says whether all is well."""
    answered = [case for case in cases if results.report("exhaustive", case)]
    groups = {kind: [c for c in answered if c.kind == kind] for kind in _kinds(answered)}
    groups["all edits"] = [case for case in answered if case.edit]
    groups["all"] = answered
    heading = ["Kind", "Cases", "With findings", "In untouched files"]
    heading += [f"Differing, {phase}" for phase in _FAST_PHASES]
    rows = [[kind, *_counts(results, group)] for kind, group in groups.items()]
    print(f"\n{markdown_table(heading, rows)}\n")
    print(f"{len(answered)} of {len(cases)} cases have an exhaustive answer.")
    phases = ("exhaustive", *_FAST_PHASES)
    for phase in phases:
        reports = filter(None, (results.report(phase, case) for case in answered))
        files = [c["files"] for report in reports for c in report["checks"] if c["name"] == "type"]
        if files:
            print(
                f"Files type-checked, {phase}: median {percentile(files, 50):g},"
                f" 90th percentile {percentile(files, 90):g}."
            )
    return not any(problems(results, phase, case) for phase in phases for case in answered)


def _kinds(cases: list[Case]) -> list[str]:
    return sorted({case.kind for case in cases}, key=lambda kind: (kind != "commit", kind))


def _counts(results: Results, cases: list[Case]) -> list[str]:
    with_findings = in_untouched_files = 0
    for case in cases:
        if (reference := results.report("exhaustive", case)) and reference["findings"]:
            with_findings += 1
            paths = {finding["path"] for finding in reference["findings"]}
            in_untouched_files += bool(paths.difference(case.touched()))
    cells = [str(len(cases)), str(with_findings), str(in_untouched_files)]
    for phase in _FAST_PHASES:
        compared = [case for case in cases if results.report(phase, case)]
        differing = sum(bool(problems(results, phase, case)) for case in compared)
        cells.append(f"{differing} of {len(compared)}")
    return cells


def _place(finding: Report) -> str:
    return f"{finding['code']} {finding['path']}:{finding['line']}:{finding['column']}"
