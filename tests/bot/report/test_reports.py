import re

import pytest
from markdown_it import MarkdownIt

from diffproof.decision import Decision
from diffproof.finding import CheckReport, Finding, Note, Result
from diffproof_bot import model
from diffproof_bot.report.markdown import render_markdown
from diffproof_bot.report.markup import prose
from diffproof_bot.report.text import render_text

AWKWARD = [
    "<img src=x> ![a](b) [c](d) <!-- marker -->",
    "``one` ```\n# Heading\n```",
    "a\n\n- list\n> quote\n---\n| a | b |",
    "1. **bold** _it_ ~~gone~~ &amp; \\",
    "\x1b[31mred\r/close",
]


def review_saying(text):
    finding = Finding("test", "TEST001", "error", text, 1, 1, 1, 2, text, excerpt=text)
    tests = CheckReport("test", "ran", notes=(Note(text, gap=True),))
    return model.Review(
        "r",
        Result("fail", None, None, (finding,), 0, 0, (tests,)),
        model.TestReport(tests, (finding,), 1, 1, 0, (model.TestResult(text, "flaky"),), "docker"),
        (("test", Decision(text, "high", text)),),
        (("test", 1.0),),
    )


def structure(markdown):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    return re.findall(r"<[^>]*>", html)


def test_the_verdict_comes_first_and_what_was_not_checked_last():
    review = review_saying("plain")
    order = ["FAIL: 1 new error", "TEST001", "Tests", "Decisions", "Timings", "Not checked"]
    for report in (render_text(review), render_markdown(review)):
        assert sorted(order, key=report.index) == order
        assert "1 passed, 1 failed, 0 skipped, in docker" in report
        assert "1 test flaky" in report


@pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
def test_text_from_the_repository_stays_text(text):
    review = review_saying(text)
    assert structure(render_markdown(review)) == structure(render_markdown(review_saying("plain")))
    assert not re.search("[\x1b\r]", render_text(review) + render_markdown(review))


def test_quoted_names_become_code_and_set_nothing_loose():
    html = MarkdownIt().renderInline(prose("`<b>` and \\`@a`<i> `` `"))
    assert html == "<code>&lt;b&gt;</code> and \\<code>@a</code>&lt;i&gt; `` `"


def test_prose_mentions_nobody_and_links_nowhere():
    report = render_markdown(review_saying("@team #12 https://a.example")).partition("## Dec")[2]
    assert not re.search("@team|#12|://", report)
