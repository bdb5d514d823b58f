"""From a signed webhook, through real git and a real sandbox, to what the forge shows."""

import base64

from tests.bot.rig.reviews import NO_TYPES, SHOP
from tests.fakes.forge import TOKEN
from tests.fakes.model import Says
from tests.fakes.webhooks import about_button, about_comment, about_pull

BROKEN = SHOP["shop/cart.py"].replace("sum(prices)", "sum(prices[1:], start=0)")
MENDED = Says(
    "```python\ndef total(prices: list[int]) -> int:\n    return sum(prices[0:], start=0)\n```"
)
LINT_ONLY = {"diffproof.toml": "type_checking.enabled = false\nsandbox.enabled = false\n"}


def answers(forge):
    bodies = [*(one.body for one in forge.comments), *(body for _, body in forge.pull.replies)]
    return [body.partition("\n")[2] for body in bodies if body.startswith("<!-- diffproof:1 reply")]


def test_from_a_webhook_to_a_suggestion_and_a_pushed_fix(bot, pull, forge, model):
    pull.open(SHOP | NO_TYPES, {"shop/cart.py": BROKEN})
    model.will(MENDED)
    bot.serve(allow_push=1)
    opened, broken = about_pull(forge, "opened"), forge.head
    bot.settle(opened, opened, about_pull(forge))

    assert forge.verdicts == ["fail"]
    [thread], [summary] = forge.threads, forge.comments
    assert "test_total" in thread.body.replace("\\", "")
    assert forge.suggestion(thread)[1] == "    return sum(prices[0:], start=0)\n"
    assert "2 passing tests, which ran the fixed lines" in summary.body
    assert model.keys == [f"Bearer {bot.variables['DIFFPROOF_API_KEY']}"]
    [begun], [published] = bot.events("review begun"), bot.events("review published")
    assert (published["review"], published["verdict"]) == (begun["review"], "fail")

    if forge.dialect == "github":
        [button] = forge.runs[0]["actions"]
        asking = about_button(forge.runs[0], button["identifier"])
    else:
        asking = about_comment(forge, "/diffproof fix")
    forge.fail("POST .*(comments|notes)$", 502, stored=True)
    bot.settle(asking)
    assert forge.git("rev-parse", f"{forge.head}^") == broken
    assert forge.git("diff", "--numstat", broken, forge.head) == "1\t1\tshop/cart.py"
    assert answers(forge) == [f"Pushed {forge.head}, which mends 1 finding."]

    bot.settle(about_pull(forge))
    assert (forge.verdicts, thread.resolved) == (["pass"], True)

    tokens = [*forge.git_logins, TOKEN, bot.variables["DIFFPROOF_API_KEY"]]
    logins = [f"{user}:{one}" for one in tokens for user in ("diffproof", "x-access-token")]
    secrets = [*map(str.encode, tokens), *(base64.b64encode(one.encode()) for one in logins)]
    for file in filter(lambda file: file.is_file(), bot.folder.rglob("*")):
        content = file.read_bytes()
        assert not any(secret in content for secret in secrets), file
