"""A review as Markdown."""

from diffproof.finding import where
from diffproof.report.text import block
from diffproof_bot.model import Review
from diffproof_bot.report.markup import code, fenced, prose
from diffproof_bot.report.outline import Point, headline, main_findings, patch_lines, sections


def render_markdown(review: Review) -> str:
    parts = [f"# {prose(headline(review))}"]
    parts += [prose(review.basis)] if review.basis else []
    if findings := main_findings(review):
        parts.append("## New findings" if review.result.compared else "## Findings")
    for finding in findings:
        parts.append(f"### {prose(finding.code)} in {code(where(finding))}")
        parts.append(fenced(list(block(finding, colour=False))))
    for fix in review.fixes.offered:
        parts += [f"## Fix: {prose(fix.title)}", fix.evidence.summary]
        parts.append(fenced(patch_lines(fix), "diff"))
    for title, points in sections(review):
        parts += [f"## {title}", "\n".join(map(list_item, points))]
    return "\n\n".join(parts) + "\n"


def list_item(point: Point) -> str:
    return "\n".join([f"- {prose(point.text)}", *(f"  - {code(one)}" for one in point.details)])
