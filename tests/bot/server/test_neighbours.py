"""Two pull requests with one head, for which a forge shows only the newest verdict."""

import pytest

from tests.bot.rig.bots import wait_for
from tests.bot.rig.reviews import LINT_ONLY
from tests.bot.rig.watching import SECRET, request, token
from tests.fakes.forge import BRANCH, NUMBER
from tests.fakes.webhooks import about_pull

STACKED = NUMBER + 1


@pytest.fixture
def about(pull, forge, repo):
    """The first pull request brings in an error. The stacked one's target has it already."""
    pull.open(LINT_ONLY, {"a.py": "print(undefined)\n"})
    repo.git("branch", "stack")
    pull.push({"notes.md": ""})
    forge.add_pull(STACKED, BRANCH)
    forge.pulls[STACKED].target = "stack"

    def delivery(number, action):
        with forge.at(number):
            forge.pull.is_open = action != "closed"
            return about_pull(forge, action)

    return delivery


@pytest.mark.usually_on("github")
def test_a_commit_passes_only_when_all_its_open_pull_requests_do(bot, forge, about):
    bot.serve(jwt_secret=SECRET)
    bot.settle(about(NUMBER, "opened"))
    bot.settle(about(STACKED, "opened"))
    assert set(forge.verdicts) == {"fail"}
    shown = forge.runs if forge.dialect == "github" else forge.statuses
    assert f"{NUMBER} has the same commit" in str(shown)

    def stacked():
        return request(bot, "reviews", token("*")).json()["reviews"][0]

    assert f"{NUMBER} has the same commit" in stacked()["objection"]

    bot.settle(about(NUMBER, "closed"))
    assert (forge.verdicts[-1], stacked()["objection"]) == ("pass", None)

    bot.settle(about(NUMBER, "reopened"))
    assert forge.verdicts[-1] == "fail"

    forge.pull.target = "stack"
    bot.settle(about(NUMBER, "edited"))
    assert (forge.verdicts[-1], "running" in forge.verdicts) == ("pass", False)
    assert (len(forge.threads), len(bot.events("review begun"))) == (1, 4)


@pytest.mark.parametrize(("target", "verdict"), [("main", "fail"), ("stack", "pass")])
@pytest.mark.usually_on("gitlab")
def test_reviews_at_the_same_time_agree(bot, forge, about, target, verdict):
    forge.pull.target = target
    forge.git_is_open.clear()
    bot.serve()
    bot.send(about(STACKED, "opened"))
    wait_for(lambda: forge.git_logins)
    bot.send(about(NUMBER, "opened"))
    wait_for(lambda: len(bot.events("review begun")) == 2)
    forge.git_is_open.set()
    bot.settle()
    assert set(forge.verdicts) == {verdict}


@pytest.mark.usually_on("gitlab")
def test_a_cancelled_check_does_not_hide_the_other_ones_pass(bot, forge, about):
    bot.serve()
    bot.settle(about(STACKED, "opened"))
    forge.git_is_open.clear()
    forge.git_logins.clear()
    bot.send(about(NUMBER, "opened"))
    wait_for(lambda: forge.git_logins)
    bot.settle(about(NUMBER, "closed"))
    assert forge.verdicts == ["pass", "cancelled", "pass"]
