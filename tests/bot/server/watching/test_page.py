"""The run page on a bot, in Chromium."""

from playwright.sync_api import expect

from diffproof.decision import Decision
from tests.bot.rig.bots import wait_for
from tests.bot.rig.browser import barriers, open_tab
from tests.bot.rig.pulls import on_github
from tests.bot.rig.reviews import LINT_ONLY, SHOP
from tests.bot.rig.watching import Log, link_on, token, web_process
from tests.fakes.forge import REPOSITORY
from tests.fakes.model import Calls, Hangs, Pauses, Says
from tests.fakes.webhooks import about_pull

MISSPELT = {"shop/cart.py": SHOP["shop/cart.py"].replace("sum(", "mux(")}
CODE = "```python\ndef total(prices: list[int]) -> int:\n    return {}\n```"
THOUGHT = "<img src=x onerror=alert(1)> is a name that I think about.\n"


def sign_in(page, key):
    page.get_by_label("Token").fill(key)
    page.get_by_label("Token").press("Enter")


@on_github
def test_a_review_is_followed_replayed_run_again_and_stopped(bot, pull, forge, model, page):
    pull.open(SHOP | LINT_ONLY, MISSPELT)
    mending = Pauses(Says(THOUGHT * 4 + CODE.format("sum(prices)")))
    model.will(Calls("read", {"path": "shop/cart.py"}), Says(CODE.format(3)), mending, Hangs())
    bot.serve()
    bot.send(about_pull(forge, "opened"))
    wait_for(lambda: forge.runs)
    page.goto(f"{bot.url}/#token={link_on(forge)}")

    expect(page.locator("[aria-current=step]")).to_contain_text("Fix")
    expect(page.locator(".finding")).to_contain_text("mux")
    expect(page.locator("[data-edge=reproduce-fix]")).to_contain_text("1 finding")
    activity = open_tab(page, "Activity")
    expect(activity.locator(".streaming")).to_contain_text(THOUGHT.strip())
    activity.locator("summary", has_text="read").click()
    expect(activity.locator("details[open]")).to_contain_text("return mux(prices)")
    assert "token" not in page.url
    assert page.get_by_role("button", name="Stop").count() == 0
    assert barriers(page) == []
    model.going_on.set()
    expect(page.locator("h1")).to_have_text("Blocked by 1 finding")
    expect(activity.locator("details[open]")).to_have_count(1)
    verified, rejected = (open_tab(page, "Fixes").locator(".fix").nth(n) for n in (0, 1))
    expect(verified.locator(".added")).to_have_text("+    return sum(prices)")
    expect(verified).to_contain_text("No test ran with it")
    expect(rejected).to_contain_text("rejected")

    open_tab(page, "Events").get_by_role("button", name="Recorded: fixes").click()
    change = page.get_by_role("region", name="What this event changed")
    expect(change).to_contain_text("Verified fix 1Mend F821")
    expect(page.get_by_role("tab", name="Fixes")).to_have_text("Fixes1")
    page.get_by_role("button", name="Previous event").click()
    expect(page.get_by_role("tab", name="Fixes")).to_have_text("Fixes0")
    expect(page.locator("h1")).to_have_text("Reviewing")
    page.reload()
    expect(page.locator("h1")).to_have_text("Blocked by 1 finding")

    page.get_by_role("link", name="Sign in").click()
    sign_in(page, token(REPOSITORY, scope="control"))
    page.get_by_role("button", name="Review again").click()
    page.get_by_role("link", name="Open it").click()
    page.get_by_role("button", name="Retry Fix").click()
    expect(page.locator("[data-stage=fix]")).to_contain_text("Attempt 2")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Stop, and block the change").click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("ada stopped the review")
    bot.settle()
    assert forge.verdicts == ["fail", "fail"]
    assert forge.runs[1]["output"]["title"] == "FAIL: 1 new error"
    assert "This stage did not finish: fix." in forge.runs[1]["output"]["summary"]
    page.get_by_role("link", name="diffproof").click()
    expect(page.locator(".reviews li")).to_contain_text(["Stopped", "Blocked"])
    assert barriers(page) == []


def test_empty_refused_and_lost_states(page, tmp_path):
    with web_process(tmp_path / "web") as web:
        page.goto(f"{web.url}/#token={token('*', seconds=-1)}")
        expect(page.get_by_role("alert")).to_contain_text("expired")
        assert barriers(page) == []
        sign_in(page, "ｎｏ")  # noqa: RUF001
        expect(page.get_by_role("alert")).to_contain_text("copied whole")
        sign_in(page, f" Bearer {token('acme/*')} ")
        expect(page.get_by_text("No reviews yet")).to_be_visible()
        page.goto(f"{web.url}/#/reviews/nothing")
        expect(page.locator("h1")).to_have_text("Not found")
        page.goto(f"{web.url}/#/reviews/{Log(web.store, 'else/shop').id}")
        expect(page.get_by_role("alert")).to_contain_text("not for this review's repository")

        log = Log(web.store, "acme/shop")
        page.goto(f"{web.url}/#/")
        page.get_by_role("link", name="acme/shop #1").click()
        expect(page.get_by_role("banner")).to_contain_text("Live")
        with log.tracer.stage("check"):
            log.tracer.decide(Decision("Before", "low", ""))
            expect(page.locator(".timeline h3")).to_have_text(["Before"])
            web.processes[0].kill()
            expect(page.get_by_role("status")).to_contain_text("The connection is lost")
            log.tracer.decide(Decision("Meanwhile", "low", ""))
            web.serve("--no-worker")
            expect(page.get_by_role("banner")).to_contain_text("Live")
            log.tracer.decide(Decision("After", "low", ""))
        expect(page.locator(".timeline h3")).to_have_text(["After", "Meanwhile", "Before"])

        page.route_web_socket("**/ws/**", lambda socket: socket.close())
        page.reload()
        expect(page.locator(".timeline h3")).to_have_count(3)
        log.end()
        expect(page.locator("h1")).to_contain_text("Incomplete")
        passed = Log(web.store, "acme/shop")
        passed.end("pass")
        for one in (passed, log):
            page.goto(f"{web.url}/#token={token(rev=one.id)}")
            page.wait_for_url(f"**/{one.id}")
        page.go_back()
        expect(page.locator("h1")).to_have_text("Nothing blocks this change")
        web.store.reviews.object_to(passed.run, "BLOCKED: #7 has the same commit")
        expect(page.locator("h1")).to_contain_text("the check does not pass")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
