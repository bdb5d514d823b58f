"""The workbench, over its WebSocket and in Chromium."""

import contextlib
import json

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from tests.bot.rig.bots import wait_for
from tests.bot.rig.browser import barriers, open_tab
from tests.bot.rig.pulls import on_github
from tests.bot.rig.reviews import LINT_ONLY, NO_TYPES, SHOP
from tests.bot.rig.watching import open_socket, token
from tests.editor.client import Client
from tests.fakes.forge import REPOSITORY
from tests.fakes.model import Says
from tests.fakes.webhooks import about_pull
from tests.support import RIG, assert_refused, missing

KEY = token(REPOSITORY, scope="control")
CART = "shop/cart.py"


def reviewed(bot, forge, **settings):
    bot.serve(**settings)
    bot.settle(about_pull(forge, "opened"))
    return bot.events("review begun")[0]["review"]


@contextlib.contextmanager
def editor_for(bot, review):
    with open_socket(bot, f"/ws/lsp/{review}", KEY) as socket:
        client = Client(socket.send, socket)
        client.initialize(bot.folder)
        client.socket = socket
        yield client


def command(editor, name, *arguments):
    asked = editor.begin("workspace/executeCommand", command=name, arguments=arguments)
    answer = editor.answer(asked)
    return answer.get("result") or answer["error"]["code"]


def closing_code(socket):
    with pytest.raises(ConnectionClosed):
        while socket.recv(60):
            pass
    return socket.close_code


@on_github
def test_each_connection_has_its_own_buffers_and_sees_only_the_review(bot, pull, forge, tmp_path):
    (outside := tmp_path / "outside.py").write_text("kept_on_the_host = 1\n")
    pull.open(LINT_ONLY | {"a.py": ""}, {"a.py": "print(json.dumps(1))\n"})
    review = reviewed(bot, forge)
    with open_socket(bot, f"/ws/lsp/{review}", token(REPOSITORY)) as reader:
        assert closing_code(reader) == 4403
    with editor_for(bot, review) as first, editor_for(bot, review) as second:
        with open_socket(bot, f"/ws/lsp/{review}", KEY) as third:
            assert closing_code(third) == 4429
        assert command(first, "diffproof.files") == ["a.py"]
        text = command(first, "diffproof.read", "a.py")
        first.open("a.py", f"import json\n\n{text}")
        second.open("a.py", text)
        assert (first.codes(), second.codes()) == ({}, {"a.py": ["F821"]})
        assert command(first, "diffproof.verify")["fix"]["evidence"]["level"] == "static"
        assert command(second, "diffproof.verify") == {"reason": "It changes nothing."}

        for uri in (outside.as_uri(), f"{second.root}/../../request.pickle", "untitled:1"):
            second.open(uri, "kept")
            assert second.error("textDocument/hover", **second.at(uri, 0, 1))["code"] == -32602
        for path in (str(outside), "../a.py", "diffproof.toml", None):
            assert command(second, "diffproof.read", path) == -32602
        assert command(second, "pyright.createtypestub") == -32602
        for body in (b"{", b"", b"\0", b"\xff\n\xff"):
            second.send(body)
            assert second.answer(None)["error"]["code"] == -32700
        second.type("a.py", "x = 1\n" * 2_000_000)
        assert second.codes() == {"a.py": ["not-checked", "F821"]}
        assert "too large" in command(second, "diffproof.verify")["reason"]
        second.type("a.py", "print(json.")
        assert second.codes() == {"a.py": ["invalid-syntax"]}
        assert "does not parse" in command(second, "diffproof.verify")["reason"]
        family = psutil.Process(bot.processes[0].child.pid).children(recursive=True)
    assert psutil.wait_procs(family, 60)[1] == []

    bot.processes[0].kill()
    bot.serve("--no-worker", workbench_idle_seconds=0.5)
    verify = {"method": "workspace/executeCommand", "params": {"command": "diffproof.verify"}}
    with open_socket(bot, f"/ws/lsp/{review}", KEY) as idle:
        idle.send(json.dumps({"jsonrpc": "2.0", "id": 1} | verify))
        assert json.loads(idle.recv(120))["id"] == 1  # That takes longer than the limit.
        assert closing_code(idle) == 4409
    wait_for(lambda: len(bot.events("workbench closed")) == 3)


@on_github
def test_a_rejected_fix_is_adjusted_in_monaco_and_verified(bot, pull, forge, model, page):
    if not (RIG / "monaco").exists():
        missing("`make test` has not fetched Monaco")
    settings = {"diffproof.toml": NO_TYPES["diffproof.toml"] + "auto_fix.max_attempts = 1\n"}
    pull.open(
        SHOP | settings, {CART: SHOP[CART].replace("sum(prices)", "sum(prices[1:], start=0)")}
    )
    model.will(Says("```python\ndef total(prices: list[int]) -> int:\n    return sun(prices)\n```"))
    review = reviewed(bot, forge)
    page.goto(f"{bot.url}/#token={KEY}")
    page.get_by_role("link", name=f"{REPOSITORY} #7").click()
    open_tab(page, "Fixes").get_by_role("link", name="Adjust").click()
    expect(page.locator("main")).to_contain_text("diffproof install-monaco")
    (bot.data / "monaco").symlink_to(RIG / "monaco")
    page.reload()

    problems = page.get_by_role("region", name="Problems", exact=True)
    expect(problems).to_contain_text("Undefined name sun")
    expect(page.locator(".squiggly-error")).to_have_count(1)
    page.get_by_label("File", exact=True).select_option("tests/test_cart.py")
    expect(page.locator(".view-lines")).to_contain_text("test_total")
    problems.get_by_role("button").click()
    expect(page.locator(".view-lines")).to_contain_text("sun(prices)")
    page.keyboard.press("Shift+End")
    page.keyboard.type("sum(pri")
    expect(page.locator(".suggest-widget .focused")).to_be_visible()
    page.keyboard.type("c")
    expect(page.locator(".suggest-widget .focused")).to_contain_text("prices")
    page.keyboard.press("Tab")
    page.keyboard.type("[0:], start=0")
    page.keyboard.press("Escape")
    expect(problems).to_contain_text("No problems")
    page.locator(".view-line", has_text="def first").get_by_text("prices").first.hover()
    expect(page.locator(".monaco-hover-content").first).to_contain_text("list[int]")

    page.get_by_role("button", name="Verify").click()
    verification = page.get_by_role("region", name="Verification", exact=True)
    expect(verification).to_contain_text("The tests ran the fixed lines")
    expect(verification).to_contain_text("1 failing test mended")
    assert barriers(page) == []
    with page.expect_download() as download:
        verification.get_by_role("button", name="Save the patch").click()
    pull.author.git("apply", str(download.value.path()))
    assert "sum(prices[0:], start=0)" in (pull.author.root / CART).read_text()
    assert review in page.url


def test_monaco_that_cannot_be_fetched_leaves_nothing_behind(folder, packages, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DATA_DIR", str(folder.root))
    monkeypatch.setenv("npm_config_registry", packages.url)
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", packages.url)
    monkeypatch.setenv("npm_config_cache", str(folder.root.parent / "npm"))
    assert_refused(folder.run("install-monaco"), "npm could not fetch Monaco")
    assert list((folder.root / "monaco").iterdir()) == []
