"""Which changed code the tests ran, and whether they would notice if it were wrong."""

from diffproof.decision import counted
from diffproof_bot.evidence.context import Context
from diffproof_bot.evidence.coverage.check import check_coverage
from diffproof_bot.model import CoverageReport
from diffproof_bot.review.running import AfterTestsStage
from diffproof_bot.review.state import State


class CoverageStage(AfterTestsStage[CoverageReport]):
    name = check = key = "coverage"
    label = "Coverage"
    purpose = "Seeing whether the tests notice faults in the changed code"
    report_type = CoverageReport

    def check_change(self, context: Context) -> CoverageReport:
        return check_coverage(context)

    def counts(self, report: CoverageReport) -> str:
        if not report.statements:
            return "No statement to cover"
        return f"{report.statements_run} of {counted(report.statements, 'statement')} run"

    def basis(self, state: State, report: CoverageReport) -> str:
        if not report.statements:
            return ""
        statements = counted(report.statements, "changed statement")
        caught = f", and caught {report.mutants_caught} of {counted(report.mutants, 'mutant')}"
        return (
            f"The tests ran {report.statements_run} of {statements}{caught * bool(report.mutants)}."
        )


STAGE = CoverageStage()
