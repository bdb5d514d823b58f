"""Measure how often a review finds a verified fix, in how many attempts, and at what cost.

  python -m benchmarks.fixes [--model NAME] [--api-base URL] [--quixbugs CLONE]

The cases are those of faults.toml or, with --quixbugs, its 40 programs. A case counts as fixed if
every one of its findings is. The key comes from the provider's usual variable. The accepted
patches go to stderr, to be read.
"""

import argparse
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import quixbugs
from benchmarks.figures import markdown_table
from benchmarks.invocation import Report, invoker
from benchmarks.scratch import commit_all, git

_FAULTS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("faults.toml").read_text("utf-8"))
_HEADING = ("Case", "Fixed by", "Refused", "Attempts", "Calls", "Tokens", "USD", "Seconds")


def set_up(name: str, root: Path) -> None:
    for path, text in _FAULTS["files"].items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    git(root, "init", "--quiet")
    commit_all(root)
    for path, old, new in _FAULTS["changes"][name]:
        (root / path).write_text((root / path).read_text().replace(old, new))


def fixed_by(report: Report) -> str:
    mended = {fingerprint for fix in report["fixes"] for fingerprint in fix["findings"]}
    if not mended.issuperset(finding["fingerprint"] for finding in report["findings"]):
        return ""
    return ", ".join(sorted({fix["origin"] for fix in report["fixes"]}))


def row(name: str, reports: list[Report], fixed: str) -> list[str]:
    usages = [report["usage"] for report in reports]
    costs = [usage["cost"] for usage in usages if usage["cost"] is not None]
    return [
        *(name, fixed, str(sum(len(report["rejected_fixes"]) for report in reports))),
        *(str(sum(usage[key] for usage in usages)) for key in ("attempts", "calls", "tokens")),
        f"{sum(costs):.4f}" if costs else "-",
        f"{sum(report['timings']['fix'] for report in reports):.0f}",
    ]


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("--model", metavar="NAME")
    parser.add_argument("--api-base", metavar="URL")
    parser.add_argument("--quixbugs", metavar="CLONE", type=Path)
    parser.add_argument("--python", default=sys.prefix, help="a virtualenv with pytest")
    arguments = parser.parse_args()
    given = {name: getattr(arguments, name) for name in ("model", "api_base", "python")}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value]
    reports: dict[str, Report] = {}
    with invoker([sys.executable, "-m", "diffproof"], daemon=False) as diffproof:
        clone: Path | None = arguments.quixbugs
        for name in quixbugs.programs(clone) if clone else _FAULTS["changes"]:
            with TemporaryDirectory() as folder:
                root = Path(folder).resolve()
                if clone:
                    quixbugs.set_up(clone, name, root)
                else:
                    set_up(name, root)
                run = diffproof.run(root, ["review", "--format=json", *options])
            if not run.report["findings"]:
                sys.exit(f"{name} gave no finding.\n{run.stderr}")
            reports[name] = run.report
            print(name, fixed_by(run.report), *run.report["fix_notes"], file=sys.stderr)
            sys.stderr.writelines(fix["patch"] for fix in run.report["fixes"])
    rows = [row(name, [report], fixed_by(report) or "-") for name, report in reports.items()]
    fixed = sum(bool(fixed_by(report)) for report in reports.values())
    rows.append(row("All", list(reports.values()), f"{fixed} of {len(reports)}"))
    print(markdown_table(_HEADING, rows))


if __name__ == "__main__":
    main()
