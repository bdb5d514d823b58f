"""Real Chromium, and what must hold for every page that it opens."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support import RIG, missing

_QUIET = ("--disable-background-networking", "--disable-component-update", "--no-proxy-server")
expect.set_options(timeout=90_000)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@contextlib.contextmanager
def tab(browser, **options):
    """No script fails or breaks the policy, and no request leaves, or shows a token."""
    faults, requests = [], []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda sent: requests.append((sent.url, sent.headers.get("referer"))))
        page.on("websocket", lambda socket: requests.append((socket.url, None)))
        yield page
    assert not faults
    for url, referrer in requests:
        assert url.removeprefix("blob:").startswith(
            ("http://127.0.0.1:", "ws://127.0.0.1:", "file:")
        ), url
        assert "eyJ" not in url.partition("#")[0] and not referrer


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
    return page.get_by_role("tabpanel")


def barriers(page):
    """What axe finds against accessibility, and anything wider than the window."""
    settle(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate((RIG / "node_modules/axe-core/axe.min.js").read_text())
    scope, options = {"exclude": "#editor, .monaco-aria-container"}, {"preload": False}
    found = page.evaluate("(given) => axe.run(...given)", [scope, options])["violations"]
    is_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    nodes = [
        (one["id"], node["html"], node["failureSummary"]) for one in found for node in one["nodes"]
    ]
    return nodes + ["too wide"] * is_wide
