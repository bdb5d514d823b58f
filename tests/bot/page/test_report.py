"""`diffproof review --report`, opened in Chromium."""

import json

from playwright.sync_api import expect

from diffproof_bot.page.document import report_page
from diffproof_bot.review.progress import Progress
from diffproof_bot.review.stages import behavior, coverage
from diffproof_bot.trace.events import EVENT
from diffproof_bot.trace.store import MemoryStore
from diffproof_bot.trace.tracer import Tracer
from tests.bot.rig import made_up
from tests.bot.rig.browser import barriers, open_tab, tab
from tests.bot.rig.reviews import LINT_ONLY, NO_TYPES, review
from tests.support import assert_refused

MARKUP = "</script><img src=x onerror=alert(1)><!--"
TOKEN = "ghp_" + "Zk3Qv8Lm2Xw9Rt5Yb7Nc1Hd4Jf6Gs0PaEuIo"
FILES = {
    "<b onmouseover=alert(1)>.py": f'print("🙂 {MARKUP} \u202e", json.dumps(1))\n',
    "keys.py": f'TOKEN = "{TOKEN}"\n',
    "bill.py": """
        def share(total: int, people: int) -> float:
            if people < 0:
                raise ValueError("people")
            return total / people
    """,
}


def test_the_report_shows_a_review_as_text_in_any_light_and_size(
    repo, bubblewrap, browser, page, tmp_path
):
    repo.commit(NO_TYPES)
    repo.write(FILES)
    report = tmp_path / "report.html"
    done = repo.run("review", f"--report={report}", "--format=json")
    assert (done.code, TOKEN in report.read_text()) == (1, False)
    page.goto(report.as_uri())

    expect(page.locator("h1")).to_have_text(f"Blocked by {len(done.errors)} findings")
    undefined = page.locator(".finding", has_text="F821")
    expect(undefined).to_contain_text("<b onmouseover=alert(1)>.py:1")
    expect(undefined.locator("pre")).to_contain_text(f"{MARKUP} \\u202e")
    expect(undefined.locator("mark")).to_have_text("json")
    division = page.locator(".finding", has_text="bill.py:4")
    expect(division).to_contain_text("share(people=0) raises ZeroDivisionError")
    expect(division).to_contain_text("Reproduced")
    expect(page.locator(".timeline > li")).to_have_count(len(done.json["decisions"]))
    expect(open_tab(page, "Fixes").locator(".added").first).to_have_text("+import json")
    assert page.locator("img, b[onmouseover]").count() == 0

    page.get_by_role("tab", name="Fixes").press("End")
    expect(page.get_by_role("tab", name="Events")).to_be_focused()
    page.get_by_role("slider").press("Home")
    expect(page.locator("h1")).to_have_text("Getting ready")
    page.keyboard.press("ArrowRight")
    expect(page.locator("[aria-current=step]")).to_contain_text("Check")
    expect(page.get_by_role("slider")).to_be_focused()
    page.get_by_role("button", name="Replay", exact=True).click()
    cards = [finding for finding in done.findings if finding["check"] != "coverage"]
    expect(page.get_by_role("tab", name="Findings")).to_contain_text(str(len(cards)))

    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    for options in ({}, phone):
        with tab(browser, **options) as other:
            other.goto(report.as_uri())
            for name in ("Findings", "Fixes", "Activity", "Timings", "Events"):
                open_tab(other, name)
                assert barriers(other) == [], name
            other.get_by_role("button", name="Previous event").click()
            colour = other.evaluate("getComputedStyle(document.body).color")
            other.get_by_role("button", name="Switch between light and dark").click()
            assert other.evaluate("getComputedStyle(document.body).color") != colour
            assert barriers(other) == []


def test_a_review_that_fails_replaces_an_older_report(repo, page, tmp_path):
    repo.commit(LINT_ONLY)
    report = tmp_path / "report.html"
    assert_refused(repo.run("review", f"--report={tmp_path}/no/such.html"), "--report")
    assert repo.run("review", f"--report={report}").code == 0
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_have_text("Nothing blocks this change")
    for flag, cause in (("--python=nowhere", "nowhere"), ("--base=no-such-branch", "no-such")):
        assert repo.run("review", f"--report={report}", flag).code == 2
        page.reload()
        expect(page.get_by_role("region", name="Verdict")).to_contain_text(cause)
        expect(page.locator("h1")).to_have_text("The review could not be made")


def test_fifty_thousand_events_make_a_small_page(page, tmp_path):
    tracer = Tracer("id", MemoryStore())
    with tracer.stage("fix"):
        with tracer.tool("probe"):
            pass
        decision = {"title": "Once", "importance": "low", "reasoning": "", "details": []}
        tracer.emit("decision", decision | {"alternatives": [], "impacts": []})
    first, *repeated, last = tracer.timeline().events
    report = tmp_path / "report.html"
    report.write_text(report_page(MARKUP, [first, *repeated * 16_666, last]))
    page.goto(report.as_uri())
    expect(page.locator(".trail")).to_have_text(MARKUP)
    page.get_by_role("slider").fill("25000")
    expect(page.get_by_role("region", name="Time travel")).to_contain_text("25,000 / 50,000")
    for name in ("Activity", "Timings", "Events"):
        open_tab(page, name)
        assert page.evaluate("document.querySelectorAll('*').length") < 3000
    assert json.loads(page.locator(".change pre").text_content())["title"] == "Once"


def test_the_page_shows_differences_and_the_stages_that_the_review_had(
    repo, bubblewrap, page, tmp_path, monkeypatch
):
    example = made_up.difference(after=f"returns `{MARKUP}`")
    monkeypatch.setattr(behavior, "check_behavior", lambda _: made_up.behavior_report(example))
    monkeypatch.setattr(coverage, "check_coverage", lambda _: made_up.coverage_report(30))
    repo.commit(NO_TYPES)
    repo.write({"a.py": "x = 1\n"})
    report, trace = tmp_path / "report.html", tmp_path / "trace.jsonl"
    done = review(repo, f"--report={report}", f"--trace={trace}", only="behavior,coverage")
    page.goto(report.as_uri())
    expect(page.get_by_role("region", name="Verdict")).to_contain_text(done.json["basis"])
    expect(page.locator(".finding")).to_have_count(1)
    expect(page.locator(".finding .outcome")).to_have_text(["returned 0", f"returns {MARKUP}"])
    expect(page.locator(".finding .text")).to_contain_text("def test_postage():")
    expect(page.locator(".intended")).to_contain_text("discount(3)")
    expect(page.locator("[data-stage=behavior]")).to_have_attribute("data-tone", "fail")
    expect(page.locator(".stage")).to_have_count(7)
    assert (barriers(page), page.locator("img").count()) == ([], 0)

    # As a release wrote it that had neither stage, and did not list the others.
    start, *events = map(EVENT.validate_json, trace.read_text().splitlines())
    del start.data["stages"]
    older = [start, *(event for event in events if event.node_name not in ("behavior", "coverage"))]
    report.write_text(report_page("older", older))
    page.reload()
    expect(page.locator(".stage strong")).to_have_text(
        ["Check", "Test", "Reproduce", "Fix", "Report"]
    )
    progress = Progress()
    for event in older:
        progress.take(event)
    assert (len(progress.stages), progress.percent) == (5, 100)
